package chat

import (
	"bytes"
	"fmt"

	"github.com/backtrail/backtrail/ingest/toolset"
)

// IsEntry reports whether an object is surely an entry of a bare list: a
// message, an item of OpenAI's Responses or an observation of Langfuse.
func IsEntry(data []byte) bool {
	o := objectOf(data)
	return o.word("role") != "" && o.has("content", "parts", "tool_calls", "function_call") ||
		isLangChain(o) || isResponsesItem(o) || isObservation(o)
}

// List collects the entries of a bare list. They are one transcript, or one for
// each session or trace that they name. The zero value is empty.
type List struct {
	groups []*group
	byName map[word]*group
	last   *group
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
func (l *List) Lost() { l.Add([]byte(lostEntry)) }

// Read yields each transcript, or the error that cost it.
func (l *List) Read(stem string, tools *toolset.Builder, yield func(Transcript, error)) {
	for _, g := range l.groups {
		layout := `{"session_id":%s,"messages":[%s]}`
		if g.observations {
			layout = `{"trace":{"id":%s},"observations":[%s]}`
		}
		r := newReader(tools)
		r.bare = true
		yield(r.read(fmt.Appendf(nil, layout, []byte(toolset.Text(string(g.name))), bytes.Join(g.entries, []byte(","))), stem))
	}
}
