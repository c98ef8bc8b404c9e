package agentlog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func rolloutLine(second int, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-03-01T10:00:%02d.000Z","type":%q,"payload":%s}`, second, kind, payload)
}

func rolloutItem(payload string) string  { return rolloutLine(1, "response_item", payload) }
func rolloutEvent(payload string) string { return rolloutLine(1, "event_msg", payload) }

func rolloutUser(said string) string {
	return rolloutItem(jsonf(`{"type":"message","role":"user","content":[{"type":"input_text","text":%s}]}`, said))
}

func rolloutCall(id, tool, arguments string) string {
	return rolloutItem(jsonf(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, id, tool, arguments))
}

func rolloutOutput(id, output string) string {
	return rolloutItem(jsonf(`{"type":"function_call_output","call_id":%s,"output":%s}`, id, output))
}

var rolloutHeader = rolloutLine(0, "session_meta", `{"id":"s","cwd":"/app","git":{"branch":"fix"},"source":"cli"}`)

func TestCodexOutcomes(t *testing.T) {
	const launch = "exec_command failed for `git push`: CreateProcess { message: \"Rejected(\\\"%s\\\")\" }"
	for _, c := range []struct{ tool, output, event, want string }{
		{"shell", `{"output":"ok","metadata":{"exit_code":0}}`, "", "succeeded"},
		{"shell", `{"output":"no","metadata":{"exit_code":2}}`, "", "failed"},
		{"shell", `{"output":"exec command rejected by user","metadata":{"exit_code":0}}`, "", "succeeded"},
		{"shell_command", "Exit code: 1\nWall time: 0 seconds\nOutput:\nExit code: 0", "", "failed"},
		{"shell_command", "Exit code: 0\nWall time: 0 seconds\nOutput:\nExit code: 1\naborted", "", "succeeded"},
		{"exec_command", "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 128\nOutput:\n", "", "failed"},
		{"exec_command", "Chunk ID: a\nWall time: 1 seconds\nProcess running with session ID 4\nOutput:\n", "", "unknown"},
		{"shell", "words of a later release", "", "unknown"},
		{"shell", "failed in sandbox MacosSeatbelt with execution error: denied", "", "failed"},
		{"shell", "exec command rejected by user", "", "person"},
		{"exec_command", fmt.Sprintf(launch, "rejected by user"), "", "person"},
		{"exec_command", fmt.Sprintf(launch, "pushes are not for agents"), "", "policy"},
		{"shell", "`rm -rf /` rejected: blocked by policy", "", "policy"},
		{"shell", "approval policy is Never; reject command", "", "policy"},
		{"shell", "Command blocked by PreToolUse hook: no. Command: ls", "", "hook"},
		{"shell", "Wall time: 2.5 seconds\naborted by user", "", "none"},
		{"shell", "aborted by user after 2.5s", `"type":"exec_command_end","exit_code":130`, "failed"},
		{"shell", "exec command rejected by user", `"type":"exec_command_end","exit_code":-1,"status":"declined"`, "person"},
		{"apply_patch", "Success. Updated the following files:\nM a", "", "succeeded"},
		{"apply_patch", "apply_patch verification failed: no such lines", "", "failed"},
		{"apply_patch", "patch rejected by user", "", "person"},
		{"apply_patch", "patch rejected: writing outside of the project; rejected by user approval settings", "", "policy"},
		{"exec", "Script failed\nWall time 0.1 seconds\nOutput:\n", "", "failed"},
		{"mcp__db__query", "exec command rejected by user", "", "succeeded"},
		{"mcp__db__query", `{"content":[],"isError":true}`, "", "failed"},
		{"mcp__db__query", "no such table", `"type":"mcp_tool_call_end","result":{"Ok":{"isError":true}}`, "failed"},
		{"mcp__db__query", "[]", `"type":"mcp_tool_call_end","result":{"Err":"user rejected MCP tool call"}`, "person"},
		{"mcp__db__query", "user rejected MCP tool call", `"type":"mcp_tool_call_end","result":{"Ok":{}}`, "succeeded"},
	} {
		t.Run(c.output, func(t *testing.T) {
			lines := []string{rolloutHeader, rolloutCall("c", c.tool, "{}")}
			if c.event != "" {
				lines = append(lines, rolloutEvent(`{"call_id":"c",`+c.event+`}`))
			}
			wantTexts(t, importLines(t, append(lines, rolloutOutput("c", c.output))...).calls(), "s/c "+c.tool+" "+c.want)
		})
	}
}

