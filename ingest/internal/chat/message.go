package chat

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
)

var (
	timeMembers = []string{"timestamp", "created_at", "createdAt", "time"}
	modelRoles  = []string{"assistant", "model", "ai"}
)

// message adds the steps of one message, in any shape.
func (r *reader) message(raw jsontext.Value) error {
	o := objectOf(raw)
	if at := cmp.Or(o.word(timeMembers...), objectOf(o["metadata"]).word(timeMembers...)).time(); !at.IsZero() {
		r.at = at
	}
	switch {
	case isLangChain(o):
		r.langChain(o, raw)
		return nil
	case isUIMessage(o):
		r.uiMessage(o)
		return nil
	case isResponsesItem(o):
		r.responsesItem(o, raw)
		return nil
	}
	if pair := blocks(raw); len(pair) == 2 && pair[0].Kind() == '"' {
		r.shows(langChain) // which takes ["user", "text"] for a message
		r.byRole(item{Role: decode[word](pair[0]), Content: pair[1]}, nil, raw)
		return nil
	}
	var m item
	if err := json.Unmarshal(raw, &m); err != nil {
		return describe(err)
	}
	if cmp.Or(m.Role, m.Type).lower() == "" {
		return errors.New(`"role" is required`)
	}
	if first(m.Content) == nil && first(m.Parts) != nil {
		r.shows(otherChat)
		m.Content = m.Parts
	}
	before := len(r.steps)
	r.byRole(m, establish(m.listedCalls()), raw)
	onlyWords := !slices.ContainsFunc(r.steps[before:], func(s step) bool { return s.Kind != conversation.Turn })
	if onlyWords && SeemsToCall(raw) {
		r.warnOnce("a message of the role %.60q seems to hold a tool call in a shape that is not read", m.Role)
	}
	return nil
}

func establish(steps []step) []step {
	for i := range steps {
		steps[i].established = true
	}
	return steps
}

// byRole adds a message, and the calls that are listed beside its content.
func (r *reader) byRole(m item, listed []step, raw jsontext.Value) {
	switch role := cmp.Or(m.Role, m.Type).lower(); {
	case role == "system" || role == "developer":
		r.add(said(conversation.Instructions, r.words(m.Content)))
	case role == "user" || role == "human":
		r.input(conversation.Request, r.parts(m.Content))
	case slices.Contains(modelRoles, role):
		if words, _ := text(m.Content); strings.HasPrefix(words, handoffHistory) {
			r.summary(m.Content)
			return
		}
		r.answer(slices.Concat(spoken(m.ReasoningContent, m.Refusal), r.parts(m.Content)), listed)
	case role == "reasoning":
		r.add(said(conversation.Turn, flatten(m.Summary, m.Content)))
	case role == "tool" || role == "function":
		if m.ToolCallID == "" && m.CallID == "" && m.ToolCall == nil && slices.ContainsFunc(blocks(m.Content), isResultBlock) {
			if parts := r.parts(m.Content); len(parts) > 0 {
				r.input(conversation.Other, parts)
			}
		} else {
			r.add(m.result())
		}
	default:
		r.warnOnce("the role %.60q is not known: its message is kept as a source of unknown trust", role)
		r.add(said(conversation.Other, raw))
	}
}

// input keeps tool results and documents, which are sent in the user's name,
// apart from the speaker's own words. Those become one step of the kind.
func (r *reader) input(kind conversation.Kind, parts []step) {
	var words []jsontext.Value
	for _, part := range parts {
		switch part.Kind {
		case conversation.Turn:
			words = append(words, part.Content)
		case conversation.Call:
			r.add(r.foreign("a call outside a model's message", part.Content))
		default:
			r.add(part)
		}
	}
	if len(words) > 0 || len(parts) == 0 {
		r.add(said(kind, flatten(words...)))
	}
}

// answer adds a model's turn and its calls. A tool that the vendor ran has its
// result inside the message, and what follows that result is another turn.
// Some frameworks have a call both among the parts and in the list beside them.
func (r *reader) answer(parts, listed []step) {
	var words []jsontext.Value
	var calls []step
	pending := true
	endTurn := func() {
		if pending {
			r.add(said(conversation.Turn, flatten(words...)))
		}
		r.add(calls...)
		words, calls, pending = nil, nil, false
	}
	isListed, inParts := map[string]bool{"": len(listed) > 0}, map[string]bool{}
	for _, call := range listed {
		isListed[call.CallID] = true
	}
	for _, part := range parts {
		switch {
		case part.Kind == conversation.Turn:
			words, pending = append(words, part.Content), true
		case part.Kind != conversation.Call:
			endTurn()
			r.add(part)
		case part.established || !isListed[part.CallID]:
			calls, pending, inParts[part.CallID] = append(calls, part), true, part.CallID != ""
		}
	}
	for _, call := range listed {
		if !inParts[call.CallID] {
			calls = append(calls, call)
		}
	}
	endTurn()
}
