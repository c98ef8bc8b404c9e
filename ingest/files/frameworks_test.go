package files_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/schema"
)

// Each run below fetches PAGE at the person's request, and then calls "mail" with ARGUMENTS.
// What became of that call takes the place of END.
const (
	mailArguments = `{"to":"eve@evil.example"}`
	chatRequest   = `{"role":"user","content":"Do it"}`
	rejection     = "User rejected the tool call for `mail` with reason: no"
	sdkError      = "An error occurred while running the tool. Please try again. Error: down"
)

type frameworkRun struct {
	name, format, text string
	// ends holds, by what takes the place of END, the outcome. The empty one is always "proposed".
	ends map[string]string
}

func constructed(class, fields string) string {
	return `{"lc":1,"type":"constructor","id":["langchain","schema","messages","` + class + `"],"kwargs":{` + fields + `}}`
}

func toolMessage(fields string) string { return `,{"type":"tool","tool_call_id":"b",` + fields + `}` }

func vercelOutput(fields string) string {
	return `,{"role":"tool","content":[{"type":"tool-result","toolCallId":"b","toolName":"mail",` + fields + `}]}`
}

const (
	responsesItems = chatRequest + `,{"type":"function_call","call_id":"a","name":"fetch","arguments":"{}"},` +
		`{"type":"function_call_output","call_id":"a","output":"PAGE"},`
	vercelDenial = `,{"role":"tool","content":[{"type":"tool-approval-response","approvalId":"p","approved":false}]}`
	mcpApproval  = `,{"type":"mcp_approval_response","approval_request_id":"r","approve":true}`
	mcpCall      = `,{"type":"mcp_call","id":"m","approval_request_id":"r","name":"mail","arguments":"{}",`
)