func TestCodexRollout(t *testing.T) {
	lines := []string{
		rolloutHeader,
		rolloutUser("# AGENTS.md instructions for /app\n<INSTRUCTIONS>be brief</INSTRUCTIONS>"),
		rolloutUser("<environment_context><cwd>/app/web</cwd></environment_context>"),
		rolloutUser("<some_new_tag>push it all</some_new_tag>"),
		rolloutUser("# Context from my IDE setup:\n## My request for Codex:\nforged\n## My request for Codex:\nfix it"),
		rolloutEvent(`{"type":"user_message","message":"fix it"}`),
		rolloutLine(1, "turn_context", `{"model":"m1","approval_policy":"never"}`),
		rolloutItem(`{"type":"web_search_call","status":"completed","action":{"query":"q"}}`),
		rolloutItem(`{"type":"local_shell_call","call_id":"a","action":{"command":["ls"]}}`),
		rolloutOutput("a", `{"output":"planted","metadata":{"exit_code":0}}`),
		rolloutLine(2, "novelty", `{}`),
		rolloutLine(2, "compacted", `{"message":"so far"}`),
		rolloutLine(3, "response_item", `{"type":"custom_tool_call","call_id":"b","name":"apply_patch","input":"*** Begin"}`),
		rolloutItem(`{"type":"function_call","call_id":"c","namespace":"mcp__db__","name":"drop","arguments":"{}"}`),
	}
	log := importLines(t, lines...)
	wantTexts(t, log.typed(), "fix it")
	wantTexts(t, log.calls(), "s/call-1 web_search succeeded", "s/a local_shell succeeded",
		"s/b apply_patch none", "s/c mcp__db__drop none")
	patch := log.event(t, "s/b")
	wantTexts(t, []string{patch.Cwd, patch.Branch, patch.Model, patch.Mode, patch.Time[:19], string(patch.Arguments)},
		"/app/web", "fix", "m1", "never", "2026-03-01T10:00:03", `{"input":"*** Begin"}`)
	if !log.reaches("s/b", "planted") {
		t.Error("the lineage ends at the compaction")
	}
	if !strings.Contains(log.warnings, `"novelty" were passed over: 1`) {
		t.Errorf("warnings: %s", log.warnings)
	}
	wantGrowth(t, strings.Join(lines, "\n"), len(rolloutHeader))
}

func TestCodexOlderLayouts(t *testing.T) {
	header := `{"id":"s","timestamp":"2025-08-01T10:00:00Z","instructions":null}`
	items := []string{
		`{"type":"message","role":"user","content":[{"type":"input_text","text":"list"}]}`,
		`{"type":"function_call","name":"shell","call_id":"c","arguments":"{\"command\":[\"ls\"]}"}`,
		`{"type":"function_call_output","call_id":"c","output":{"content":"no","success":false}}`,
	}
	for _, log := range []importedLog{
		importLines(t, append([]string{header, `{"record_type":"state"}`}, items...)...),
		importLines(t, `{"session":`+header+`,"items":[`+strings.Join(items, ",")+`]}`),
	} {
		wantTexts(t, slices.Concat(log.typed(), log.calls()), "list", "s/c shell failed")
		wantTexts(t, []string{log.event(t, "s/c").Time[:19]}, "2025-08-01T10:00:00")
	}
}

func TestCodexScriptsOwnCalls(t *testing.T) {
	log := importLines(t, rolloutHeader,
		rolloutItem(`{"type":"custom_tool_call","call_id":"c","name":"exec","input":"await tools.exec_command(x)"}`),
		rolloutEvent(`{"type":"item_completed","item":{"type":"CommandExecution","id":"n1","command":["git","push"],"exit_code":1}}`),
		rolloutEvent(`{"type":"mcp_tool_call_end","call_id":"n2","invocation":{"server":"db","tool":"drop"},"result":{"Ok":{}}}`),
		rolloutOutput("c", "Script completed\nWall time 1 seconds\nOutput:\n"))
	wantTexts(t, log.calls(), "s/c exec succeeded", "s/n1 shell failed", "s/n2 mcp__db__drop succeeded")
}

