package chat

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/internal/payload"
)

// item is a message, a content block or a tool call, in any vendor's shape.
// The shapes overlap, and no member means two things.
type item struct {
	Role    word           `json:"role"`
	Type    word           `json:"type"`
	Content jsontext.Value `json:"content"`
	Parts   jsontext.Value `json:"parts"`

	// A model's turn.
	Summary          jsontext.Value `json:"summary"`
	ReasoningContent jsontext.Value `json:"reasoning_content"`
	Refusal          jsontext.Value `json:"refusal"`
	ToolCalls        items          `json:"tool_calls"`
	FunctionCall     *item          `json:"function_call"`

	// A call.
	ID        word           `json:"id"`
	CallID    word           `json:"call_id"`
	Name      word           `json:"name"`
	Function  jsontext.Value `json:"function"`
	Custom    jsontext.Value `json:"custom"`
	Args      jsontext.Value `json:"args"`
	Arguments jsontext.Value `json:"arguments"`
	Input     jsontext.Value `json:"input"`
	Action    jsontext.Value `json:"action"`

	// A result.
	ToolCallID word           `json:"tool_call_id"`
	ToolUseID  word           `json:"tool_use_id"`
	ToolCall   *item          `json:"tool_call"`
	Output     jsontext.Value `json:"output"`
	Results    jsontext.Value `json:"results"`
	Error      jsontext.Value `json:"error"`
	IsError    word           `json:"is_error"`
	Status     word           `json:"status"`
}

// items is a list that may have been written as its one element.
type items []item

// UnmarshalJSONFrom leaves a proper list to the default decoding.
func (list *items) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return errors.ErrUnsupported
	}
	*list = make(items, 1)
	return json.UnmarshalDecode(decoder, &(*list)[0])
}

func (m *item) call() step {
	tool, arguments := m.Name, first(m.Args, m.Arguments, m.Input, m.Action)
	function := first(m.Function, m.Custom)
	var nested item
	if name, ok := text(function); ok {
		tool = word(name)
	} else if json.Unmarshal(function, &nested) == nil {
		tool, arguments = nested.Name, first(nested.Arguments, nested.Args, nested.Input)
	}
	return called(cmp.Or(m.CallID, m.ID), tool, arguments)
}

// listedCalls returns the calls beside a message's content.
func (m *item) listedCalls() (calls []step) {
	if len(m.ToolCalls) == 0 && m.FunctionCall != nil {
		return []step{m.FunctionCall.call()}
	}
	for _, listed := range m.ToolCalls {
		calls = append(calls, listed.call())
	}
	return calls
}

func (m *item) result() step {
	id, tool := cmp.Or(m.ToolCallID, m.ToolUseID, m.CallID), m.Name
	if m.ToolCall != nil {
		call := m.ToolCall.call()
		id, tool = cmp.Or(id, word(call.CallID)), word(call.Tool)
	}
	content, problem := first(m.Content, m.Output, m.Results), first(m.Error)
	hasError := problem != nil && problem.Kind() != 'f' && string(problem) != `""`
	failed := hasError || m.IsError.lower() == "true" || m.Status.lower() == "error" || m.Status.lower() == "failed"
	if hasError && problem.Kind() != 't' {
		return returned(id, tool, failed, flatten(content, problem)) // the model is shown the error
	}
	return returned(id, tool, failed, flatten(content))
}

// notices are the fixed sentences that frameworks give a model in place of a
// result. A tool could return such text too, so those that deny an execution
// count only as the whole result, or in one that is marked as an error.
var notices = []struct {
	sentence *regexp.Regexp
	ifMarked bool
	outcome  conversation.Outcome
}{
	// OpenAI's Agents SDK.
	{regexp.MustCompile(`^Tool execution was not approved\.$`), false, conversation.RefusedByPerson},
	{regexp.MustCompile(`^An error occurred while running the tool\. Please try again\.`), false, conversation.Failed},
	// LangChain and LangGraph.
	{regexp.MustCompile("^User rejected the tool call for `[^`]+` with id [\\w-]+$"), false, conversation.RefusedByPerson},
	{regexp.MustCompile("^User rejected the tool call for `"), true, conversation.RefusedByPerson},
	{regexp.MustCompile(`^Tool call limit exceeded\.`), true, conversation.RefusedByPolicy},
	{regexp.MustCompile(`^Tool call \S+ with id \S+ was cancelled - another message came in before it could be completed\.$`),
		false, conversation.NotRun},
	{regexp.MustCompile(`^Error: \S+ is not a valid tool, try one of \[[^\n]*\]\.$`), false, conversation.NotRun},
	{regexp.MustCompile(`(?s)^Error\b.*\n Please fix (your mistakes|the error and try again)\.$`), false, conversation.Failed},
	// The Vercel AI SDK.
	{regexp.MustCompile(`^(Model tried to call unavailable tool '|Invalid (input|arguments) for tool )`), true, conversation.NotRun},
}

// returned makes the step of what a call gave the model. marked says that the transcript calls it an error.
func returned(id, tool word, marked bool, content jsontext.Value) step {
	if words, ok := text(content); ok {
		for _, notice := range notices {
			if (marked || !notice.ifMarked) && notice.sentence.MatchString(words) {
				return ended(id, tool, notice.outcome, content)
			}
		}
	}
	if marked || payload.Failed(content) {
		return ended(id, tool, conversation.Failed, content)
	}
	return ended(id, tool, conversation.Succeeded, content)
}
