package chat

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/toolset"
)

// IsEntry reports whether an object is surely an entry of a bare list: a
// message, an observation of Langfuse, or an item, a request or a response of OpenAI's Responses.
func IsEntry(data []byte) bool { return isEntry(data) || formatOf(objectOf(data)) == responses }

func isEntry(data jsontext.Value) bool {
	o := objectOf(data)
	return o.word("role") != "" && o.has("content", "parts", "tool_calls", "function_call") ||
		isLangChain(o) || isResponsesItem(o) || isObservation(o)
}

// List collects the entries of a bare list. They are one transcript, or one for
// each session or trace that they name. The zero value is empty.
type List struct {
	// Growing says that the list may be appended to. If a call has a vendor's random id, the
	// digest in the session's name then ends there, so that a longer list has the same name.
	Growing bool

	groups    []*group
	byName    map[word]*group
	last      *group
	exchanges exchanges
}

type group struct {
	name         word
	observations bool
	entries      [][]byte
}

// lostEntry stands for an entry that could not be read.
const lostEntry = `{"type":"item_reference"}`

// Add takes an object that is valid JSON. It returns false if that is no entry.
func (l *List) Add(data []byte) bool {
	o := objectOf(data)
	if formatOf(o) == responses {
		l.exchanges.add(o, data)
		return true
	}
	observation := isObservation(o)
	if !observation && o.word("role", "type") == "" {
		return false
	}
	name := o.word("session_id", "sessionId")
	if observation {
		name = o.word("traceId", "trace_id")
	}
	if l.last == nil || name != "" && name != l.last.name {
		if l.byName == nil {
			l.byName = map[word]*group{}
		}
		if l.byName[name] == nil {
			l.byName[name] = &group{name: name, observations: observation}
			l.groups = append(l.groups, l.byName[name])
		}
		l.last = l.byName[name]
	}
	l.last.entries = append(l.last.entries, data)
	return true
}

// Lost leaves a gap in the lineage for an entry that could not be read.
func (l *List) Lost() {
	if l.last != nil || l.exchanges.runs == nil {
		l.Add([]byte(lostEntry))
	}
	l.exchanges.alone = false
}

// Read yields each transcript, or the error that cost it.
func (l *List) Read(stem string, tools *toolset.Builder, yield func(Transcript, error)) {
	for _, run := range l.exchanges.runs {
		r := newReader(tools)
		r.later = run[1:]
		yield(r.read(run[0], stem))
	}
	for _, g := range l.groups {
		layout := `{"session_id":%s,"messages":[%s]}`
		if g.observations {
			layout = `{"trace":{"id":%s},"observations":[%s]}`
		}
		r := newReader(tools)
		r.bare, r.growing = true, l.Growing
		yield(r.read(fmt.Appendf(nil, layout, []byte(toolset.Text(string(g.name))), bytes.Join(g.entries, []byte(","))), stem))
	}
}