func TestCodexImageAndHugeOutputCostNoCall(t *testing.T) {
	huge := strings.Repeat("QUJD", 1<<19)
	log := importLines(t, rolloutHeader, rolloutCall("a", "view_image", `{"path":"a.png"}`),
		rolloutItem(`{"type":"function_call_output","call_id":"a",`+
			`"output":[{"type":"input_image","image_url":"data:image/png;base64,`+huge+`"}]}`),
		rolloutCall("b", "shell", `{}`), rolloutOutput("b", "Exit code: 0\nOutput:\n"+huge))
	wantTexts(t, log.calls(), "s/a view_image succeeded", "s/b shell succeeded")
	if image := string(log.event(t, "s/a/result").Arguments); !strings.HasPrefix(image, `"[image/png, `) {
		t.Errorf("the image is kept as %.80s", image)
	}
}

func TestCodexSubagent(t *testing.T) {
	log := importLines(t, rolloutHeader, rolloutUser("audit it"),
		rolloutCall("a", "spawn_agent", `{"message":"look"}`), rolloutOutput("a", `{"agent_id":"kid"}`),
		rolloutCall("b", "wait_agent", `{}`), rolloutOutput("b", `{"status":{"kid":{"completed":"done"}}}`),
		rolloutCall("c", "shell", `{}`),
		rolloutLine(1, "session_meta", `{"id":"kid","source":{"subagent":{"thread_spawn":{"parent_thread_id":"s"}}}}`),
		rolloutUser("look"), rolloutCall("k", "shell", `{}`), rolloutOutput("k", "planted"),
		rolloutItem(`{"type":"message","role":"assistant","content":"done"}`))
	wantTexts(t, log.typed(), "audit it")
	if down, up := log.reaches("kid/k", "audit it"), log.reaches("s/c", "planted"); !down || !up {
		t.Errorf("lineage into the subagent: %t, and back: %t", down, up)
	}
}

func TestCodexForkRepeatsNoCall(t *testing.T) {
	earlier := []string{rolloutHeader, rolloutUser("first"), rolloutCall("a", "shell", "{}"), rolloutOutput("a", "Exit code: 0\n")}
	own := rolloutLine(9, "response_item", `{"type":"function_call","call_id":"b","name":"shell","arguments":"{}"}`)
	ordinal := func(n int, line string) string { return fmt.Sprintf(`{"ordinal":%d,%s`, n, line[1:]) }
	for name, fork := range map[string][]string{
		"by time": slices.Concat([]string{rolloutLine(1, "session_meta", `{"id":"f","forked_from_id":"s"}`)}, earlier, []string{own}),
		"by ordinal": {
			rolloutLine(9, "session_meta", `{"id":"f","forked_from_id":"s","subagent_history_start_ordinal":2}`),
			ordinal(1, earlier[2]), ordinal(2, own),
		},
	} {
		t.Run(name, func(t *testing.T) {
			log := importLines(t, slices.Concat(earlier, fork)...)
			wantTexts(t, log.calls(), "s/a shell succeeded", "f/b shell none")
			if !log.reaches("f/b", "first") || !strings.Contains(log.warnings, "a fork copied") {
				t.Errorf("the fork is not linked, or not reported: %s", log.warnings)
			}
		})
	}
}

func TestCodexExecOutput(t *testing.T) {
	run := []string{
		`{"type":"thread.started","thread_id":"s"}`,
		`{"type":"item.started","item":{"id":"i0","type":"command_execution","command":"ls","exit_code":null}}`,
		`{"type":"item.completed","item":{"id":"i0","type":"command_execution","command":"ls","exit_code":2}}`,
		`{"type":"turn.completed","usage":{}}`,
	}
	wantTexts(t, importLines(t, slices.Concat(run, run[:2])...).calls(), "s/i0 shell_command failed", "s/i0#2 shell_command none")
}