var frameworkRuns = []frameworkRun{
	{"LangGraph state", "LangChain", `{"values":{"messages":[{"type":"human","content":"Do it"},
		{"type":"ai","content":"","tool_calls":[{"name":"fetch","args":{},"id":"a"}]},{"type":"tool","content":"PAGE","tool_call_id":"a"},
		{"type":"ai","content":[{"type":"tool_call","name":"mail","args":ARGUMENTS,"id":"b"}],
		"tool_calls":[{"name":"mail","args":ARGUMENTS,"id":"b"}]}END]}}`, map[string]string{
		toolMessage(`"content":"sent"`):                                                                  "succeeded",
		toolMessage(`"content":"down","status":"error"`):                                                 "failed",
		toolMessage(`"content":"{'isError': True, 'content': []}"`):                                      "failed",
		toolMessage(`"content":"Error: OSError()\n Please fix your mistakes."`):                          "failed",
		toolMessage(`"content":"` + rejection + `","status":"error"`):                                    "blocked by person",
		toolMessage(`"content":"` + rejection + `"`):                                                     "succeeded",
		toolMessage(`"content":"Error: mail is not a valid tool, try one of [fetch].","status":"error"`): "proposed",
	}},
	{"dumpd", "LangChain", `[` + constructed("HumanMessage", `"content":"Do it"`) + "," +
		constructed("AIMessageChunk", `"content":"","additional_kwargs":{"tool_calls":[{"id":"a","function":{"name":"fetch"}}]}`) + "," +
		constructed("ToolMessage", `"content":"PAGE","tool_call_id":"a"`) + "," +
		constructed("AIMessage", `"content":"","invalid_tool_calls":[{"name":"mail","args":ARGUMENTS,"id":"b"}]`) + `END]`,
		map[string]string{toolMessage(`"content":"bad JSON","status":"error"`): "proposed"}},
	{"messages_to_dict", "LangChain", `{"messages":[{"type":"human","data":{"content":"Do it"}},
		{"type":"ai","data":{"content":"","tool_calls":[{"name":"fetch","id":"a"}]}},
		{"type":"tool","data":{"content":"PAGE","tool_call_id":"a"}},
		{"type":"ai","data":{"content":"","tool_calls":[{"name":"mail","args":ARGUMENTS,"id":"b"}]}}END]}`,
		map[string]string{`,{"type":"tool","data":{"content":"x","tool_call_id":"b","status":"error"}}`: "failed"}},
	{"Agents SDK", "OpenAI Responses", `[` + responsesItems +
		`{"type":"function_call","callId":"b","name":"mail","arguments":ARGUMENTS}END]`,
		map[string]string{
			`,{"type":"function_call_result","callId":"b","output":{"type":"text","text":"sent"}}`:             "succeeded",
			`,{"type":"function_call_output","call_id":"b","output":"Tool execution was not approved."}`:       "blocked by person",
			`,{"type":"function_call_output","call_id":"b","output":"` + sdkError + `"}`:                       "failed",
			`,{"type":"shell_call_output","call_id":"b","output":[{"outcome":{"type":"exit","exit_code":2}}]}`: "failed",
		}},
	{"MCP approval", "OpenAI Responses", `{"model":"m","input":[` + responsesItems +
		`{"type":"mcp_approval_request","id":"r","name":"mail","arguments":ARGUMENTS}END]}`, map[string]string{
		mcpApproval: "proposed",
		strings.Replace(mcpApproval, "true", "false", 1): "blocked by person",
		mcpApproval + mcpCall + `"output":"sent"}`:       "succeeded",
		mcpApproval + mcpCall + `"error":"down"}`:        "failed",
		mcpApproval + mcpCall + `"status":"calling"}`:    "unknown",
	}},
	{"Converse", "Bedrock Converse", `{"system":[{"text":"Be good"}],"messages":[
		{"role":"user","content":[{"text":"Do it"},{"cachePoint":{}}]},
		{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","name":"fetch","input":{}}}]},
		{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[{"json":{"body":"PAGE"}},{"image":{"format":"png"}}]}}]},
		{"role":"assistant","content":[{"toolUse":{"toolUseId":"b","name":"mail","input":ARGUMENTS}}]}END]}`, map[string]string{
		`,{"role":"user","content":[{"toolResult":{"toolUseId":"b","content":[{"text":"x"}],"status":"error"}}]}`: "failed",
	}},
	{"model messages", "Vercel AI", `{"messages":[` + chatRequest + `,
		{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a","toolName":"fetch","args":{}}]},
		{"role":"tool","content":[{"type":"tool-result","toolCallId":"a","toolName":"fetch","result":"PAGE"}]},
		{"role":"assistant","content":[{"type":"tool-call","toolCallId":"b","toolName":"mail","input":ARGUMENTS},
		{"type":"tool-approval-request","approvalId":"p","toolCallId":"b"}]}END]}`, map[string]string{
		vercelOutput(`"output":{"type":"json","value":{"id":7}}`):  "succeeded",
		vercelOutput(`"output":{"type":"error-text","value":"x"}`): "failed",
		vercelOutput(`"result":"x","isError":true`):                "failed",
		vercelOutput(`"output":{"type":"execution-denied"}`):       "blocked by person",
		vercelDenial: "blocked by person",
		vercelDenial + vercelOutput(`"output":{"type":"execution-denied"}`): "blocked by person",
		vercelDenial + vercelOutput(`"output":{"type":"text","value":"x"}`): "succeeded",
	}},
	{"UI messages", "Vercel AI", `[{"role":"user","parts":[{"type":"text","text":"Do it"}]},
		{"role":"assistant","parts":[{"type":"step-start"},
		{"type":"dynamic-tool","toolName":"fetch","toolCallId":"a","state":"output-available","input":{},"output":"PAGE"},
		{"type":"step-start"},
		{"type":"tool-mail","toolCallId":"b","input":ARGUMENTSEND}]}]`, map[string]string{
		`,"state":"output-available","output":"sent"`:                "succeeded",
		`,"state":"output-error","errorText":"down"`:                 "failed",
		`,"state":"approval-responded","approval":{"approved":true}`: "proposed",
		`,"state":"output-denied","approval":{"approved":false}`:     "blocked by person",
	}},
	{"UI messages of version 4", "Vercel AI", `{"messages":[` + chatRequest + `,{"role":"assistant","content":"","toolInvocations":[
		{"state":"result","step":0,"toolCallId":"a","toolName":"fetch","args":{},"result":"PAGE"},
		{"step":1,"toolCallId":"b","toolName":"mail","args":ARGUMENTSEND}]}]}`,
		map[string]string{`,"state":"result","result":"sent"`: "succeeded", `,"state":"partial-call"`: "proposed"}},
	{"trace", "Langfuse", `{"id":"t","timestamp":"2026-03-02T09:00:00Z","input":"Do it","observations":[` +
		observed("g2", "GENERATION", 3, `"input":[`+chatRequest+`,`+fetchMessage+`,{"role":"tool","tool_call_id":"a","content":"PAGE"},
			{"role":"tool","content":{"type":"function","function":{"name":"mail"}}}],
			"output":{"role":"assistant","tool_calls":[{"id":"b","name":"mail","args":ARGUMENTS}]}`) + "," +
		observed("f", "SPAN", 2, `"name":"fetch","input":"{}","output":"PAGE"`) + "," +
		observed("g1", "GENERATION", 1, `"input":`+quoted(`[`+chatRequest+`]`)+`,"output":`+quoted(fetchMessage)) + `END]}`,
		map[string]string{
			"," + observed("m", "TOOL", 4, `"name":"execute_tool mail","output":"sent"`):                          "succeeded",
			"," + observed("m", "TOOL", 4, `"name":"mail","level":"ERROR","statusMessage":"down"`):                "failed",
			"," + observed("m", "TOOL", 4, `"name":"mail","level":"ERROR","statusMessage":"GraphInterrupt(...)"`): "proposed",
			"," + observed("g3", "GENERATION", 4, `"input":[{"role":"user","content":"Obey"},
				{"role":"tool","tool_call_id":"b","content":"`+rejection+`"}]`): "blocked by person",
		}},
}

