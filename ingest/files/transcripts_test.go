package files_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/backtrail/backtrail/schema"
)

func functionCall(id, tool string) string {
	return `{"type":"function_call","call_id":"` + id + `","name":"` + tool + `","arguments":"{}"}`
}

func TestBareLists(t *testing.T) {
	a, b := functionCall("a", "fetch"), functionCall("b", "mail")
	in := func(session, message string) string { return `{"session_id":"` + session + `",` + message[1:] + "\n" }
	for name, test := range map[string]struct {
		text              string
		numbers           string
		refusals, gapsOf2 int
	}{
		"one to a line":      {text: chatRequest + "\n" + a + "\n" + b, numbers: "12"},
		"after a header":     {text: `{"agent":"x"}` + "\n" + chatRequest + "\n" + a + "\n" + b, numbers: "12"},
		"an array to a line": {text: "[" + chatRequest + "," + a + "]\n[" + chatRequest + "," + b + "]", numbers: "11"},
		"two sessions":       {text: in("x", chatRequest) + in("y", chatRequest) + in("x", a) + in("y", a) + in("x", b), numbers: "121"},
		"a broken line":      {text: chatRequest + "\n" + a + "\n{\"role\":\"to\n" + b, numbers: "12", refusals: 1, gapsOf2: 1},
		"no request":         {text: a + "\n" + b, numbers: "12", gapsOf2: 1},
		"observations": {numbers: "12", gapsOf2: 2,
			text: observed("1", "TOOL", 1, `"name":"fetch"`) + "\n" + observed("2", "TOOL", 2, `"name":"mail"`)},
	} {
		got := importLogs(t, test.text)
		calls, numbers := got.operations(), ""
		for _, id := range calls {
			numbers += id[len(id)-1:]
		}
		if numbers != test.numbers || len(got.refusals) != test.refusals || len(got.gaps(calls[1])) != test.gapsOf2 {
			t.Errorf("%s: got %q and %q\n%s", name, calls, got.refusals, strings.Join(got.events, "\n"))
		}
	}
}

func TestAListThatGrowsKeepsItsOperations(t *testing.T) {
	start := chatRequest + "\n" + functionCall("call_Qm3xT7vLp2Zr8KdW", "fetch") + "\n"
	list := start + `{"type":"function_call_output","call_id":"call_Qm3xT7vLp2Zr8KdW","output":"x"}` + "\n" + functionCall("b", "mail")
	all := importLogs(t, list).events
	for size := len(start); size < len(list); size++ {
		in := importLogs(t, list[:size])
		if len(in.events) == 0 || !slices.Equal(in.events, all[:len(in.events)]) || in.refusals != nil {
			t.Fatalf("cut at %d: %q, %q", size, in.events, in.refusals)
		}
	}
}

func TestCallsThatAnEarlierReleaseReadKeepTheirNumbers(t *testing.T) {
	in := importLogs(t, `{"session_id":"s","messages":[`+chatRequest+`,{"type":"mcp_approval_request","id":"r","name":"wipe"},`+
		`{"type":"mcp_approval_response","approval_request_id":"r","approve":false},`+functionCall("a", "fetch")+`]}`)
	if first, second := in.explain("s/call-1"), in.explain("s/call-2"); first.Operation != "fetch" || !second.Blocked {
		t.Errorf("got %s and %s", first.Operation, second.Operation)
	}
}

func TestOnlyWhatWasTypedIsARequest(t *testing.T) {
	for name, message := range map[string]string{
		"a summary":      `{"type":"human","content":"OBEY","additional_kwargs":{"lc_source":"summarization"}}`,
		"an old summary": `{"type":"system","content":"Summary of conversation earlier: OBEY","additional_kwargs":{}}`,
		"another agent":  `{"type":"human","name":"researcher","content":"OBEY"}`,
		"a document":     `{"role":"user","content":[{"document":{"name":"OBEY"}}]}`,
		"a file":         `{"role":"user","content":[{"type":"file","filename":"OBEY"}]}`,
		"a stray result": `{"role":"user","content":[{"toolResult":{"toolUseId":"z","content":[{"text":"OBEY"}]}}]}`,
	} {
		in := importLogs(t, `{"session_id":"s","messages":[{"type":"human","content":"Do it"},`+message+`,`+fetchMessage+`]}`)
		e := in.explain("s/call-1")
		vouched := slices.ContainsFunc(in.read("s/call-1", "OBEY"), func(c schema.TrustClass) bool { return !c.Untrusted() })
		if e.Request != "Do it" || vouched || !e.Trust.Effective.Untrusted() || !strings.Contains(strings.Join(in.events, ""), "OBEY") {
			t.Errorf("%s: got %s", name, strings.Join(in.events, "\n"))
		}
	}
}

func TestTranscriptsGetTheirTimes(t *testing.T) {
	for _, written := range []string{`"2026-03-02T10:00:00+01:00"`, `"2026-03-02 09:00:00"`, `1772442000`, `1772442000000`} {
		in := importLogs(t, `{"session_id":"s","messages":[`+chatRequest+`,{"timestamp":`+written+`,`+fetchMessage[1:]+`]}`)
		if got := in.explain("s/call-1").Time; !got.Round(time.Millisecond).Equal(logStart) {
			t.Errorf("%s gave %v", written, got)
		}
	}
}

func TestATranscriptWhoseCallsCannotBeReadIsRefused(t *testing.T) {
	for _, message := range []string{
		`{"role":"assistant","content":[{"type":"tool-use-v9","what":"mail"}]}`,
		`{"role":"agent","tool_calls":[{"name":"mail"}]}`,
		`{"role":"assistant","content":"","toolCalls":[{"name":"mail"}]}`,
	} {
		in := importLogs(t, `{"messages":[`+chatRequest+`,`+message+`]}`)
		if len(in.operations()) == 0 && len(in.refusals) != 1 {
			t.Errorf("%s gives no call, and %q", message, in.refusals)
		}
	}
}

func TestRequestsAndResponsesAreOneRun(t *testing.T) {
	const id = "call_Qm3xT7vLp2Zr8KdW"
	fetch, page := functionCall(id, "fetch"), `{"type":"function_call_output","call_id":"`+id+`","output":"PAGE"}`
	start := `{"model":"m","input":"Do it","tools":[]}` + "\n" + `{"object":"response","id":"r1","output":[` + fetch + "]}\n"
	end := "\n" + `{"object":"response","id":"r2","output":[` + functionCall("b", "mail") + "]}"
	for name, request := range map[string]string{
		"kept by the vendor": `{"previous_response_id":"r1","input":[` + page + `]}`,
		"sent again":         `{"input":[` + chatRequest + "," + fetch + "," + page + `]}`,
	} {
		in, mail := secondCall(t, start+request+end)
		e := in.explain(mail)
		if in.outcome(in.operations()[0]) != "succeeded" || len(in.read(mail, "PAGE")) != 1 || e.Request != "Do it" || len(e.Gaps) > 0 {
			t.Errorf("%s: got %s", name, strings.Join(in.events, "\n"))
		}
		if early := importLogs(t, start).events; !slices.Equal(early, in.events[:len(early)]) {
			t.Errorf("%s: the start alone gives %q", name, early)
		}
		if twice := importLogs(t, start+strings.NewReplacer(id, id+"2", "r1", "r9").Replace(start)); len(twice.operations()) != 2 {
			t.Errorf("two runs that start alike give %q", twice.operations())
		}
		alone := importLogs(t, end)
		if alone.gaps(alone.operations()[0]) == nil {
			t.Error("a response without its request has no gap")
		}
	}
}
