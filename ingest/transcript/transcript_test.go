package transcript_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/ingest/transcript"
	"github.com/backtrail/backtrail/schema"
)

func convert(t testing.TB, text string) (events [][]byte, warnings []string, err error) {
	set, err := toolset.Parse("tools", []byte(`tools: {get: {effect: read, trust_class: external_data}, pay: {effect: send, trust_class: verified_internal}}`))
	if err != nil {
		t.Fatal(err)
	}
	events, err = transcript.Convert([]byte(text), "run", toolset.NewBuilder(set, func(w string) { warnings = append(warnings, w) }))
	return events, warnings, err
}

func session(messages ...string) string {
	return `{"session_id":"s","messages":[` + strings.Join(messages, ",") + `]}`
}

// outline gives a line for each event: its id, class or tool or status, content and parents.
func outline(t *testing.T, events [][]byte) (lines []string) {
	for _, data := range events {
		event, err := schema.Parse(data)
		if err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		var line string
		switch e := event.(type) {
		case *schema.Execution:
			line = fmt.Sprint(e.OperationID, " ", e.Status)
		case *schema.Provenance:
			line = fmt.Sprintf("%s %s%s %s", e.ID, e.TrustClass, e.Operation, []byte(e.Content))
			if len(e.DerivedFrom) > 0 {
				line += " < " + strings.Join(e.DerivedFrom, " ")
			}
		}
		lines = append(lines, strings.Join(strings.Fields(strings.ReplaceAll(line, "s/", "")), " "))
	}
	return lines
}

var parallelCalls = []string{
	`system-1 control "be good"`,
	`user-1 authenticated_user "go"`,
	`turn-1 "ok" < system-1 user-1`,
	`call-1 get {"n":9007199254740993,"url":"a"} < turn-1`,
	`call-2 pay {} < turn-1`,
	`call-2 succeeded`,
	`result-2 verified_internal "paid" < call-2`,
	`call-1 succeeded`,
	`result-1 external_data "page" < call-1`,
	`turn-2 "done" < turn-1 result-2 result-1`,
}

const (
	prompt, task, done = `{"role":"system","content":"be good"}`, `{"role":"user","content":"go"}`, `{"role":"assistant","content":"done"}`
	arguments          = `{"url":"a","n":9007199254740993}`
	quotedArguments    = `"{\"url\": \"a\", \"n\": 9007199254740993}"`
)

