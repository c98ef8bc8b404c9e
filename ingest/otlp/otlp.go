package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
)

// Mapping names the attributes that hold an event's fields. The first that a
// span or its resource has is used. A list that is set replaces the default
// one, and the zero Mapping knows the conventions' names.
type Mapping struct {
	// OperationID joins the action to its decisions, and is read from the span only. It falls back
	// to "<trace id>/<span id>".
	OperationID []string `key:"operation_id"`
	// SessionID is the agent session. It falls back to the trace id.
	SessionID []string `key:"session_id"`
	// Principal is who acted.
	Principal []string `key:"principal"`
	// OnBehalfOf is the person for whom the principal acted.
	OnBehalfOf []string `key:"on_behalf_of"`
}

// DefaultMapping returns the attributes that the zero Mapping reads.
func DefaultMapping() Mapping { return Mapping{}.withDefaults() }

func (m Mapping) withDefaults() Mapping {
	fill := func(keys *[]string, defaults ...string) {
		if len(*keys) == 0 {
			*keys = defaults
		}
	}
	fill(&m.OperationID, "backtrail.operation_id", "operation_id")
	fill(&m.SessionID, "backtrail.session_id", "gen_ai.conversation.id", "session.id")
	fill(&m.Principal, "backtrail.principal", "gen_ai.agent.id", "gen_ai.agent.name", "agent.name")
	fill(&m.OnBehalfOf, "backtrail.on_behalf_of", "user.id", "enduser.id")
	return m
}

// Result is what became of a request's spans.
type Result struct {
	// Events holds valid events, one JSON object each, with no repeats.
	Events [][]byte
	// Ignored counts the spans that are not about an agent. They are no error.
	Ignored int
	// Rejected has an error for each span that could not be converted, and of
	// which Events holds nothing. Sending it again would not help.
	Rejected []error
}

// Convert returns the events of traces. tools classifies the calls.
func (m Mapping) Convert(traces ptrace.Traces, tools *toolset.Builder) Result {
	var calls Coverage
	result := calls.Convert(m, traces, tools)
	if err := calls.Missing(); err != nil {
		tools.Warnf("%v", err)
	}
	return result
}

// Convert is [Mapping.Convert] for one of several requests, whose calls c counts together.
func (c *Coverage) Convert(m Mapping, traces ptrace.Traces, tools *toolset.Builder) Result {
	m = m.withDefaults()
	if c.asked == nil {
		*c = Coverage{asked: map[pendingCall]bool{}, answered: map[pendingCall]bool{}, spanned: map[string]bool{}}
	}
	var spans []*span
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, one := range scope.Spans().All() {
				s := &span{
					Span: one, attributes: attributes{one.Attributes()}, resource: attributes{resource.Resource().Attributes()},
					mapping: m, tools: tools, coverage: c,
				}
				s.is, spans = s.kind(), append(spans, s)
			}
		}
	}
	pairCalls(spans)
	// Replay heeds a gate that names an inner span only if that comes before its caller.
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(spans, func(a, b *span) int { return rank[a.caller == nil] - rank[b.caller == nil] })

	var result Result
	seen := map[string]bool{}
	for _, s := range spans {
		events, err := s.convert()
		if err != nil {
			err = fmt.Errorf("the span %.60q (trace %q, span %q): %w", s.Name(), s.TraceID(), s.SpanID(), err)
			result.Rejected = append(result.Rejected, err)
		} else if len(events) == 0 {
			result.Ignored++
		}
		for _, event := range events {
			if !seen[string(event)] {
				seen[string(event)] = true
				result.Events = append(result.Events, event)
			}
		}
		s.events = nil
	}
	return result
}

func (s *span) convert() ([][]byte, error) {
	convert, links := s.converter(), s.linkedContexts()
	if convert == nil {
		if err := s.unreadCall(); err != nil || len(links) == 0 || !s.takesUpWork() {
			return nil, err
		}
		convert = func() {}
	}
	switch {
	case s.TraceID().IsEmpty() || s.SpanID().IsEmpty():
		return nil, errors.New("it lacks a trace id or a span id")
	case s.StartTimestamp() == 0:
		return nil, errors.New("it lacks a start time")
	}
	s.addLinks(links)
	convert()
	if s.err != nil {
		return nil, s.err
	}
	return s.events, nil
}

// add validates an event and appends it. The first failure rejects the span.
func (s *span) add(event schema.Event) {
	data, err := s.tools.Marshal(event)
	if err == nil {
		_, err = schema.Parse(data)
	}
	s.events, s.err = append(s.events, data), cmp.Or(s.err, err)
}
