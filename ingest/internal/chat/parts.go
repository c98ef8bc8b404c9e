package chat

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
)

// spoken returns a speaker's own words as parts of a message, where they have the kind Turn.
func spoken(contents ...jsontext.Value) (parts []step) {
	for _, content := range contents {
		if first(content) != nil {
			parts = append(parts, said(conversation.Turn, content))
		}
	}
	return parts
}

// parts returns the steps of a message's blocks.
func (r *reader) parts(content jsontext.Value) (parts []step) {
	for _, raw := range blocks(content) {
		parts = append(parts, r.part(raw)...)
	}
	return parts
}

func (r *reader) part(raw jsontext.Value) []step {
	o := objectOf(raw)
	for _, read := range []func(object) ([]step, bool){r.vercelPart, r.bedrockBlock, r.standardBlock} {
		if parts, ok := read(o); ok {
			return parts
		}
	}
	switch kind := o.word("type").lower(); {
	case strings.HasSuffix(kind, "tool_use"):
		block := decode[item](raw)
		return establish([]step{block.call()})
	case strings.HasSuffix(kind, "tool_result"):
		block := decode[item](raw)
		return []step{block.result()}
	case isResponsesItem(o):
		return r.itemSteps(o, raw)
	}
	if kind := foreignKind(raw); kind != "" {
		return []step{r.foreign(kind, raw)}
	}
	return []step{said(conversation.Turn, raw)}
}

// standardBlock reads the calls and results of LangChain's standard blocks,
// OpenTelemetry's parts and Gemini's.
func (r *reader) standardBlock(o object) ([]step, bool) {
	kind := o.word("type").lower()
	if call := objectOf(o.first("functionCall", "function_call")); call != nil {
		o, kind = call, "tool_call"
	} else if result := objectOf(o.first("functionResponse", "function_response")); result != nil {
		o, kind = result, "tool_call_response"
	}
	switch kind {
	case "tool_call", "server_tool_call":
		if o.has("name") {
			return []step{called(o.word("id"), o.word("name"), o.first("args", "arguments", "input"))}, true
		}
	case "tool_call_response":
		return []step{returned(o.word("id"), o.word("name"), false, flatten(o.first("response", "result")))}, true
	}
	return nil, false
}

func isResultBlock(block jsontext.Value) bool {
	switch kind := blockType(block); kind {
	case "tool-result", "tool-error", "tool-approval-response", "tool_call_response":
		return true
	case "":
		return objectOf(block).has("toolResult", "functionResponse", "function_response")
	default:
		return strings.HasSuffix(kind, "tool_result")
	}
}

// words is [flatten] for content whose text may be in Bedrock's blocks, which have no type.
func (r *reader) words(content jsontext.Value) jsontext.Value {
	var plain []jsontext.Value
	found := false
	for _, block := range blocks(content) {
		inner, ok := bedrockWords(objectOf(block))
		if found = found || ok; !ok {
			inner = block
		}
		plain = append(plain, inner)
	}
	if !found {
		return flatten(content)
	}
	return flatten(plain...)
}
