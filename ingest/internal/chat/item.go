package chat

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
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

// returned makes the step of what a call gave the model. marked says that the transcript calls it an error.
func returned(id, tool word, marked bool, content jsontext.Value) step {
	return ended(id, tool, conversation.OutcomeOf(content, marked), content)
}
