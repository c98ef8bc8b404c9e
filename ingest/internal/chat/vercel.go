package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
)

// vercelPart reads a tool's part of a model message of the Vercel AI SDK.
// Version 4 has "args" and "result", and later ones "input" and "output".
func (r *reader) vercelPart(o object) (parts []step, ok bool) {
	id, tool := o.word("toolCallId"), o.word("toolName")
	switch kind := o.word("type"); {
	case kind == "tool-call", kind == "" && id != "" && tool != "" && !o.has("output", "result"):
		r.malformed[id] = o.word("invalid") == "true"
		parts = []step{called(id, tool, o.first("input", "args"))}
	case kind == "tool-result":
		parts = []step{r.vercelResult(id, tool, o)}
	case kind == "tool-error":
		parts = []step{returned(id, tool, true, flatten(o["error"]))}
	case kind == "tool-approval-request":
		r.approvals[o.word("approvalId")] = cmp.Or(id, objectOf(o["toolCall"]).word("toolCallId"))
	case kind == "tool-approval-response":
		if id = r.approvals[o.word("approvalId")]; id != "" && o.word("approved") == "false" {
			parts = []step{ended(id, "", conversation.RefusedByPerson, o.first("reason"))}
		}
	default:
		return nil, false
	}
	r.shows(vercel)
	return parts, true
}

func (r *reader) vercelResult(id, tool word, part object) step {
	output := objectOf(part["output"])
	switch kind := output.word("type"); kind {
	case "execution-denied":
		return ended(id, tool, conversation.RefusedByPerson, output.first("reason"))
	case "text", "json", "content", "error-text", "error-json":
		if output["value"] != nil {
			return returned(id, tool, strings.HasPrefix(string(kind), "error"), flatten(output["value"]))
		}
	}
	return returned(id, tool, part.word("isError") == "true", flatten(part.first("output", "result")))
}

// isUIMessage reports whether a message is one that the SDK's useChat keeps.
func isUIMessage(o object) bool {
	return o.has("role") && (o.has("toolInvocations") || slices.ContainsFunc(blocks(o["parts"]), func(raw jsontext.Value) bool {
		part := objectOf(raw)
		return part.has("toolInvocation", "toolCallId") || part.word("type") == "step-start" || part.has("type") && part.has("text")
	}))
}

// uiMessage adds a UI message, in which one part holds a call and what became of it.
func (r *reader) uiMessage(o object) {
	r.shows(vercel)
	r.renamed = r.renamed || o.has("content")
	list := blocks(o["parts"])
	if len(list) == 0 {
		list = slices.Concat(blocks(o["toolInvocations"]), blocks(o["content"]))
	} else if !slices.ContainsFunc(list, func(raw jsontext.Value) bool { return blockType(raw) == "tool-invocation" }) {
		list = slices.Concat(blocks(o["toolInvocations"]), list)
	}
	// The calls of one step were made together, before any of their results.
	hasSteps := slices.ContainsFunc(list, func(raw jsontext.Value) bool { return blockType(raw) == "step-start" })
	var parts, results []step
	var lastStep word
	endStep := func() { parts, results = append(parts, results...), nil }
	for _, raw := range list {
		part := objectOf(raw)
		if part.has("toolInvocation") {
			part = objectOf(part["toolInvocation"])
		}
		number, kind := part.word("step"), string(part.word("type"))
		if kind == "step-start" || number != lastStep || !hasSteps && number == "" {
			endStep()
		}
		switch lastStep = number; {
		case kind == "step-start":
		case part.has("toolCallId") && kind != "tool-call" && kind != "tool-result":
			call := called(part.word("toolCallId"), cmp.Or(part.word("toolName"), word(strings.TrimPrefix(kind, "tool-"))),
				part.first("input", "args", "rawInput"))
			parts, results = append(parts, call), append(results, uiResult(call, part)...)
			if part.word("providerExecuted") == "true" {
				endStep()
			}
		case strings.HasPrefix(kind, "data-"):
			parts = append(parts, said(conversation.Other, raw))
		default:
			parts = append(parts, r.part(raw)...)
		}
	}
	endStep()
	switch o.word("role").lower() {
	case "assistant":
		r.answer(parts, nil)
	case "user":
		r.input(conversation.Request, parts)
	case "system":
		r.input(conversation.Instructions, parts)
	default:
		r.input(conversation.Other, parts)
	}
}

// uiResult returns nothing for a call that is still being written, or waits.
func uiResult(call step, part object) []step {
	id, tool, approval := word(call.CallID), word(call.Tool), objectOf(part["approval"])
	var result step
	switch state := part.word("state"); {
	case state == "output-available" || state == "result" || state == "" && part.has("result"):
		result = returned(id, tool, false, flatten(part.first("output", "result")))
		if part.word("preliminary") == "true" {
			result.Outcome = conversation.Started
		}
	case state == "output-denied" || approval.word("approved") == "false":
		result = ended(id, tool, conversation.RefusedByPerson, approval.first("reason"))
		if approval.word("isAutomatic") == "true" {
			result.Outcome = conversation.RefusedByPolicy
		}
	case state == "output-error" && part.has("rawInput") && !part.has("input"):
		result = ended(id, tool, conversation.NotRun, part.first("errorText"))
	case state == "output-error":
		result = returned(id, tool, true, part.first("errorText"))
	default:
		return nil
	}
	return []step{result}
}
