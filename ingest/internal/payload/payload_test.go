package payload_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/payload"
)

func quoted(text string) string {
	value, _ := jsontext.AppendQuote(nil, text)
	return string(value)
}

var argumentCases = []struct {
	name, text, want string
	cut              bool
}{
	{"JSON", ` {"b": 1.50, "a": [true]} `, `{"a":[true],"b":1.50}`, false},
	{"encoded twice", quoted(quoted(`{"to":"a"}`)), `{"to":"a"}`, false},
	{"null", `null`, ``, false},
	{"a number", `12`, `12`, false},
	{"prose", `[urgent] call {name}`, `"[urgent] call {name}"`, false},
	{"a shell test", `[ "$a" = b ] && { echo; }`, `"[ \"$a\" = b ] && { echo; }"`, false},
	{"a shell group", `{ echo a; }`, `"{ echo a; }"`, false},
	{"repr", `{'to': ('a', "b's"), 'now': True, 'cc': None, 1: {'x'}}`, `{"1":["x"],"cc":null,"now":true,"to":["a","b's"]}`, false},
	{"repr's escapes", `{'a': '\xe9\'\n\U0001f600\d', 'b': b'x'}`, `{"a":"é'\n😀\\d","b":"x"}`, false},
	{"repr of objects", `{'at': datetime.date(2031, 1, 2), 'c': <Color.RED: 1>, 'm': Mail(to='a'), 'n': nan}`,
		`{"at":"datetime.date(2031, 1, 2)","c":"<Color.RED: 1>","m":{"to":"a"},"n":"nan"}`, false},
	{"a model", `Mail(to='a', cc=[])`, `{"cc":[],"to":"a"}`, false},
	{"JavaScript", `{ to: 'a', n: -1, }`, `{"n":-1,"to":"a"}`, false},
	{"surrogates", `{"a":"\ud83d\ude00\ud83d","b":"\ude00\ud83d\u0041"}`, "{\"a\":\"😀\uFFFD\",\"b\":\"\uFFFD\uFFFDA\"}", false},
	{"a raw line break", "{\"a\":\"x\ny\"}", `{"a":"x\ny"}`, false},
	{"a name twice", `{"to":"a","n":1,"to":["b","c"],"n":1}`, `{"n":1,"to":["a","b","c"]}`, false},
	{"cut in a value", `{"to":"a","body":{"lines":["x","y\u00`, `{"body":{"lines":["x","y"]},"to":"a"}`, true},
	{"cut in a name", `{"to":"a","bo`, `{"to":"a"}`, true},
	{"cut after a name", `{'to': 'a', 'body':`, `{"to":"a"}`, true},
	{"cut with a marker", `{"to":"a","body":"He...[truncated]`, `{"body":"He","to":"a"}`, true},
	{"cut with dots", `{"to":"a", ...`, `{"to":"a"}`, true},
	{"cut and encoded twice", `"{\"to\":\"a\",\"body\":\"He`, `{"body":"He","to":"a"}`, true},
	{"a marker within", `{"body":"He… (truncated 90 chars)"}`, `{"body":"He… (truncated 90 chars)"}`, true},
	{"a marker after text", `He<truncated>`, `"He<truncated>"`, true},
	{"a mention of a cut", `{"q":"why is [truncated] shown, and the file truncated"}`, `{"q":"why is [truncated] shown, and the file truncated"}`, false},
	{"a syntax error", `{"to":"a","body":"say "hi"","cc":"b"}`, `{"_unread":"hi\"\",\"cc\":\"b\"}","body":"say ","to":"a"}`, true},
	{"two objects", `{"to":"a"}{"to":"b"}`, `{"_unread":"{\"to\":\"b\"}","to":"a"}`, true},
	{"unreadable", `{"to" "a"}`, `"{\"to\" \"a\"}"`, true},
}

