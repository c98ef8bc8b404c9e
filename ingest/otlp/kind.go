package otlp

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
)

// statedKind returns the kind that the span has in the conventions, in lower case.
func (s *span) statedKind() string { return strings.ToLower(s.text(conventionKindKeys...)) }

func (s *span) kind() spanKind {
	stated := s.statedKind()
	if kind := spanKinds[stated]; kind != unknownSpan {
		return kind
	}
	method := s.text("mcp.method.name")
	if stated == "" && s.text(toolOnlyKeys...) != "" && (method == "" || method == "tools/call") {
		return toolSpan
	}
	for _, key := range vendorKindKeys {
		if kind := spanKinds[strings.ToLower(s.decoded(key))]; kind != unknownSpan {
			return kind
		}
	}
	switch {
	case stated != "":
		return unknownSpan
	case strings.HasPrefix(s.Name(), "execute_tool "), strings.HasPrefix(s.Name(), "tools/call "):
		return toolSpan
	case len(s.recordedInput()) > 0:
		return turnSpan
	}
	return unknownSpan
}

// converter returns nil for a span that is not about an agent, or that repeats others.
func (s *span) converter() func() {
	switch s.is {
	case toolSpan:
		if !conversation.IsSummary(s.call.Tool) {
			return s.convertTool
		}
	case turnSpan:
		return s.convertTurn
	case retrievalSpan:
		return s.convertRetrieval
	case agentSpan:
		return s.convertAgent
	case unknownSpan:
		if s.statedKind() == "chain" && s.text("crew_tasks") != "" {
			return s.convertCrew
		}
	}
	return nil
}

var (
	namesTool     = regexp.MustCompile(`(?i)(?:^|[._:])(?:tool(?:[._]?(?:call|use))?|function[._]?call)[._]?name$`)
	holdsToolData = regexp.MustCompile(`(?i)(?:^|[._:])(?:tool(?:[._]?(?:call|use))?|function[._]?call)[._]?(?:arg(?:ument)?s|input)$`)
	holdsData     = regexp.MustCompile(`(?i)(?:^|[._:])(?:arg(?:ument)?s|inputs?|param(?:eter)?s|output|result)(?:\.value)?$`)
	namesKind     = regexp.MustCompile(`(?i)(?:span|observation|run|operation)[._]?(?:kind|type|name)$`)
	saysToolCall  = regexp.MustCompile(`(?i)^"?(?:(?:call|run|invoke|execute)[._ ]?)?tool(?:[._ ]?(?:call|use|run|execute|execution|invoke))?"?$`)
)

// unreadCall returns an error if a span of no known kind plainly records a call to a tool.
func (s *span) unreadCall() error {
	if s.is != unknownSpan || slices.Contains(usageCounters, s.Name()) {
		return nil
	}
	// A guardrail or a step of a chain may name the tool that it is about.
	if stated := s.statedKind(); stated != "" && !strings.Contains(stated, "tool") {
		return nil
	}
	var sure, naming []string
	hasData := strings.Contains(strings.ToLower(s.Name()), "tool")
	for key, value := range s.all.All() {
		lower := strings.ToLower(key)
		switch {
		case saysToolCall.MatchString(value.Str()) && namesKind.MatchString(key):
			sure = append(sure, key)
		case !strings.Contains(lower, "tool") && !strings.Contains(lower, "function"):
		case holdsToolData.MatchString(key):
			sure = append(sure, key)
		case namesTool.MatchString(key):
			naming = append(naming, key)
		}
	}
	if len(sure) == 0 && len(naming) > 0 {
		for key := range s.all.All() {
			hasData = hasData || holdsData.MatchString(key)
		}
		if hasData {
			sure = naming
		}
	}
	if len(sure) == 0 {
		return nil
	}
	return fmt.Errorf("its attribute %.60q shows a call to a tool, in a form that is not read: "+
		"give it gen_ai.operation.name=execute_tool, gen_ai.tool.name and gen_ai.tool.call.arguments", slices.Min(sure))
}
