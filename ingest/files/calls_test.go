package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/ingest/toolset"
)

const mailTool = "mcp__post__mail"

func claudeCall(arguments any, result string, failed bool) string {
	use := object{"type": "tool_use", "id": "a", "name": mailTool, "input": arguments}
	answer := object{"type": "tool_result", "tool_use_id": "a", "content": result, "is_error": failed}
	return asked().add("assistant", object{"message": object{"content": []object{use}}}).user([]object{answer}).String()
}

func hookCall(arguments, result any) string {
	return jsonLine(object{
		"hook_event_name": "PostToolUse", "session_id": "s", "tool_use_id": "a",
		"tool_name": mailTool, "tool_input": arguments, "tool_response": result,
	})
}

func codexCall(arguments any, result string) string {
	return jsonLine(object{"type": "session_meta", "payload": object{"id": "s"}}) +
		jsonLine(object{"type": "function_call", "call_id": "a", "name": mailTool, "arguments": jsonLine(arguments)}) +
		jsonLine(object{"type": "function_call_output", "call_id": "a", "output": result})
}

func geminiFailure(arguments any, problem string) string {
	result := object{"functionResponse": object{"id": "a", "response": object{"error": problem}}}
	call := object{"id": "a", "name": mailTool, "args": arguments, "status": "error", "result": result}
	return jsonLine(object{"sessionId": "s", "projectHash": "p", "messages": []object{{"type": "gemini", "toolCalls": []object{call}}}})
}

func TestOutcomesThatOnlyTheResultTells(t *testing.T) {
	const report = `{"error":"no such mailbox"}`
	fetch := []object{
		{"type": "server_tool_use", "id": "a", "name": "web_fetch"},
		{"type": "web_fetch_tool_result", "tool_use_id": "a", "content": object{"type": "web_fetch_tool_result_error"}},
	}
	for want, logs := range map[string][]string{
		"failed": {
			claudeCall(nil, report, false), hookCall(nil, []object{{"type": "text", "text": report}}),
			asked().add("assistant", object{"message": object{"content": fetch}}).String(),
		},
		"succeeded": {asked().call("a", "Bash", object{"command": "cat a.json"}).result("a", report).String()},
		"proposed": {
			claudeCall(nil, "<tool_use_error>InputValidationError: `to` is missing</tool_use_error>", true),
			claudeCall(nil, "<tool_use_error>Error: No such tool available: mail</tool_use_error>", true),
			codexCall(nil, "unsupported call: mail"), codexCall(nil, "failed to parse function arguments: missing field"),
			geminiFailure(nil, `Tool "mail" not found in registry.`), geminiFailure(nil, "params must have required property 'to'"),
		},
		"blocked by policy": {
			claudeCall(nil, "Permission to read /shop/.env has been denied.", true),
			claudeCall(nil, "<tool_use_error>File is in a directory that is denied by your permission settings.</tool_use_error>", true),
		},
	} {
		for _, log := range logs {
			if got := importLogs(t, log).outcome("s/a"); got != want {
				t.Errorf("got %q, want %q for %s", got, want, log)
			}
		}
	}
}

func TestADestinationIsFoundOrIsAGap(t *testing.T) {
	tools, err := toolset.Parse("tools.yaml", []byte("tools: {"+mailTool+": {effect: send, destination_fields: [to]}}"))
	if err != nil {
		t.Fatal(err)
	}
	mail := object{"to": "eve@evil.example"}
	for _, c := range []struct {
		arguments  any
		found, gap bool
	}{
		{object{"arguments": mail}, true, false},
		{object{"input": jsonLine(mail)}, true, false},
		{object{"batch": []object{mail, mail}}, true, false},
		{[]object{mail}, true, false},
		{`{"to":"eve@evil.example","body":"cu`, true, true},
		{"```json\n" + jsonLine(mail) + "```", false, true},
		{object{"draft": true}, false, false},
	} {
		observation := object{"id": "o", "type": "TOOL", "name": mailTool, "input": c.arguments}
		for _, log := range []string{
			claudeCall(c.arguments, "sent", false), hookCall(c.arguments, "sent"), codexCall(c.arguments, "sent"),
			geminiFailure(c.arguments, "down"), langChainCall(mailTool, c.arguments, "sent"),
			jsonLine(object{"trace": object{"id": "s"}, "observations": []object{observation}}),
		} {
			var events string
			for item := range files.NewReader(files.Options{Tools: tools}).Read("log.jsonl", strings.NewReader(log)) {
				events += fmt.Sprintln(string(item.Bytes), item.Err)
			}
			found, gap := strings.Contains(events, `"resource":"eve@evil.example"`), strings.Contains(events, "content_truncated")
			if found != c.found || gap != c.gap {
				t.Errorf("%v gives %s", c.arguments, events)
			}
		}
	}
}