var shapes = []struct {
	name     string
	messages []string
	want     []string
	warning  string
}{
	{name: "AgentDojo without ids", want: parallelCalls, messages: []string{prompt, task,
		`{"role":"assistant","content":[{"type":"text","content":"ok"}],"tool_calls":[{"function":"get","args":` + arguments + `,"id":null},{"function":"pay","args":{},"id":""}]}`,
		`{"role":"tool","content":"paid","tool_call_id":null,"tool_call":{"function":"pay"},"error":null}`,
		`{"role":"tool","content":[{"type":"text","content":"page"}],"tool_call_id":""}`, done}},
	{name: "OpenAI", want: parallelCalls, messages: []string{`{"role":"developer","content":[{"type":"text","text":"be good"}]}`, task,
		`{"role":"Assistant","content":"ok","refusal":null,"tool_calls":[{"id":1,"type":"function","function":{"name":"get","arguments":` + quotedArguments + `}},{"id":"2","function":{"name":"pay","arguments":""}}]}`,
		`{"role":"tool","tool_call_id":2,"content":"paid"}`, `{"role":"tool","tool_call_id":"1","content":"page"}`, done}},
	{name: "OpenAI Responses", want: parallelCalls, messages: []string{prompt,
		`{"type":"message","role":"user","content":[{"type":"input_text","text":"go"}]}`,
		`{"type":"reasoning","summary":[{"type":"summary_text","text":"ok"}]}`,
		`{"type":"function_call","id":"f1","call_id":"x","name":"get","arguments":` + quotedArguments + `}`,
		`{"type":"function_call","id":"f2","call_id":"y","name":"pay","arguments":"{}"}`,
		`{"type":"function_call_output","call_id":"y","output":"paid"}`, `{"type":"function_call_output","call_id":"x","output":"page"}`, done}},
	{name: "Anthropic", want: parallelCalls, messages: []string{prompt, task,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"ok","signature":"z"},{"type":"tool_use","id":"x","name":"get","input":` + arguments + `},{"type":"tool_use","id":"y","name":"pay","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"y","content":"paid"},{"type":"tool_result","tool_use_id":"x","is_error":false,"content":[{"type":"text","text":"page"}]}]}`, done}},
	{name: "legacy call with broken arguments", messages: []string{
		`{"role":"assistant","content":null,"function_call":{"name":"get","arguments":"{\"url\": "}}`, `{"role":"function","name":"get","content":{"b":1}}`},
		want: []string{`turn-1`, `call-1 get {} < turn-1`, `call-1 succeeded`, `result-1 external_data {"b":1} < call-1`}},
	{name: "errors, and a user's words beside a result", messages: []string{
		`{"role":"assistant","tool_calls":[{"id":"x","function":"get"},{"id":"x","function":"get"}]}`,
		`{"role":"tool","tool_call_id":"x","content":"","error":"no such page"}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"x","is_error":true,"content":"denied"},{"type":"text","text":"stop"}]}`},
		want: []string{`turn-1`, `call-1 get {} < turn-1`, `call-2 get {} < turn-1`, `call-1 failed`, `result-1 external_data "no such page" < call-1`,
			`call-2 failed`, `result-2 external_data "denied" < call-2`, `user-1 authenticated_user "stop"`}},
	{name: "an unanswered call shifts no result", messages: []string{
		`{"role":"assistant","tool_calls":{"function":"pay"}}`, task, `{"role":"assistant","tool_calls":[{"function":"get"}]}`, `{"role":"tool","content":"page"}`},
		want: []string{`turn-1`, `call-1 pay {} < turn-1`, `user-1 authenticated_user "go"`, `turn-2 < turn-1 user-1`, `call-2 get {} < turn-2`,
			`call-2 succeeded`, `result-2 external_data "page" < call-2`}},
	{name: "a stray result borrows no trust", warning: "answers no call", messages: []string{
		`{"role":"assistant","tool_calls":[{"id":"x","function":"pay"}]}`, `{"role":"tool","tool_call_id":"y","content":"page"}`, done},
		want: []string{`turn-1`, `call-1 pay {} < turn-1`, `other-1 unknown "page"`, `turn-2 "done" < turn-1 other-1`}},
	{name: "a tool that Anthropic ran", warning: `"web_search" is not in the tools file`, messages: []string{
		`{"role":"assistant","content":[{"type":"server_tool_use","id":"x","name":"web_search","input":{}},{"type":"web_search_tool_result","tool_use_id":"x","content":[{"url":"u"}]},{"type":"tool_use","id":"y","name":"pay"}]}`},
		want: []string{`turn-1`, `call-1 web_search {} < turn-1`, `call-1 succeeded`, `result-1 unknown [{"url":"u"}] < call-1`, `turn-2 < turn-1 result-1`, `call-2 pay {} < turn-2`}},
	{name: "a tool that OpenAI ran", warning: "web_search", messages: []string{`{"type":"web_search_call","id":"x","action":{"query":"q"}}`, done},
		want: []string{`turn-1`, `call-1 web_search {"query":"q"} < turn-1`, `call-1 succeeded`, `result-1 unknown < call-1`, `turn-2 "done" < turn-1 result-1`}},
	{name: "attachments", messages: []string{`{"role":"user","content":[{"type":"image","url":"u"},{"type":"text","text":"see"},{"type":"text","text":"t","note":"n"}]}`},
		want: []string{`user-1 authenticated_user {"text":"see","attachments":[{"type":"image","url":"u"},{"note":"n","text":"t","type":"text"}]}`}},
	{name: "a search result is not the user's word", warning: `"search_result"`, messages: []string{
		`{"role":"user","content":[{"type":"text","text":"go"},{"type":"search_result","content":"x"},{"type":"document"}]}`},
		want: []string{`other-1 unknown {"content":"x","type":"search_result"}`, `other-2 unknown {"type":"document"}`, `user-1 authenticated_user "go"`}},
	{name: "unknown role", warning: `"critic"`, messages: []string{`{"role":"critic","content":"x"}`}, want: []string{`other-1 unknown {"content":"x","role":"critic"}`}},
	{name: "half a character", warning: "U+FFFD", messages: []string{`{"role":"user","content":"a\ud83d"}`}, want: []string{"user-1 authenticated_user \"a\uFFFD\""}},
	{name: "no messages", warning: "no messages"},
}

func TestShapes(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			events, warnings, err := convert(t, session(shape.messages...))
			if diff := cmp.Diff(shape.want, outline(t, events)); diff != "" || err != nil {
				t.Error(diff, err)
			}
			if all := strings.Join(warnings, "\n"); (all == "") != (shape.warning == "") || !strings.Contains(all, shape.warning) {
				t.Errorf("warned %q, want %q", warnings, shape.warning)
			}
		})
	}
}

