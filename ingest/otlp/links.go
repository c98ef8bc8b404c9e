package otlp

import (
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/backtrail/backtrail/schema"
)

// linkedContexts returns the contexts of the other traces that the span links to.
func (s *span) linkedContexts() (ids []string) {
	// An MCP server's span links to the request that carried the call.
	if s.isMCP() {
		return nil
	}
	for _, link := range s.Links().All() {
		if !link.TraceID().IsEmpty() && link.TraceID() != s.TraceID() {
			ids = append(ids, link.TraceID().String()+"/context")
		}
	}
	if s.DroppedLinksCount() > 0 {
		ids = append(ids, s.name()+"/dropped-links")
	}
	return ids
}

// takesUpWork reports whether the span's links say where its trace's work came
// from, though it is not about an agent. Other spans link to a pooled connection or a batch.
func (s *span) takesUpWork() bool {
	return s.ParentSpanID().IsEmpty() || s.Kind() == ptrace.SpanKindConsumer || s.statedKind() != ""
}

// addLinks brings all that the linked traces had read into this trace's context.
func (s *span) addLinks(contexts []string) {
	if len(contexts) > 0 {
		s.addToContext(&schema.Provenance{Kind: schema.KindMessage, DerivedFrom: s.parents(contexts)}, "/links", s.start())
	}
}
