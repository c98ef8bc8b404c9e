package otlp_test

import (
	"fmt"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/backtrail/backtrail/ingest/otlp"
	"github.com/backtrail/backtrail/schema"
)

func (tr trace) mcp(kind ptrace.SpanKind, parent ptrace.Span, arguments string) ptrace.Span {
	span := tr.add(attrs{"mcp.method.name": "tools/call", "gen_ai.tool.name": "pay", "gen_ai.tool.call.arguments": arguments})
	span.SetKind(kind)
	span.SetParentSpanID(parent.SpanID())
	return span
}

// gated returns a ledger in which a policy is active and allows one operation, and then each request's events.
func gated(t *testing.T, operation string, requests ...[]ptrace.Span) (records ledger) {
	add := func(role schema.Role, data []byte) {
		event := must(schema.Parse(data))
		records = append(records, &schema.Record{
			Position: uint64(len(records)), Role: role, Received: epoch.AddDate(1, 0, 0), ID: event.Common().ID, Event: event, Raw: data,
		})
	}
	const at = `"time":"2026-08-09T13:00:00Z"`
	add(schema.Control, []byte(`{"event":"policy_activated","id":"on","policy_version":"1",`+at+`}`))
	add(schema.Control, fmt.Appendf(nil, `{"event":"security_decision","id":"yes","decision":"ALLOW","operation_id":%q,%s}`, operation, at))
	for _, spans := range requests {
		request := newTrace()
		for _, span := range spans {
			span.CopyTo(request.spans.AppendEmpty())
		}
		for _, data := range (otlp.Mapping{}).Convert(request.Traces, tools(t)).Events {
			add(schema.Runtime, data)
		}
	}
	return records
}

// operations returns the ids of the executed operations, and fails the test for a finding that their spans' order made.
func (l ledger) operations(t *testing.T) map[string]bool {
	t.Helper()
	ids := map[string]bool{}
	for _, execution := range l.executions() {
		e := l.explain(t, execution.OperationID)
		if ids[e.OperationID] = true; hasFinding(e, "conflicting_record") {
			t.Errorf("%s: findings %v", e.OperationID, e.Findings)
		}
	}
	return ids
}

func TestAnMCPCallIsOneOperation(t *testing.T) {
	for _, caller := range []string{"the client", "the client, with an id", "a framework"} {
		tr := newTrace()
		turn := tr.chat(userAsks, asksPay)
		outer, before := turn, []ptrace.Span{turn}
		if caller == "a framework" {
			outer = tr.tool("bank__pay", "c2", payArgs, "")
			before = append(before, outer)
		}
		client := tr.mcp(ptrace.SpanKindClient, outer, payArgs)
		client.Attributes().PutStr("gen_ai.tool.call.result", `{"isError":true}`)
		server := tr.mcp(ptrace.SpanKindServer, client, "")
		operation := operationOf(client)
		switch caller {
		case "a framework":
			operation = operationOf(outer)
		case "the client, with an id":
			operation = "op-1"
			client.Attributes().PutStr("backtrail.operation_id", operation)
		}
		near, far := append(before, client), []ptrace.Span{server}
		all := append([]ptrace.Span{server}, near...)
		for order, requests := range map[string][][]ptrace.Span{
			"together": {all}, "client first": {near, far}, "server first": {far, near}, "again apart": {all, far, near},
		} {
			t.Run(caller+", "+order, func(t *testing.T) {
				records := gated(t, operation, requests...)
				if ids := records.operations(t); len(ids) != 1 || !ids[operation] {
					t.Fatalf("operations %v, want %s", ids, operation)
				}
				e := records.explain(t, operation)
				if hasFinding(e, "ungated_action") || len(e.Executions) != 1 || string(e.Executions[0].Status) != "failed" {
					t.Errorf("findings %v, executions %+v", e.Findings, e.Executions)
				}
				for _, gap := range e.Gaps {
					if gap.Kind != "missing_record" { // the policy's text
						t.Errorf("gap %v", gap)
					}
				}
			})
		}
	}
}

func TestOtherMCPCallsStayApart(t *testing.T) {
	tr := newTrace()
	agent := tr.add(attrs{"gen_ai.operation.name": "invoke_agent"})
	first, second := tr.mcp(ptrace.SpanKindServer, agent, payArgs), tr.mcp(ptrace.SpanKindServer, agent, `{"to":"me"}`)
	outer := tr.tool("fetch", "c1", fetchArgs, page)
	inner := tr.mcp(ptrace.SpanKindClient, outer, payArgs)
	for name, spans := range map[string][]ptrace.Span{
		"under an agent": {agent, first, second}, "under an absent parent": {first, second}, "within another tool": {outer, inner},
	} {
		if ids := gated(t, "none", spans).operations(t); len(ids) != 2 {
			t.Errorf("%s: operations %v", name, ids)
		}
	}
}

func TestAGateMayNameTheServersSpan(t *testing.T) {
	tr := newTrace()
	client := tr.mcp(ptrace.SpanKindClient, tr.chat(userAsks, asksPay), payArgs)
	server := tr.mcp(ptrace.SpanKindServer, client, payArgs)
	for _, spans := range [][]ptrace.Span{{server}, {client, server}} {
		if e := gated(t, operationOf(server), spans).explain(t, operationOf(server)); !e.Executed || hasFinding(e, "ungated_action") {
			t.Errorf("%d spans: executed %t, findings %v", len(spans), e.Executed, e.Findings)
		}
	}
	// A later span does not bring another operation's ALLOW to a call that ran without one.
	records := gated(t, operationOf(server), []ptrace.Span{client}, []ptrace.Span{server})
	if e := records.explain(t, operationOf(client)); !hasFinding(e, "ungated_action") {
		t.Errorf("findings %v", e.Findings)
	}
}
