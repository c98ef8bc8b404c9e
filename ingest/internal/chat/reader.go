package chat

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/toolset"
)

type step struct {
	conversation.Step
	// established marks a call in a shape that every release has read.
	established bool
}

func said(kind conversation.Kind, content jsontext.Value) step {
	return step{Step: conversation.Step{Kind: kind, Content: content}}
}

func called(id, tool word, arguments jsontext.Value) step {
	s := said(conversation.Call, arguments)
	s.CallID, s.Tool = string(id), string(tool)
	return s
}

func ended(id, tool word, outcome conversation.Outcome, content jsontext.Value) step {
	s := said(conversation.Result, content)
	s.CallID, s.Tool, s.Outcome = string(id), string(tool), outcome
	return s
}

// reader collects the steps of one transcript.
type reader struct {
	tools  *toolset.Builder
	steps  []step
	format string
	// at and model are those of the message in hand.
	at     time.Time
	model  string
	warned map[string]bool
	// later holds the requests and responses that go on from the document.
	later []jsontext.Value
	// sources holds the parts of the document where calls may be.
	sources []jsontext.Value
	// opening is the messages up to the first that has a call with a vendor's random id.
	opening []jsontext.Value

	// inMessages is set if the transcript is an object's "messages", as earlier releases required.
	// bare is set if those were a list by themselves.
	inMessages, bare bool
	// growing is set for a list that may be appended to, which its opening names.
	growing bool
	// renamed is set for a shape whose turns earlier releases stored without what
	// they derive from. The steps get other ids, so that the true lineage can be stored.
	renamed bool

	// approvals holds the id of the call that each request for approval is about.
	approvals map[word]word
	// By a call's id: where the call is in steps, where a refusal of it is, and whether it was malformed.
	calls, refusals map[string]int
	malformed       map[word]bool
	// person is the name on the first message of LangChain's "human", once there is one.
	person *word
}

func newReader(tools *toolset.Builder) *reader {
	return &reader{
		tools: tools, warned: map[string]bool{}, approvals: map[word]word{},
		calls: map[string]int{}, refusals: map[string]int{}, malformed: map[word]bool{},
	}
}

func (r *reader) add(steps ...step) {
	for _, s := range steps {
		s.Time, s.Setting.Model = r.at, r.model
		switch s.Kind {
		case conversation.Call:
			r.calls[s.CallID] = len(r.steps)
			delete(r.refusals, s.CallID)
		case conversation.Result:
			if r.repeatsRefusal(s) {
				continue
			}
			if r.malformed[word(s.CallID)] && s.Outcome == conversation.Failed {
				s.Outcome = conversation.NotRun
			}
		}
		r.steps = append(r.steps, s)
	}
}

// repeatsRefusal reports whether a result only tells the model of a refusal that
// is recorded. If the call succeeded all the same, the refusal is withdrawn.
func (r *reader) repeatsRefusal(result step) bool {
	i, refused := r.refusals[result.CallID]
	switch {
	case refused && result.Outcome != conversation.Succeeded:
		return true
	case refused:
		r.steps[i].Kind = conversation.Other
		delete(r.refusals, result.CallID)
	case result.CallID != "" && result.Outcome >= conversation.RefusedByPerson:
		r.refusals[result.CallID] = len(r.steps)
	}
	return false
}

// summary adds a model's account of messages that the transcript no longer has.
func (r *reader) summary(content jsontext.Value) {
	r.add(said(conversation.Missing, nil), said(conversation.Summary, content))
}

func (r *reader) shows(format string) { r.format = cmp.Or(r.format, format) }

func (r *reader) warnOnce(format string, args ...any) {
	const mostWarnings = 20
	if message := fmt.Sprintf(format, args...); !r.warned[message] && len(r.warned) < mostWarnings {
		r.warned[message] = true
		r.tools.Warnf("%s", message)
	}
}