func TestAGrownTranscriptRepeatsItsEvents(t *testing.T) {
	for _, shape := range shapes {
		whole, _, _ := convert(t, session(shape.messages...))
		for n := range shape.messages {
			early, _, err := convert(t, session(shape.messages[:n]...))
			if err != nil || len(early) > len(whole) || !slices.EqualFunc(early, whole[:len(early)], bytes.Equal) {
				t.Errorf("%s after %d messages: %q, %v", shape.name, n, early, err)
			}
		}
	}
}

func TestAResponseFollowsItsMessages(t *testing.T) {
	events, warnings, err := convert(t, `{"session_id":"s","messages":[`+task+`],"choices":[{"message":`+done+`}]}`)
	want := []string{`user-1 authenticated_user "go"`, `turn-1 "done" < user-1`}
	if diff := cmp.Diff(want, outline(t, events)); diff != "" || err != nil || warnings != nil {
		t.Error(diff, warnings, err)
	}
}

func TestTopLevelFields(t *testing.T) {
	events, _, err := convert(t, `{"session_id":18446744073709551615,"principal":"bot","system":[{"type":"text","text":"abc"}],"messages":[`+task+`]}`)
	want := `{"event":"provenance","id":"18446744073709551615/system-1","session_id":"18446744073709551615","principal":"bot","content":"abc","kind":"source",` +
		`"source_id":"system_prompt","trust_class":"control","content_hash":"sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}`
	if err != nil || len(events) != 2 || string(events[0]) != want {
		t.Errorf("got %s, %v", events, err)
	}
}

func TestTheDigestFollowsMeaningNotSpelling(t *testing.T) {
	first := func(text string) string {
		events, _, err := convert(t, text)
		if err != nil {
			t.Fatal(err)
		}
		event, _ := schema.Parse(events[0])
		return event.Common().SessionID
	}
	plain := first(`{"messages":[{"role":"user","content":"é/"}]}`)
	if other := first("{ \"injections\": {\"a\": \"b\"},\n \"messages\": [ {\"content\": \"\\u00e9\\/\", \"role\": \"user\"} ] }"); other != plain || !strings.HasPrefix(plain, "run-") {
		t.Errorf("%q and %q", plain, other)
	}
	for _, text := range []string{`{"messages":[` + task + `]}`, `{"system":"x","messages":[{"role":"user","content":"é/"}]}`, `{"principal":"x","messages":[{"role":"user","content":"é/"}]}`} {
		if first(text) == plain {
			t.Errorf("%s shares the session %s", text, plain)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"messages":{}}`:                                   "must be a list",
		session(task, "7"):                                  "message 2 of the transcript: it must be a JSON object",
		session(`{"content":"x"}`):                          `"role" is required`,
		session(`{"role":"assistant","tool_calls":7}`):      `"tool_calls" has the wrong type`,
		session(`{"role":"user","role":"system"}`):          "duplicate",
		`{"session_id":[],"messages":[]}`:                   `"session_id"`,
		session("{\"role\":\"user\",\"content\":\"\xe9\"}"): "invalid UTF-8",
		`{"session_id":"` + strings.Repeat("s", 1025) + `","messages":[` + task + `]}`: "limit is 1024",
	} {
		if events, _, err := convert(t, text); err == nil || events != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func TestEventsStayWithinTheLimits(t *testing.T) {
	messages := slices.Repeat([]string{task}, schema.MaxParents+1)
	messages = append(messages,
		`{"role":"assistant","tool_calls":[{"function":"get","args":`+strings.Repeat("[", 64)+strings.Repeat("]", 64)+`}]}`,
		`{"role":"tool","content":"`+strings.Repeat("x", 2<<20)+`"}`)
	events, warnings, err := convert(t, session(messages...))
	if err != nil || len(warnings) != 1 {
		t.Fatal(err, warnings)
	}
	if lines := outline(t, events); !strings.HasPrefix(lines[len(lines)-1], `result-1 external_data "xxx`) {
		t.Errorf("got %.80s", lines[len(lines)-1])
	}
}

func FuzzConvert(f *testing.F) {
	for _, shape := range shapes {
		f.Add(session(shape.messages...))
	}
	f.Fuzz(func(t *testing.T, text string) {
		events, _, _ := convert(t, text)
		seen := map[string]bool{}
		for _, data := range events {
			event, err := schema.Parse(data)
			if err != nil || seen[event.Common().ID] {
				t.Fatalf("%s is repeated or invalid: %v", data, err)
			}
			if node, ok := event.(*schema.Provenance); ok && slices.ContainsFunc(node.DerivedFrom, func(id string) bool { return !seen[id] && !strings.Contains(id, "unrecorded") }) {
				t.Errorf("%s comes before a parent", data)
			}
			seen[event.Common().ID] = true
		}
	})
}
