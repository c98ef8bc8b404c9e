package otlp

import (
	"bytes"
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// One call to an MCP tool may have three spans, each the parent of the next: the
// framework's, the client's and the server's. They are one operation.
//
//   - A span whose caller is in the same request takes the caller's operation id.
//   - Otherwise a server's span takes the id that its parent has by default.
//     Replay joins the two if the parent has another.
//
// Where the first rule gives other events than the span alone would, their ids have joinedSuffix.
const joinedSuffix = "/joined"

func (s *span) isMCP() bool {
	return s.text("mcp.method.name", "mcp.tool.name", "mcp.session.id") != "" || strings.HasPrefix(s.Name(), "tools/call")
}

// parent returns the id that the main node of the span's parent would have.
func (s *span) parent() string { return s.TraceID().String() + "/" + s.ParentSpanID().String() }

// servesParent reports whether this is an MCP server's span whose parent may be the client's.
func (s *span) servesParent() bool {
	// A local parent is the server's own, such as the span of an HTTP request.
	const knowsIfRemote, isRemote = 0x100, 0x200
	isLocal := s.Flags()&(knowsIfRemote|isRemote) == knowsIfRemote
	return s.Kind() == ptrace.SpanKindServer && s.isMCP() && !s.ParentSpanID().IsEmpty() && !isLocal
}

// toolSpanFacts is what pairing needs of a tool span, worked out once.
type toolSpanFacts struct {
	call toolCall
	// named is the operation id that the span's attributes give.
	named string
	// serves is set if the operation is named after the span's parent.
	serves bool
	// caller is the span of the same request that records the same call.
	caller *span
	// joined is set if the caller changes the span's events.
	joined bool
}

// operation returns the id of a tool span's operation.
func (s *span) operation() string {
	switch {
	case s.caller != nil:
		return s.caller.operation()
	case s.serves:
		return s.parent()
	}
	return cmp.Or(s.named, s.plainName())
}

// pairCalls finds the tool spans of a request that record one call.
func pairCalls(spans []*span) {
	byName, children := map[string]*span{}, map[string]int{}
	var tools []*span
	for _, s := range spans {
		repeated := byName[s.plainName()] != nil
		if byName[s.plainName()] = s; s.is != toolSpan {
			continue
		}
		s.call, s.named = s.toolCall(), s.id(s.mapping.OperationID...)
		if tools = append(tools, s); !repeated {
			children[s.parent()]++
		}
	}
	callers := map[*span]*span{}
	for _, s := range tools {
		parent, alone := byName[s.parent()], children[s.parent()] == 1
		if caller := nearestKnown(parent, byName); s.named == "" && caller != nil && s.repeats(caller, alone) {
			callers[s] = caller
		} else {
			s.serves = s.named == "" && parent == nil && alone && s.servesParent()
		}
	}
	for s, caller := range callers {
		for hops := 1; callers[caller] != nil && hops < maxHops; hops++ {
			caller = callers[caller]
		}
		if callers[caller] == nil {
			s.caller = caller
		}
	}
	for s := range callers {
		if s.caller != nil {
			s.serves = s.servesParent() && s.operation() == s.parent() && s.call.Tool == s.caller.call.Tool
			s.joined, s.call.Tool = !s.serves, s.caller.call.Tool
		}
	}
}

// maxHops bounds a walk up a request's spans, whose parents may form a cycle.
const maxHops = 4

// nearestKnown returns s, or its nearest ancestor that is about an agent, passing over a transport's spans.
func nearestKnown(s *span, byName map[string]*span) *span {
	for hops := 0; s != nil && hops < maxHops; hops++ {
		if s.is != unknownSpan {
			return s
		}
		s = byName[s.parent()]
	}
	return nil
}

// repeats reports whether s records the same call as caller. alone is whether
// its parent has no other tool span.
func (s *span) repeats(caller *span, alone bool) bool {
	isServer := s.Kind() == ptrace.SpanKindServer
	if caller.is != toolSpan || !isServer && !s.isMCP() || !endsInTool(caller.call.Tool, s.call.Tool) {
		return false
	}
	mine, theirs := s.call.Arguments, caller.call.Arguments
	return isServer && caller.Kind() == ptrace.SpanKindClient ||
		alone && (mine == nil || theirs == nil || s.call.cut || caller.call.cut || bytes.Equal(mine, theirs))
}

// endsInTool allows for the server's name, which clients put before the tool's.
func endsInTool(name, tool string) bool {
	prefix, ok := strings.CutSuffix(name, tool)
	return ok && (prefix == "" || strings.ContainsAny(prefix[len(prefix)-1:], "_-./:"))
}