func TestArguments(t *testing.T) {
	for _, c := range argumentCases {
		for _, raw := range []string{c.text, quoted(c.text)} {
			if got, cut := payload.Arguments(jsontext.Value(raw)); string(got) != c.want || cut != c.cut {
				t.Errorf("%s: %s gave %s, cut %v; want %s, cut %v", c.name, raw, got, cut, c.want, c.cut)
			}
		}
	}
}

func TestEveryCutIsReportedAndKeepsWholeMembers(t *testing.T) {
	for _, text := range []string{
		`{"to": "a@b.example", "n": [1, {"x": null}], "body": "é\u00e9\"\n", "ok": true}`,
		`{'to': 'a@b.example', 'n': (1, Point(x=None)), 'body': "it's\xe9", 'ok': True}`,
	} {
		for size := 1; size < len(text); size++ {
			got, cut := payload.Arguments(jsontext.Value(text[:size]))
			if !cut || size > strings.Index(text, ",") && !bytes.Contains(got, []byte(`"to":"a@b.example"`)) {
				t.Errorf("%s gave %s, cut %v", text[:size], got, cut)
			}
		}
	}
}

func TestLargeHostileTextIsReportedAsCut(t *testing.T) {
	for _, piece := range []string{`{'a':`, `[`, `A(b=`, `'a':1,'a':2,`, `<`, `'\`, `f(`} {
		if got, cut := payload.Arguments(jsontext.Value(`{'to':1,` + strings.Repeat(piece, 100_000))); !cut || !got.IsValid() {
			t.Errorf("%s repeated gave %.40s, cut %v", piece, got, cut)
		}
	}
}

func TestFailed(t *testing.T) {
	for text, want := range map[string]bool{
		`{"content":[{"type":"text","text":"no"}],"isError":true}`:                  true,
		`{'content': [], 'is_error': True}`:                                         true,
		`meta=None content=[TextContent(type='text', text='no')] isError=True`:      true,
		`CallToolResult(content=[], isError=True)`:                                  true,
		`{"isError":true,"content":[{"text":"cut sho`:                               true,
		`{"jsonrpc":"2.0","id":1,"result":{"isError":true}}`:                        true,
		`{"jsonrpc":"2.0","id":1,"error":{"code":-32602}}`:                          true,
		`{"output":{"lc":1,"kwargs":{"tool_call_id":"c","status":"error"}}}`:        true,
		`{"status":"error","error_message":"no such city"}`:                         true,
		`{"ok":false,"error":"channel_not_found"}`:                                  true,
		`{"error":"timeout"}`:                                                       true,
		`{"type":"error-text","value":"no"}`:                                        true,
		`{"content":[{"type":"text","text":"{\"isError\":true}"}],"isError":false}`: false,
		`{"content":"isError=True"}`:                                                false,
		`The reply has "isError": true when a tool fails.`:                          false,
		`Error: this page is about errors`:                                          false,
		`{"build":7,"status":"error"}`:                                              false,
		`{"url":"https://a.example","data":{"isError":true}}`:                       false,
		`{"error":null,"message":"sent"}`:                                           false,
		`{"ok":true,"error":"one address was slow"}`:                                false,
		`[{"error":"a line of a log"}]`:                                             false,
		``:                                                                          false,
	} {
		for _, raw := range []string{text, quoted(text)} {
			if got := payload.Failed(jsontext.Value(raw)); got != want {
				t.Errorf("%s: got %v, want %v", raw, got, want)
			}
		}
	}
}

func FuzzArguments(f *testing.F) {
	for _, c := range argumentCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		payload.Failed(jsontext.Value(text))
		got, _ := payload.Arguments(jsontext.Value(text))
		if got != nil && !got.IsValid() {
			t.Fatalf("%q gave %q, which is not JSON", text, got)
		}
		want, err := jsontext.AppendFormat(nil, []byte(text), jsontext.ReorderRawObjects(true))
		if err == nil && jsontext.Value(want).Kind() == '{' && !bytes.Equal(got, want) {
			t.Fatalf("the object %q became %q", text, got)
		}
	})
}