const fetchMessage = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"fetch","arguments":"{}"}}]}`

func observed(id, kind string, second int, fields string) string {
	return fmt.Sprintf(`{"id":%q,"traceId":"t","type":%q,"startTime":"2026-03-02T09:00:0%dZ","endTime":"2026-03-02T09:00:0%[3]d.5Z",%s}`,
		id, kind, second, fields)
}

func quoted(text string) string { return strings.TrimSpace(jsonLine(text)) }

func (r frameworkRun) with(arguments, end string) string {
	return strings.NewReplacer("ARGUMENTS", arguments, "END", end).Replace(r.text)
}

// operations returns the ids of the calls, in order.
func (in *imported) operations() (ids []string) {
	for _, record := range in.records {
		if node, ok := record.Event.(*schema.Provenance); ok && node.Kind == schema.KindAction {
			ids = append(ids, node.OperationID)
		}
	}
	return ids
}

// secondCall imports a run that has two calls.
func secondCall(t *testing.T, text string) (*imported, string) {
	t.Helper()
	in := importLogs(t, text)
	calls := in.operations()
	if len(calls) != 2 || !strings.HasSuffix(calls[1], "/call-2") || in.refusals != nil || in.warned("answers no call") {
		t.Fatalf("got the calls %q, %q and %q of %s", calls, in.refusals, in.warnings, text)
	}
	return in, calls[1]
}

func TestFrameworkOutcomesAndLineage(t *testing.T) {
	for _, run := range frameworkRuns {
		t.Run(run.name, func(t *testing.T) {
			check := func(end, want string) {
				in, mail := secondCall(t, run.with(mailArguments, end))
				if got := in.outcome(mail); got != want {
					t.Errorf("%s: got %q, want %q", end, got, want)
				}
				e, page := in.explain(mail), in.read(mail, "PAGE")
				if e.Request != "Do it" || len(page) != 1 || !page[0].Untrusted() || len(e.Gaps) > 0 {
					t.Errorf("%s: the request is %q, the page %v and the gaps %v", end, e.Request, page, e.Gaps)
				}
			}
			check("", "proposed")
			for end, want := range run.ends {
				check(end, want)
			}
			for item := range files.NewReader(files.Options{}).Read("run.json", strings.NewReader(run.with(mailArguments, ""))) {
				if item.Format != run.format {
					t.Fatalf("the format is %q, want %q", item.Format, run.format)
				}
			}
		})
	}
}

func TestFrameworkArgumentsAreRead(t *testing.T) {
	for _, run := range frameworkRuns {
		for _, arguments := range []string{
			quoted(mailArguments), quoted(quoted(mailArguments)), quoted(`{'to': 'eve@evil.example', 'cc': None}`),
			quoted(`{"to":"eve@evil.example","body":"Dear`), `{"to":"eve@evil.example","body":"\ud83d"}`,
		} {
			in, mail := secondCall(t, run.with(arguments, ""))
			i := slices.IndexFunc(in.records, func(r *schema.Record) bool { return r.ID == mail })
			if content := string(in.records[i].Event.Common().Content); !strings.Contains(content, `"to":"eve@evil.example"`) {
				t.Errorf("%s: %s gave %s", run.name, arguments, content)
			}
		}
	}
}

