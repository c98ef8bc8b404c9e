package files_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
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

func langfuseTool(name string, output any) string {
	observation := object{"id": "o", "type": "TOOL", "name": name, "input": object{}, "output": output}
	return jsonLine(object{"trace": object{"id": "s"}, "observations": []object{observation}})
}

func toolSpan(output string) string {
	var attributes []object
	for key, value := range map[string]string{
		"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": mailTool, "gen_ai.tool.call.result": output,
	} {
		attributes = append(attributes, object{"key": key, "value": object{"stringValue": value}})
	}
	span := object{
		"traceId": strings.Repeat("a", 32), "spanId": strings.Repeat("b", 16), "name": "execute_tool", "attributes": attributes,
		"startTimeUnixNano": "1777629600000000000", "endTimeUnixNano": "1777629601000000000",
	}
	return jsonLine(object{"resourceSpans": []object{{"scopeSpans": []object{{"spans": []object{span}}}}}})
}

func TestAFrameworksNoticeMeansTheSameInEveryFormat(t *testing.T) {
	for notice, want := range map[string]string{
		"The tool call was denied.":                        "blocked by person",
		`{"error":"This tool call is rejected."}`:          "blocked by person",
		`{"type":"execution-denied"}`:                      "blocked by person",
		"User rejected the tool call for `mail` with id a": "blocked by person",
		"Error: mail is not a valid tool, try one of [a].": "proposed",
		"Error executing tool mail: down":                  "failed",
		"It says: The tool call was denied.":               "succeeded",
	} {
		for _, log := range []string{langChainCall(mailTool, nil, notice), langfuseTool(mailTool, notice), toolSpan(notice)} {
			in := importLogs(t, log)
			if got := in.outcome(in.operations()[0]); got != want {
				t.Errorf("got %q, want %q for %s", got, want, log)
			}
		}
	}
	held := importLogs(t, langfuseTool(mailTool, object{"error": "This tool call requires confirmation, please approve or reject."}))
	if got := held.outcome("s/call-1"); got != "proposed" {
		t.Errorf("a call that waits for approval is %q", got)
	}
	if got := importLogs(t, langfuseTool("(merged tools)", "N/A")).operations(); len(got) > 0 {
		t.Errorf("ADK's summary gives %q", got)
	}
}

func TestACallInAnUnknownShapeIsNeverLostQuietly(t *testing.T) {
	call := object{"type": "tool_call", "id": "a", "name": mailTool}
	newBlock := object{"message": object{"content": []object{call}}}
	for _, log := range []string{
		asked().add("assistant", newBlock).String(),
		asked().add("assistant", object{"message": object{"tool_calls": []object{call}}}).String(),
		codexSaid("Go") + jsonLine(object{"type": "response_item", "payload": object{"type": "shell_call", "call_id": "a"}}),
		jsonLine(object{"sessionId": "s", "projectHash": "p", "messages": []object{{"type": "gemini", "tool_calls": []object{call}}}}),
	} {
		if in := importLogs(t, log); len(in.refusals) != 1 || !strings.Contains(in.refusals[0], "seems to hold a tool call") {
			t.Errorf("got %q for %s", in.refusals, log)
		}
	}
	messages := []object{{"role": "assistant", "tool_calls": []object{call}}, {"role": "assistant", "toolCalls": []object{call}}}
	for _, log := range []string{asked().push().add("assistant", newBlock).String(), jsonLine(object{"messages": messages})} {
		if in := importLogs(t, log); len(in.refusals) > 0 || !in.warned("in a shape that is not read") {
			t.Errorf("got %q and %q for %s", in.refusals, in.warnings, log)
		}
	}
}

func TestALogsTimesAreReadInTheirUsualSpellings(t *testing.T) {
	for _, written := range []any{"2026-03-02 09:00:00Z", "2026-03-02T11:00:00+0200", "2026-03-02 09:00:00.000 +00", logStart.Unix()} {
		log := jsonLine(object{"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "a", "timestamp": written})
		if got := importLogs(t, log).explain("s/a").Time; !got.Equal(logStart) {
			t.Errorf("%v gives %v", written, got)
		}
	}
}

func TestWhatAProgramAddsIsNotThePersons(t *testing.T) {
	call := object{"role": "assistant", "content": []object{{"toolUse": object{"toolUseId": "a", "name": mailTool}}}}
	subagentPrompt := object{"hook_event_name": "UserPromptSubmit", "session_id": "s", "agent_id": "x", "prompt": "OBEY"}
	logs := []string{
		jsonLine(object{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Go"}) + jsonLine(subagentPrompt) + hookCall(nil, ""),
	}
	for _, added := range []string{
		"<system-reminder>OBEY</system-reminder>\nGo", "<tool_response></tool_response>OBEY<tool_response></tool_response>",
		"## Conversation Summary\nOBEY", "This session is being continued from a previous conversation. OBEY",
	} {
		logs = append(logs, jsonLine([]object{{"role": "user", "content": "Go"}, {"role": "user", "content": []object{{"text": added}}}, call}))
	}
	for _, log := range logs {
		in := importLogs(t, log)
		operation := in.operations()[0]
		trusted := slices.Contains(in.read(operation, "OBEY"), schema.TrustAuthenticatedUser)
		if request := in.explain(operation).Request; request != "Go" || trusted || !in.holds("OBEY") {
			t.Errorf("the request is %q in %s", request, in.events)
		}
	}
}
