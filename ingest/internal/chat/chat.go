// Package chat reads transcripts into [conversation.Step]s: the messages of
// AgentDojo, OpenAI and Anthropic, and what agent frameworks save.
//
// Frameworks wrap each other's shapes, so each message and each block is known
// by itself, and a transcript is named after the first framework that it shows.
package chat

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/internal/secrets"
	"github.com/backtrail/backtrail/schema"
)

// The names of the formats.
const (
	// Plain is "messages" in the shape of AgentDojo, OpenAI or Anthropic. Unlike
	// the others, it quotes a call's arguments in its result's source_id.
	Plain     = "transcripts"
	langChain = "LangChain"
	responses = "OpenAI Responses"
	bedrock   = "Bedrock Converse"
	vercel    = "Vercel AI"
	langfuse  = "Langfuse"
	// otherChat is any other list of messages.
	otherChat = "chat messages"
)

// Frameworks returns the names of the frameworks whose transcripts are read.
func Frameworks() []string { return []string{langChain, responses, bedrock, vercel, langfuse} }

// Transcript is one conversation.
type Transcript struct {
	// Format is set beside an error too, as far as it was known.
	Format string

	common schema.Envelope
	steps  []conversation.Step
	tools  *toolset.Builder
	// callsUnread is set if it seems to hold calls, and none was read.
	callsUnread bool
}

// Events returns the transcript's events, each as one line of JSON. Secrets are
// kept if redactor is nil. Beside an error it returns the events that could be made.
func (t Transcript) Events(redactor *secrets.Redactor) ([][]byte, error) {
	style := conversation.Style{Numbered: true, QuotesArguments: t.Format == Plain}
	emitter := conversation.NewEmitter(conversation.Options{Style: style, Tools: t.tools, Secrets: redactor, Common: t.common})
	events, err := emitter.Emit(t.steps...)
	if err == nil && t.callsUnread {
		err = errors.New("the transcript seems to hold tool calls, and none could be read: their shape is not supported")
	}
	return events, err
}

// transcript completes the steps that were read.
func (r *reader) transcript(common schema.Envelope) Transcript {
	t := Transcript{Format: cmp.Or(r.format, Plain), common: common, tools: r.tools}
	if t.Format != Plain {
		r.steps = withoutAdded(r.steps)
		r.markMissingStart()
	}
	t.callsUnread = r.numberCalls() == 0 && slices.ContainsFunc(r.sources, func(raw jsontext.Value) bool { return SeemsToCall(raw) })
	firstTimed := slices.IndexFunc(r.steps, func(s step) bool { return !s.Time.IsZero() })
	for i, s := range r.steps {
		s.Session = common.SessionID
		if i < firstTimed {
			s.Time = r.steps[firstTimed].Time
		}
		if t.Format == Plain {
			s.Setting = conversation.Setting{}
		}
		if r.renamed && !r.bare && s.Kind != conversation.Missing {
			s.ID = "s" + strconv.Itoa(i+1)
		}
		t.steps = append(t.steps, s.Step)
	}
	return t
}

// markMissingStart leaves a gap if the model speaks before it was asked anything.
func (r *reader) markMissingStart() {
	i := slices.IndexFunc(r.steps, func(s step) bool {
		return s.Kind != conversation.Instructions && s.Kind != conversation.Context && s.Kind != conversation.Other
	})
	if i >= 0 && r.steps[i].Kind != conversation.Request && r.steps[i].Kind != conversation.Missing {
		r.steps = slices.Insert(r.steps, i, said(conversation.Missing, nil))
	}
}

// numberCalls returns the number of calls. Those that earlier releases read come
// first, so that they keep the numbers under which they may be stored.
func (r *reader) numberCalls() (calls int) {
	for _, established := range []bool{true, false} {
		for i := range r.steps {
			if s := &r.steps[i]; s.Kind == conversation.Call && (s.established && r.inMessages && !r.bare) == established {
				calls++
				s.Number = calls
			}
		}
	}
	return calls
}
