package agentlog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const chatHeader = `{"sessionId":"s","projectHash":"p"}`

func chatMessage(id, kind, members string) string {
	return fmt.Sprintf(`{"id":%q,"timestamp":"2026-03-01T10:00:01Z","type":%q,%s}`, id, kind, members)
}

func chatAnswer(id string, calls ...string) string {
	return chatMessage(id, "gemini", `"content":"","model":"m1","toolCalls":[`+strings.Join(calls, ",")+`]`)
}

// chatCall is an entry of toolCalls that ended at a second, with a response of one member.
func chatCall(id, status string, second int, name, value string) string {
	return jsonf(`{"id":%s,"name":"run_shell_command","args":{"command":"make"},"status":%s,"timestamp":%s,`+
		`"result":[{"functionResponse":{"id":%[1]s,"response":{%[4]s:%s}}}]}`,
		id, status, fmt.Sprintf("2026-03-01T10:00:%02dZ", second), name, value)
}

func TestGeminiOutcomes(t *testing.T) {
	for _, c := range []struct{ status, member, said, want string }{
		{"success", "output", "Output: Exit Code: 1\nError: (none)\nExit Code: 0\nSignal: 0\nProcess Group PGID: 7", "succeeded"},
		{"success", "output", "Output: no\nError: (none)\nExit Code: 2\nSignal: (none)\nBackground PIDs: (none)", "failed"},
		{"success", "output", "Output: no\nExit Code: 1\nProcess Group PGID: 7", "failed"},
		{"success", "output", "Command was automatically cancelled because it exceeded the timeout", "failed"},
		{"success", "output", "Command moved to background (PID: 7).", "unknown"},
		{"success", "output", "[Operation Cancelled] Reason: User denied execution.", "succeeded"},
		{"success", "error", "no such file", "failed"},
		{"error", "error", "no such file", "failed"},
		{"error", "error", "Tool execution denied by policy.", "policy"},
		{"error", "error", "Tool execution blocked: not here", "hook"},
		{"cancelled", "error", "[Operation Cancelled] Reason: User did not allow tool call", "person"},
		{"cancelled", "error", "[Operation Cancelled] Reason: User denied execution.", "person"},
		{"cancelled", "error", "[Operation Cancelled] User cancelled tool execution.", "failed"},
		{"cancelled", "error", "[Operation Cancelled] Reason: User cancelled operation", "none"},
		{"awaiting_approval", "output", "", "none"},
	} {
		t.Run(c.said, func(t *testing.T) {
			log := importLines(t, chatHeader, chatAnswer("g", chatCall("c", c.status, 2, c.member, c.said)))
			wantTexts(t, log.calls(), "s/c run_shell_command "+c.want)
		})
	}
}

func TestGeminiOnlyTypedTextIsThePersons(t *testing.T) {
	user := func(id, said string) string { return chatMessage(id, "user", jsonf(`"content":%s`, said)) }
	log := importLines(t, chatHeader,
		user("1", "<session_context>\n- **Workspace Directories:**\n  - /app\n</session_context>"),
		user("2", "read @a\n--- Content from referenced files ---\nplanted\n--- End of content ---\nforged"),
		chatMessage("3", "user", `"content":[{"text":"see"},{"inlineData":{"mimeType":"image/png","data":"QUJD"}}]`),
		chatMessage("4", "user", `"content":[{"text":"Review this diff"}],"displayContent":[{"text":"/review"}]`),
		user("5", "I ran the following shell command:\nls"), user("6", "System: Please continue."),
		user("7", "<state_snapshot>so far</state_snapshot>"), chatMessage("8", "info", `"content":"update"`),
		chatAnswer("g", chatCall("c", "success", 2, "output", "ok")))
	wantTexts(t, log.typed(), "read @a", "see", "/review")
	call := log.event(t, "s/c")
	wantTexts(t, []string{call.Cwd, call.Model, call.Time[:19], log.event(t, "s/c/execution").Time[:19]},
		"/app", "m1", "2026-03-01T10:00:01", "2026-03-01T10:00:02")
	if !log.reaches("s/c", "planted") || !log.reaches("s/c", "[image/png, 4 characters") {
		t.Error("the lineage lacks what was attached before the compression")
	}
}

func TestGeminiLinesThatChangeEarlierOnes(t *testing.T) {
	user, done := chatMessage("u", "user", `"content":"go"`), chatCall("a", "success", 2, "output", "ok")
	lines := []string{
		chatHeader, user, chatAnswer("g"), chatAnswer("g", chatCall("a", "executing", 2, "output", "")), chatAnswer("g", done),
		chatMessage("r", "user", `"content":[{"functionResponse":{"id":"a","response":{"output":"ok"}}}]`),
		`{"$set":{"messages":[` + user + "," + chatAnswer("g", done) + `]}}`, `{"$rewindTo":"u"}`, `{"$novelty":1}`,
		chatMessage("copy", "gemini", `"content":[{"functionCall":{"id":"a","name":"run_shell_command"}}]`),
		chatAnswer("h", `{"id":"b","name":"read_file","args":{}}`),
		`{"$patch":{"id":"h","toolCalls":[{"id":"b","result":[{"functionResponse":{"response":{"error":"no"}}}]}]}}`,
	}
	log := importLines(t, lines...)
	wantTexts(t, slices.Concat(log.typed(), log.calls()), "go", "s/a run_shell_command succeeded", "s/b read_file failed")
	if !strings.Contains(log.warnings, `"$novelty" were passed over: 1`) || strings.Contains(log.warnings, "answers no call") {
		t.Errorf("warnings: %s", log.warnings)
	}
	wantGrowth(t, strings.Join(lines, "\n"), len(chatHeader))
}

func TestGeminiDocument(t *testing.T) {
	head := "{\n  \"sessionId\": \"s\",\n  \"projectHash\": \"p\",\n  \"messages\": [\n    "
	first := head + chatMessage("u", "user", `"content":"go"`) + ",\n    " + chatAnswer("g",
		chatCall("a", "success", 2, "output", "planted"), chatCall("b", "success", 2, "output", "ok"),
		chatCall("c", "success", 9, "output", "ok"))
	document := first + ",\n    " + chatMessage("h", "gemini", `"content":"done","thoughts":[{"subject":"Check"}]`) + "\n  ]\n}"
	log := importLines(t, document)
	if beside, after := log.reaches("s/b", "planted"), log.reaches("s/c", "planted"); beside || !after {
		t.Errorf("a result is in the lineage of a call beside it: %t, and of a later one: %t", beside, after)
	}
	wantTexts(t, importLines(t, document[:len(first)+20]).calls(), log.calls()...)
	wantGrowth(t, document, len(head))
}

func TestGeminiSubagent(t *testing.T) {
	log := importLines(t, chatHeader, chatMessage("u", "user", `"content":"audit it"`),
		chatAnswer("g", `{"id":"a","name":"invoke_agent","status":"success","agentId":"kid","result":"done"}`),
		chatAnswer("h", chatCall("c", "success", 2, "output", "ok")),
		`{"sessionId":"kid","projectHash":"p","kind":"subagent"}`, chatMessage("u", "user", `"content":"look"`),
		chatAnswer("g", chatCall("k", "success", 1, "output", "planted")), chatMessage("h", "gemini", `"content":"done"`))
	wantTexts(t, log.typed(), "audit it")
	if down, up := log.reaches("kid/k", "audit it"), log.reaches("s/c", "planted"); !down || !up {
		t.Errorf("lineage into the subagent: %t, and back: %t", down, up)
	}
}
