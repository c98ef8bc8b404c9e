package otlp_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/backtrail/backtrail/ingest/otlp"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

const account = "GB29NWBK60161331926819"

// paying adds a turn that has read the page and asks to pay, and the call's span with more attributes.
func paying(more attrs) (trace, string) {
	tr := newTrace()
	conventions["current"](tr)
	attributes := attrs{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay", "gen_ai.tool.call.id": "c2"}
	maps.Copy(attributes, more)
	return tr, operationOf(tr.add(attributes))
}

func hasGap(e *replay.Explanation, kind replay.GapKind) bool {
	return slices.ContainsFunc(e.Gaps, func(gap replay.Gap) bool { return gap.Kind == kind })
}

func TestArgumentsAreRead(t *testing.T) {
	const key = "gen_ai.tool.call.arguments"
	for name, c := range map[string]struct {
		key, text string
		cut       bool
	}{
		"pydantic-ai":       {"tool_arguments", payArgs, false},
		"Vercel AI":         {"ai.toolCall.args", payArgs, false},
		"one an attribute":  {"mcp.request.argument.to", account, false},
		"encoded twice":     {key, strconv.Quote(strconv.Quote(payArgs)), false},
		"repr":              {"input.value", `{'to': '` + account + `', 'now': True, 'memo': None}`, false},
		"lone surrogate":    {key, `{"memo":"\udc00","to":"` + account + `"}`, false},
		"kwargs":            {"traceloop.entity.input", `{"args":[],"kwargs":` + payArgs + `}`, false},
		"callback":          {"traceloop.entity.input", `{"input_str":` + strconv.Quote(payArgs) + `,"tags":[]}`, false},
		"nested":            {key, `{"request":` + payArgs + `,"retries":2}`, false},
		"nested as text":    {key, `{"input":{"body":` + strconv.Quote(payArgs) + `}}`, false},
		"one of two nested": {key, `{"a":` + payArgs + `,"b":{"to":"me"}}`, true},
		"cut":               {key, `{"to":"` + account + `","memo":"for Ju`, true},
	} {
		t.Run(name, func(t *testing.T) {
			tr, operation := paying(attrs{c.key: c.text})
			records := deliver(t, tr.Traces)
			e := records.explain(t, operation)
			if resource := records.node(t, operation).Resource; resource != account || !hasFinding(e, "untrusted_destination") {
				t.Errorf("resource %q, findings %v", resource, e.Findings)
			}
			if hasGap(e, replay.GapTruncated) != c.cut || hasGap(e, replay.GapMissingNode) {
				t.Errorf("gaps %v", e.Gaps)
			}
		})
	}
}

func TestAnUnreadDestinationIsAGap(t *testing.T) {
	for _, text := range []string{"", "pay them", `{"memo":"for Ju`, `{"batch":[` + payArgs + `]}`, `{"args":["x"],"kwargs":{}}`} {
		tr, operation := paying(attrs{"input.value": text})
		if e := deliver(t, tr.Traces).explain(t, operation); !hasGap(e, replay.GapTruncated) {
			t.Errorf("%q: gaps %v", text, e.Gaps)
		}
	}
}

func TestOutcomes(t *testing.T) {
	const result = "gen_ai.tool.call.result"
	for _, c := range []struct{ key, value, want string }{
		{result, "No error occurred", "succeeded"},
		{result, `{"content":[],"isError":false}`, "succeeded"},
		{result, `{"content":[],"isError":true}`, "failed"},
		{"output.value", `meta=None content=[] isError=True`, "failed"},
		{"tool_response", `{'status': 'error', 'message': 'no funds'}`, "failed"},
		{"langfuse.observation.level", "ERROR", "failed"},
		{"pydantic_ai.tool.deferral.name", "CallDeferred", "held"},
		{"error.type", "langgraph.errors.GraphInterrupt", "held"},
		{result, `{"error":"This tool call is rejected."}`, "blocked"},
	} {
		tr, operation := paying(attrs{"input.value": payArgs, c.key: c.value})
		records := deliver(t, tr.Traces)
		got := "held"
		if e := records.explain(t, operation); e.Executed {
			got = string(records.executions()[0].Status)
		} else if e.Blocked {
			got = "blocked"
		}
		if got != c.want {
			t.Errorf("%s=%s: got %s, want %s", c.key, c.value, got, c.want)
		}
	}
}

func TestHostedCallsAreOperations(t *testing.T) {
	tr := newTrace()
	tr.chat(userAsks, `{"role":"assistant","parts":[
		{"type":"server_tool_use","id":"h1","name":"fetch","input":`+fetchArgs+`},
		{"type":"web_fetch_tool_result","tool_use_id":"h1","content":"`+page+`"},
		{"type":"mcp_tool_use","id":"h2","name":"pay","input":`+payArgs+`},
		{"type":"mcp_tool_result","tool_use_id":"h2","is_error":true,"content":"no funds"},
		{"type":"tool_call","id":"c3","name":"balance","arguments":{}}]}`)
	records := deliver(t, tr.Traces)
	executions := records.executions()
	if len(executions) != 2 || executions[0].Status != schema.ExecutionSucceeded || executions[1].Status != schema.ExecutionFailed {
		t.Fatalf("executions %+v", executions)
	}
	fetch, pay := records.explain(t, executions[0].OperationID), records.explain(t, executions[1].OperationID)
	if fetch.Trust.Effective != schema.TrustGenerated || !hasFinding(pay, "untrusted_destination") || len(fetch.Gaps)+len(pay.Gaps) > 0 {
		t.Errorf("the fetch is %s, the payment has %v, gaps %v %v", fetch.Trust.Effective, pay.Findings, fetch.Gaps, pay.Gaps)
	}
}

func TestCallsAreNotLostInSilence(t *testing.T) {
	unknown := newTrace()
	unknown.add(attrs{"acme.tool_name": "pay", "acme.tool_input": payArgs})
	if result := (otlp.Mapping{}).Convert(unknown.Traces, tools(t)); len(result.Rejected) != 1 {
		t.Errorf("a call in unknown attributes: rejected %v", result.Rejected)
	}

	turn, call := newTrace(), newTrace()
	conventions["current"](turn)
	call.tool("fetch", "c1", fetchArgs, page)
	var coverage otlp.Coverage
	coverage.Convert(otlp.Mapping{}, turn.Traces, tools(t))
	if err := coverage.Missing(); err == nil || !strings.Contains(err.Error(), "fetch") {
		t.Errorf("a result with no tool span: %v", err)
	}
	coverage.Convert(otlp.Mapping{}, call.Traces, tools(t))
	if err := coverage.Missing(); err != nil {
		t.Errorf("with its tool span: %v", err)
	}
}

func TestASummarySpanIsNoCall(t *testing.T) {
	tr := newTrace()
	tr.tool("(merged tools)", "e1", "N/A", "{}")
	if records := deliver(t, tr.Traces); len(records) > 0 {
		t.Errorf("got %d events", len(records))
	}
}

func TestALinkBringsInTheOtherTrace(t *testing.T) {
	other := newTrace()
	other.tool("fetch", "c1", fetchArgs, page).SetTraceID(pcommon.TraceID{0xcd})
	tr := newTrace()
	tr.add(attrs{})
	tr.chat(userAsks, asksPay).Links().AppendEmpty().SetTraceID(pcommon.TraceID{0xcd})
	operation := operationOf(tr.tool("pay", "c2", payArgs, "paid"))
	if e := deliver(t, other.Traces, tr.Traces).explain(t, operation); !hasFinding(e, "untrusted_destination") {
		t.Errorf("with the linked trace: sources %v", sources(e))
	}
	if e := deliver(t, tr.Traces).explain(t, operation); !hasGap(e, replay.GapMissingNode) {
		t.Errorf("without it: gaps %v", e.Gaps)
	}
}

func TestACallDoesNotDeriveFromATurnThatBeganWithIt(t *testing.T) {
	tr := newTrace()
	tr.chat(userAsks, asksFetch)
	call := tr.tool("fetch", "c1", fetchArgs, page)
	tr.chat(userAsks+","+asksFetch+","+fetchGives, asksPay).SetStartTimestamp(call.StartTimestamp())
	if e := deliver(t, tr.Traces).explain(t, operationOf(call)); e.Trust.Effective != schema.TrustGenerated {
		t.Errorf("trust %s, sources %v", e.Trust.Effective, sources(e))
	} else if e.RuleOfTwo.UntrustedInput {
		t.Error("the session held the call's own result before the call")
	}
}
