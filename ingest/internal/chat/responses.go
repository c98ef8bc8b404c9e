package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/schema"
)

// handoffHistory starts the message into which the Agents SDK folds the history at a handoff.
const handoffHistory = "For context, here is the conversation so far between the user and the previous agent"

// isResponses reports whether a document is a request or a response of OpenAI's
// Responses, or holds the history of an Agents SDK run.
func isResponses(doc object) bool {
	if doc.word("object") == "response" || doc["input"].Kind() == '"' && doc.has("model") && doc.has("tools", "instructions") {
		return true
	}
	return slices.ContainsFunc([]string{"input", "output", "history"}, func(name string) bool {
		return doc[name].Kind() == '[' && !doc.has("type") && slices.ContainsFunc(blocks(doc[name]), isEntry)
	})
}

// isResponsesItem reports whether an object is one of the items that are not messages.
func isResponsesItem(o object) bool {
	kind := o.word("type").lower()
	switch role := o.word("role").lower(); {
	case strings.HasSuffix(role, "_call") || strings.HasSuffix(role, "_call_output"):
		return true
	case role != "":
		return false
	case kind == "reasoning":
		return o.has("summary", "encrypted_content")
	case strings.HasSuffix(kind, "_call"), strings.HasSuffix(kind, "_call_output"), strings.HasSuffix(kind, "_call_result"):
		return o.has("id", "call_id", "callId", "name", "status", "action", "output")
	}
	return o.has("rawItem", "raw_item") ||
		slices.Contains([]string{"mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "item_reference", "compaction"}, kind)
}

func (r *reader) responsesItem(o object, raw jsontext.Value) {
	if (r.bare || !r.inMessages) && string(raw) != lostEntry {
		r.shows(responses)
	}
	if wrapped := o.first("rawItem", "raw_item"); wrapped != nil {
		if o.word("type") == "tool_approval_item" {
			return // it repeats a call
		}
		if o, raw = objectOf(wrapped), wrapped; o.has("role") {
			r.byRole(decode[item](raw), nil, raw)
			return
		}
	}
	steps := r.itemSteps(o, raw)
	if i, asked := r.calls[string(o.word("approval_request_id"))]; asked && o.word("type") == "mcp_call" && len(steps) < 2 {
		r.steps[i].established = true
	}
	if strings.HasSuffix(o.word("role", "type").lower(), "_call") {
		establish(steps)
	}
	r.add(steps...)
}

func (r *reader) itemSteps(o object, raw jsontext.Value) []step {
	m, kind := decode[item](raw), o.word("role", "type").lower()
	m.CallID = cmp.Or(m.CallID, o.word("callId"))
	// The Agents SDK for JavaScript has one kind for all that the vendor runs.
	if vendor := objectOf(o["providerData"]); kind == "hosted_tool_call" && strings.HasPrefix(string(vendor.word("type")), "mcp_") {
		o, kind, m.Error = vendor, vendor.word("type").lower(), vendor["error"]
		m.ID, m.Name, m.Arguments = cmp.Or(o.word("id"), m.ID), cmp.Or(o.word("name"), m.Name), first(o["arguments"], m.Arguments)
	}
	switch {
	case kind == "reasoning":
		return []step{said(conversation.Turn, flatten(m.Summary, m.Content))}
	case kind == "item_reference":
		return []step{said(conversation.Missing, nil)}
	case kind == "compaction":
		return []step{said(conversation.Missing, nil), said(conversation.Summary, nil)}
	case kind == "mcp_list_tools":
		descriptions := said(conversation.Context, raw)
		descriptions.Trust = schema.TrustExternalData
		return []step{descriptions}
	case kind == "mcp_approval_request":
		r.approvals[m.ID] = m.ID
		return []step{m.call()}
	case kind == "mcp_approval_response":
		if id := o.word("approval_request_id"); o.word("approve") == "false" {
			delete(r.approvals, id)
			return []step{ended(id, "", conversation.RefusedByPerson, o.first("reason"))}
		}
		return nil
	case strings.HasSuffix(kind, "_call"):
		return r.callItem(m, o, kind)
	case strings.HasSuffix(kind, "_call_output"), strings.HasSuffix(kind, "_call_result"):
		if kind == "local_shell_call_output" {
			m.CallID = cmp.Or(m.CallID, m.ID)
		}
		return []step{itemResult(m)}
	}
	return []step{r.foreign(kind, raw)}
}

// callItem returns a call. One without a call_id was run by the vendor, and the
// model saw its result even if the item does not show it.
func (r *reader) callItem(m item, o object, kind string) []step {
	call := m.call()
	call.Tool = cmp.Or(call.Tool, strings.TrimSuffix(kind, "_call"))
	for _, name := range []string{"operation", "actions", "queries", "code", "revised_prompt"} {
		if call.Content == nil && o.has(name) {
			call.Content, _ = json.Marshal(object{name: o[name]}) // the member is valid
		}
	}
	m.Output = first(m.Output, o.first("outputs", "result"))
	cutOff := m.Status == "incomplete" && first(m.Output, m.Results, m.Error) == nil
	if m.CallID != "" || kind == "function_call" || kind == "custom_tool_call" || cutOff {
		return []step{call}
	}
	result := itemResult(m)
	result.CallID, result.Tool = call.CallID, call.Tool
	if request := o.word("approval_request_id"); request != "" && r.approvals[request] != "" {
		delete(r.approvals, request)
		result.CallID = string(request)
		return []step{result}
	}
	return []step{call, result}
}

func itemResult(m item) step {
	result := m.result()
	if result.Outcome != conversation.Succeeded {
		return result
	}
	if slices.Contains([]word{"in_progress", "incomplete", "searching", "interpreting", "generating", "calling"}, m.Status) {
		result.Outcome = conversation.Started
	}
	for _, raw := range blocks(m.Output) {
		output := objectOf(raw)
		shell := objectOf(output["outcome"])
		if exit := shell.word("exit_code", "exitCode"); exit != "" && exit != "0" || shell.word("type") == "timeout" {
			result.Outcome = conversation.Failed
		}
		if words, _ := text(output["stderr"]); words == "Tool execution was not approved." ||
			objectOf(output["providerData"]).word("approvalStatus") == "rejected" {
			result.Outcome = conversation.RefusedByPerson
			break
		}
	}
	return result
}
