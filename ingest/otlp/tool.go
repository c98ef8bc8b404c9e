package otlp

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/backtrail/backtrail/ingest/internal/payload"
	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
)

// convertTool makes an operation: the action and, if it ran, its execution and its result.
func (s *span) convertTool() {
	call := s.call
	s.coverage.spanned[call.id], s.coverage.spanned[call.Tool] = true, true
	action := s.addAction(call)

	output := s.toolOutput()
	how := s.outcome(output)
	s.addOutcome(action, how, s.placement())
	if how == held || how == refused || how == refusedByPolicy {
		return
	}
	// A result that was not recorded still reached the model.
	result := s.tools.Result(call.Call, content(output))
	if result.Content == nil {
		result.ContentHash = ""
	}
	result.DerivedFrom = []string{action.ID}
	s.addToContext(result, "/result", s.end())
}

func (s *span) toolCall() toolCall {
	call := toolCall{id: s.text(callIDKeys...), Call: toolset.Call{Tool: s.toolName()}}
	call.Arguments, call.cut = s.toolArguments()
	return call
}

func (s *span) addAction(call toolCall) *schema.Provenance {
	action := s.action(call)
	action.OperationID, action.Resource = s.operation(), cmp.Or(s.id("backtrail.resource"), action.Resource)
	if call.Arguments == nil && (s.serves || s.joined) {
		action.Extra = nil // the caller's span has them, or the gap
	}
	action.DerivedFrom = []string{s.addRequest(), s.context()}
	s.addNode(action, "", s.start())
	return action
}

// requestID names the node through which a tool span's call came.
func (s *span) requestID() string {
	if s.serves {
		return s.parent() + "/request"
	}
	return s.plainName() + "/request"
}

// addRequest returns the id of the action's request, and adds it unless another span does.
func (s *span) addRequest() string {
	switch {
	case s.serves:
	case !s.joined:
		s.addNode(s.request(s.call.names()[0]), "/request", s.start())
	case s.Kind() == ptrace.SpanKindServer:
		return s.caller.requestID()
	default:
		// It keeps the id that a server's span in another request derives from.
		alone := *s
		alone.joined = false
		request := s.request(s.toolCall().names()[0])
		request.DerivedFrom = []string{s.caller.requestID()}
		alone.addNode(request, "/request", s.start())
		s.events, s.err = alone.events, alone.err
	}
	return s.requestID()
}

// placement returns an execution that says where and with what the tool ran.
func (s *span) placement() schema.Execution {
	return schema.Execution{
		PlacementID:  s.field("backtrail.placement_id", "k8s.pod.name", "service.instance.id", "host.name"),
		Region:       s.field("cloud.region"),
		Provider:     s.field("cloud.provider"),
		CredentialID: s.field("backtrail.credential_id"),

		SandboxProfile: s.field("backtrail.sandbox_profile"),
	}
}

func (s *span) toolName() string {
	name := s.Name()
	if strings.HasPrefix(name, "Function: {") {
		name = s.text("name") // Logfire leaves its template in the span's name
	}
	for _, prefix := range toolSpanPrefixes {
		name = strings.TrimPrefix(name, prefix)
	}
	return cmp.Or(s.text(toolNameKeys...), strings.ToValidUTF8(name, "\uFFFD"))
}

// toolOutput falls back to the error, which the model reads in its place.
func (s *span) toolOutput() string {
	return cmp.Or(
		s.text(resultKeys...),
		s.eventText("gen_ai.choice", "message"),
		s.decoded(vendorResultKeys...),
		s.resultInMessages(),
		s.exception(),
		strings.ToValidUTF8(s.Status().Message(), "\uFFFD"),
	)
}

// resultInMessages reads a tool span that records its result as a message, as Strands does.
func (s *span) resultInMessages() string {
	for _, m := range s.currentMessages("gen_ai.output.messages", "tool") {
		if len(m.results) == 1 {
			return m.results[0].text
		}
	}
	return ""
}

// toolCall is a call as a model asks for it or as a tool span records it.
type toolCall struct {
	toolset.Call
	id string
	// cut is set if part of the arguments is missing.
	cut bool

	// hosted is set if the model's provider runs the tool.
	hosted bool
	// wrapped is set if the arguments are the conventions' server_tool_call object.
	wrapped bool
	// stated is the outcome of a hosted call that records its own.
	stated *outcome
	// resultsBefore counts the results that precede the call in its message.
	resultsBefore int
}

// names returns what the call may be known by within a trace, the most exact
// first. A model's turn offers all, and a tool span asks for its first.
func (c toolCall) names() (names []string) {
	if c.id != "" {
		names = append(names, "id "+c.id)
	}
	if arguments, cut := payload.Structure(plain(c.Arguments)); arguments.Kind() == '{' && !cut && !c.cut {
		names = append(names, "call "+c.Tool+string(arguments))
	}
	return append(names, "tool "+c.Tool)
}

// request returns the memory node through which a call passes from the model's
// turn to the tool span.
func (s *span) request(name string) *schema.Provenance {
	return &schema.Provenance{
		Kind:        schema.KindMemory,
		SourceID:    "tool request in trace " + s.TraceID().String(),
		ContentHash: toolset.Hash(toolset.Text(name)),
	}
}
