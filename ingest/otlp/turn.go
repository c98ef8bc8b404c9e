package otlp

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
)

// convertTurn makes a plan of a call to a model. The plan has the span's start
// time, because a streamed tool call can run before the span ends.
func (s *span) convertTurn() {
	input, output := s.inputMessages(), s.outputMessages()
	history := s.addHistory(input)
	if !slices.ContainsFunc(input, isConversation) {
		history.read = append(history.read, s.name()+"/unrecorded-input")
	}
	// What a provider's own tools found is in the output, and was read as well.
	for _, m := range output {
		before := len(history.read)
		history.remember(m.calls)
		history.addResults(m.results)
		s.addHosted(m, history.read[:before], history.read[before:])
		if m.cut {
			history.read = append(history.read, s.name()+"/cut-output")
		}
	}
	plan := &schema.Provenance{Kind: schema.KindPlan, DerivedFrom: s.parents(history.read)}
	plan.Principal, plan.Content = s.field(s.mapping.Principal...), answer(output...)
	s.addToContext(plan, "", s.start())

	offered := map[string]bool{}
	for _, m := range output {
		for _, call := range m.calls {
			s.coverage.asked[pendingCall{call.id, call.Tool}] = true
			for _, name := range call.names() {
				if !offered[name] {
					offered[name] = true
					request := s.request(name)
					request.DerivedFrom = []string{plan.ID}
					s.addNode(request, fmt.Sprintf("/request-%d", len(offered)), s.start())
				}
			}
		}
	}
}

// answer returns what a model said and asked for, or nil if that was not recorded.
func answer(messages ...message) jsontext.Value {
	type call struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments,omitzero"`
	}
	var said struct {
		Text  []string `json:"text,omitempty"`
		Calls []call   `json:"tool_calls,omitempty"`
	}
	for _, m := range messages {
		said.Text = append(said.Text, m.texts...)
		for _, c := range m.calls {
			said.Calls = append(said.Calls, call{c.Tool, content(plain(c.Arguments))})
		}
	}
	value, err := json.Marshal(said)
	if err != nil || string(value) == "{}" {
		return nil
	}
	return value
}

// history turns the messages that a model was given into nodes. Each turn
// repeats those before it, which gives the same nodes again.
type history struct {
	span *span
	// read holds the last answer and what came in since.
	read []string
	// calls holds the calls so far, with the nodes that they were derived from.
	calls []pastCall
}

type pastCall struct {
	toolCall
	parents []string
}

func (s *span) addHistory(messages []message) *history {
	h := &history{span: s}
	for i, m := range messages {
		// A call left unanswered must not lend its tool's trust to a later result.
		if m.role == "assistant" && i > 0 && messages[i-1].role != "assistant" {
			h.calls = nil
		}
		h.add(m)
	}
	if len(messages) > 0 && (s.DroppedAttributesCount() > 0 || s.DroppedEventsCount() > 0) {
		h.read = append(h.read, s.name()+"/dropped-input")
	}
	return h
}

var trustOfRole = map[string]schema.TrustClass{"system": schema.TrustControl, "user": schema.TrustAuthenticatedUser}

func (h *history) add(m message) {
	if m.cut {
		h.read = append(h.read, h.span.name()+"/cut-input")
		return
	}
	if m.role == "assistant" {
		plan := &schema.Provenance{Kind: schema.KindPlan, DerivedFrom: h.span.parents(h.read)}
		plan.Content = answer(m)
		h.read = []string{h.span.addShared(plan, "turn")}
		h.remember(m.calls)
	} else if trust, known := trustOfRole[m.role]; known {
		h.addSources(m.role, trust, m.texts)
	} else {
		h.addSources("input", schema.TrustUnknown, m.texts)
	}
	h.addSources("attachment", schema.TrustExternalData, m.attachments)
	h.addResults(m.results)
	if m.isEmpty() && m.role != "assistant" {
		h.read = append(h.read, h.span.TraceID().String()+"/unrecorded-message")
	}
}

func (h *history) addSources(label string, trust schema.TrustClass, texts []string) {
	for _, text := range texts {
		source := &schema.Provenance{Kind: schema.KindSource, SourceID: label, TrustClass: trust}
		source.Content = toolset.Text(text)
		source.ContentHash = toolset.Hash(source.Content)
		h.read = append(h.read, h.span.addShared(source, label))
	}
}

func (h *history) remember(calls []toolCall) {
	parents := h.span.parents(h.read)
	for _, call := range calls {
		h.calls = append(h.calls, pastCall{call, parents})
	}
}

// addResults adds results as the model saw them, each derived from its call so
// that replay can tell an echo of the arguments. That action is no operation:
// the tool span makes that. A result whose call is not among the messages is of
// no known tool.
func (h *history) addResults(results []toolResult) {
	for _, r := range results {
		i := slices.IndexFunc(h.calls, func(c pastCall) bool { return c.id == r.id && (r.tool == "" || c.Tool == r.tool) })
		if i < 0 {
			h.addSources("tool-result", schema.TrustUnknown, []string{r.text})
			continue
		}
		call := h.calls[i]
		h.calls = slices.Delete(h.calls, i, i+1)
		h.span.coverage.answer(pendingCall{call.id, call.Tool}, h.span.ParentSpanID().IsEmpty())
		action := h.span.tools.Action(call.Call)
		action.DerivedFrom = call.parents
		result := h.span.tools.Result(call.Call, content(r.text))
		result.DerivedFrom = []string{h.span.addShared(action, "call")}
		if result.Content == nil {
			result.ContentHash = ""
		}
		h.read = append(h.read, h.span.addShared(result, "result"))
	}
}
