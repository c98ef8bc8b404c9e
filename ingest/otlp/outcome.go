package otlp

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
)

// outcome is what became of a call.
type outcome int

const (
	succeeded outcome = iota
	failed
	// unfinished calls began, and their end was not recorded.
	unfinished
	// held calls wait for an approval or for another process, and have not run.
	held
	refused
	refusedByPolicy
)

var executionStatuses = map[outcome]schema.ExecutionStatus{
	succeeded: schema.ExecutionSucceeded, failed: schema.ExecutionFailed, unfinished: schema.ExecutionUnknown,
}

// outcome judges a tool span by its own marks and by its output.
func (s *span) outcome(output string) outcome {
	result := toolset.Text(cmp.Or(output, s.Status().Message()))
	switch said := conversation.OutcomeOf(result, s.failed()); {
	case said == conversation.RefusedByPolicy:
		return refusedByPolicy
	case said == conversation.RefusedByPerson:
		return refused
	case said == conversation.NotRun, conversation.AwaitsApproval(result), awaitsApproval.MatchString(output),
		s.text(heldKey) != "", s.pausedByException():
		return held
	case rejectedByUser.MatchString(s.Status().Message()):
		return refused
	case said == conversation.Failed:
		return failed
	case s.EndTimestamp() == 0:
		return unfinished
	}
	return succeeded
}

var (
	// rejectedByUser ends the status that OpenAI Agents gives a call that was not approved.
	rejectedByUser = regexp.MustCompile(`Tool execution for \S+ was manually rejected by user\.["'}\s]*$`)
	// awaitsApproval is what its Python SDK records as the output of a call that waits for one.
	awaitsApproval = regexp.MustCompile(`(?s)^FunctionToolResult\(.*\brun_item=ToolApprovalItem\(`)
	className      = regexp.MustCompile(`^(?:\w+\.)*(\w+)(?:[(:]|$)`)
)

func (s *span) pausedByException() bool {
	// The message names the exception only where nothing else does.
	named := cmp.Or(s.eventText("exception", "exception.type"), s.text("error.type"), s.Status().Message())
	match := className.FindStringSubmatch(named)
	return match != nil && slices.Contains(heldExceptions, match[1])
}

func (s *span) failed() bool {
	for key, mark := range failureMarks {
		if strings.EqualFold(s.text(key), mark) {
			return true
		}
	}
	if code := s.Status().Code(); code != ptrace.StatusCodeUnset {
		return code == ptrace.StatusCodeError
	}
	return s.text("error.type") != "" || s.exception() != ""
}

func reportsFailure(output string) bool {
	return conversation.OutcomeOf(toolset.Text(output), false) == conversation.Failed
}

func (s *span) exception() string {
	return s.eventText("exception", "exception.message", "exception.type")
}

// addOutcome adds the execution of an action, or its refusal, or nothing. Both
// have the same id, so that a span which is read in a new way never has both.
func (s *span) addOutcome(action *schema.Provenance, how outcome, placed schema.Execution) {
	var event schema.Event
	switch how {
	case held:
		return
	case refused:
		event = &schema.Refusal{By: "person"}
	case refusedByPolicy:
		event = &schema.Refusal{By: "policy"}
	default:
		placed.Status = executionStatuses[how]
		event = &placed
	}
	s.stamp(event.Common(), strings.TrimPrefix(action.ID, s.name())+"/execution", s.start())
	event.Common().OperationID = action.OperationID
	s.add(event)
}