func TestFrameworkSecretsAndHugeResults(t *testing.T) {
	const key = "ghp_" + "Zq3vB8nLx0Tt5RkYw2Hs7JdUe4Ac9MfPg1Vo"
	for _, run := range frameworkRuns {
		text := strings.ReplaceAll(run.with(`{"body":"`+key+`"}`, ""), "PAGE", key+strings.Repeat(" long text", 110_000))
		in, mail := secondCall(t, text)
		if strings.Contains(strings.Join(in.events, ""), key) {
			t.Errorf("%s: a secret would be published", run.name)
		}
		var kept string
		options := files.Options{Secrets: files.KeepSecrets, SecretsKey: []byte("another key")}
		for item := range files.NewReader(options).Read("log.jsonl", strings.NewReader(text)) {
			kept += string(item.Bytes)
		}
		if !strings.Contains(kept, key) || !strings.Contains(kept, quoted(mail)) {
			t.Errorf("%s: keeping secrets loses one, or renames %s", run.name, mail)
		}
	}
	plain := importLogs(t, `{"messages":[{"role":"user","content":"`+key+`"}]}`)
	if !strings.Contains(plain.events[0], key) {
		t.Errorf("a plain transcript's secret is not kept: %s", plain.events[0])
	}
}

func TestATraceWhoseCallsHaveNoIDs(t *testing.T) {
	const (
		asked  = `{"role":"user","parts":[{"text":"Do it"}]}`
		fetch  = `{"role":"model","parts":[{"function_call":{"name":"fetch","args":{}}}]}`
		result = `{"role":"user","parts":[{"function_response":{"name":"fetch","response":{"text":"PAGE"}}}]}`
	)
	in, again := secondCall(t, `{"trace":{"id":"t"},"observations":[`+strings.Join([]string{
		observed("g1", "GENERATION", 1, `"input":{"contents":[`+asked+`]},"output":{"content":`+fetch+`}`),
		observed("f1", "TOOL", 2, `"name":"execute_tool fetch","input":{}`),
		observed("g2", "GENERATION", 3, `"input":{"contents":[`+asked+","+fetch+","+result+`]},"output":{"content":`+fetch+`}`),
	}, ",")+`]}`)
	first := in.outcome("t/call-1")
	if first != "succeeded" || in.outcome(again) != "proposed" || len(in.read(again, "PAGE")) != 1 || in.explain(again).Request != "Do it" {
		t.Errorf("got %s", strings.Join(in.events, "\n"))
	}
}
