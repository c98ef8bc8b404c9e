package rego

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// module puts rules in package authz, starting on line 2.
func module(rules string) *schema.PolicyPublished {
	return &schema.PolicyPublished{Modules: map[string]string{"p.rego": "package authz\n" + rules}}
}

func compile(t testing.TB, published *schema.PolicyPublished) *policy {
	t.Helper()
	compiled, err := Compile(t.Context(), published)
	if err != nil {
		t.Fatal(err)
	}
	return compiled.(*policy)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

const gate = `default allow := false
allow if { input.role == "admin"; not frozen; count(deny) == 0 }
allow if input.role == "root"
frozen if input.freeze
deny contains "too much" if input.amount > 100
deny contains "abroad" if input.abroad`

func TestVerdictsAndTheirRules(t *testing.T) {
	for name, c := range map[string]struct {
		rules, query, input, facts, cache string
		allowed                           bool
		names                             []string
	}{
		"allow":             {rules: gate, input: `{"role":"root"}`, allowed: true, names: []string{"p.rego:4 allow"}},
		"default":           {rules: gate, input: `{}`, names: []string{"p.rego:2 default allow"}},
		"negated rule":      {rules: gate, input: `{"role":"admin","freeze":true}`, names: []string{"p.rego:2 default allow", "p.rego:5 frozen"}},
		"deny set":          {rules: gate, input: `{"role":"admin","amount":101}`, names: []string{"p.rego:2 default allow", "p.rego:6 deny"}},
		"else":              {rules: "allow := false if input.x\nelse := true", input: `{}`, allowed: true, names: []string{"p.rego:3 allow"}},
		"undefined":         {rules: `allow if input.x`, input: `{}`},
		"package":           {rules: gate, query: "data.authz", input: `{"role":"root"}`, allowed: true, names: []string{"p.rego:4 allow"}},
		"package undefined": {rules: `allow if input.x`, query: "authz", input: `{}`},
		"API path":          {rules: `d := {"allowed": true}`, query: "/authz/d", allowed: true, names: []string{"p.rego:2 d"}},
		"expression":        {rules: gate, query: "count(data.authz.deny) == 0", input: `{"abroad":true}`, names: []string{"p.rego:7 deny"}},
		"v0":                {rules: `allow { any([input.x]) }`, input: `{"x":true}`, allowed: true, names: []string{"p.rego:2 allow"}},
		"64 bits":           {rules: `allow if { input.n == data.n; input.n != 9007199254740992 }`, input: `{"n":9007199254740993}`, allowed: true, names: []string{"p.rego:2 allow"}},
		"facts":             {rules: `allow if input.backtrail.ok`, input: `{"backtrail":{"ok":false}}`, facts: `{"ok":true}`, allowed: true, names: []string{"p.rego:2 allow"}},
		"decision's time":   {rules: `allow if time.now_ns() == 1700000000000000001`, allowed: true, names: []string{"p.rego:2 allow"}},
		"recorded time":     {rules: `allow if time.now_ns() == 5`, cache: `{"time.now_ns":{"[]":5}}`, allowed: true, names: []string{"p.rego:2 allow"}},
		"own replace":       {rules: "replace(x) := x\nallow if replace(true)", allowed: true, names: []string{"p.rego:3 allow"}},
		"checked built-ins": {rules: `allow if { print(1); {concat("-", [replace("a", "a", "b"), "c"]): 1}["b-c"]; every x in [1] { bits.lsh(x, 2) == 4 } }`, allowed: true, names: []string{"p.rego:2 allow"}},
		"local schema":      {rules: `allow if json.match_schema({"a": 1}, {"properties": {"a": {"$ref": "#/definitions/n"}}, "definitions": {"n": {"type": "number"}}})[0]`, allowed: true, names: []string{"p.rego:2 allow"}},
		"mocked call":       {rules: `allow if { rand.intn("a", 9) == 3 with rand.intn as 3 }`, allowed: true, names: []string{"p.rego:2 allow"}},
	} {
		t.Run(name, func(t *testing.T) {
			published := module(c.rules)
			published.Data = jsontext.Value(`{"n":9007199254740993}`)
			got, err := compile(t, published).Evaluate(t.Context(), replay.Request{
				Query: c.query, Time: time.Unix(1_700_000_000, 1),
				Input: jsontext.Value(c.input), Facts: jsontext.Value(c.facts), BuiltinCache: jsontext.Value(c.cache),
			})
			if err != nil || got.Allowed != c.allowed || !slices.Equal(got.Rules, c.names) || len(got.Errors) > 0 {
				t.Errorf("got %+v, %v; want %v by %q", got, err, c.allowed, c.names)
			}
		})
	}
}

func TestNoAnswerIsAnErrorAndNoDenial(t *testing.T) {
	for _, c := range []struct{ rules, query, want string }{
		{`allow := "yes"`, "", "has type string"},
		{`allow := {"ok": true}`, "", "neither"},
		{`allow := {"allow": 1}`, "", "not boolean"},
		{"allow := true if input.a\nallow := false if input.a", "", "conflicting values"},
		{`permit := true`, "", "names no query"},
		{`allow := false`, "x = data.authz.allow", "want one expression"},
		{`all := [true, false]`, "data.authz.all[_]", "more than one result"},
		{`allow if not rand.intn("a", 9) == 10`, "", "rand.intn at p.rego:2 was not run"},
		{`allow if opa.runtime().env`, "", "nd_builtin_cache"},
		{`allow if bits.lsh(1, 100000) > 0`, "", "limit of a shift"},
		{`allow if count(numbers.range(1, 10000000)) > 0`, "", "limit of a range"},
		{`allow if count(numbers.range_step(1e30, 0, 7)) > 0`, "", "limit of a range"},
		{`allow if { s := sprintf("%9000d", [1]); replace(s, " ", s) }`, "", "size limit"},
		{`allow if { s := sprintf("%9000d", [1]); concat(s, split(s, "")) }`, "", "size limit"},
	} {
		_, err := compile(t, module(c.rules)).Evaluate(t.Context(), replay.Request{Query: c.query, Input: jsontext.Value(`{"a":true}`)})
		wantError(t, err, c.want)
	}
}

func TestDenialsSayWhatWentWrong(t *testing.T) {
	p := compile(t, module(`allow if to_number(input.n) > 0`))
	for query, want := range map[string]string{"": "to_number", "data.other.allow": "no rule defines data.other.allow"} {
		got, err := p.Evaluate(t.Context(), replay.Request{Query: query, Input: jsontext.Value(`{"n":"x"}`)})
		if err != nil || got.Allowed || len(got.Errors) != 1 || !strings.Contains(got.Errors[0], want) {
			t.Errorf("got %+v, %v; want a denial with %q", got, err, want)
		}
	}
}

func TestTwoAllowRulesNeedAQuery(t *testing.T) {
	published := module("allow := true")
	published.Modules["q.rego"] = "package other\nallow := false"
	_, err := compile(t, published).Evaluate(t.Context(), replay.Request{})
	wantError(t, err, "data.authz.allow or data.other.allow")
	published.Query = "data.authz.allow"
	if got, err := compile(t, published).Evaluate(t.Context(), replay.Request{}); err != nil || !got.Allowed {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCompileSaysWhatIsWrong(t *testing.T) {
	listData := module("allow := true")
	listData.Data = jsontext.Value(`[]`)
	for want, published := range map[string]*schema.PolicyPublished{
		"without modules":          {},
		"p.rego is not valid Rego": module("allow if {"),
		"undefined function nope":  module("allow if nope(1)"),
		"must be a JSON object":    listData,
	} {
		_, err := Compile(t.Context(), published)
		wantError(t, err, want)
	}
}

func TestPolicyReachesNoServerAndNoFile(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("ARGS", `{"url": "`+server.URL+`", "method": "get"}`, "URL", server.URL, "FILE", "file://"+file).Replace
	send := fill(`allow if http.send(ARGS).status_code == 204`)
	for _, c := range []struct{ rules, query string }{
		{rules: send},
		{rules: `allow if http["send"](ARGS)`},
		{rules: "f(x) := x\nallow if { f(ARGS) with f as http.send }"},
		{rules: `allow if $"{http.send(ARGS)}" != ""`},
		{rules: `allow := true`, query: `http.send(ARGS).status_code == 200`},
		{rules: `allow if net.lookup_ip_addr("127.0.0.1")`},
		{rules: `allow if json.match_schema({}, {"$ref": "URL"})[0]`},
		{rules: `allow if json.verify_schema({"allOf": [{"$ref": "FILE"}]})[0]`},
		{rules: "allow if json.verify_schema(`{\"$ref\": \"FILE\"}`)[0]"},
		{rules: `allow if json.verify_schema({"$id": "FILE", "allOf": [{"$ref": "#/a"}]})[0]`},
	} {
		_, err := compile(t, module(fill(c.rules))).Evaluate(t.Context(), replay.Request{Query: fill(c.query)})
		wantError(t, err, "was not run")
	}

	annotated := fill("# METADATA\n# schemas:\n# - input: {\"$ref\": \"URL\"}\nallow if rego.metadata.rule()")
	compile(t, module(annotated))

	cache := fill(`{"http.send":{"[{\"method\":\"get\",\"url\":\"URL\"}]":{"status_code":204}}}`)
	if got, err := compile(t, module(send)).Evaluate(t.Context(), replay.Request{BuiltinCache: jsontext.Value(cache)}); err != nil || !got.Allowed {
		t.Errorf("with a recorded answer: got %+v, %v", got, err)
	}
	if n := requests.Load(); n > 0 {
		t.Errorf("the server got %d requests", n)
	}
}

func TestWorkIsBoundedInSteps(t *testing.T) {
	for _, test := range []struct {
		rules string
		fits  bool
	}{
		{`allow if { r := numbers.range(1, 100); some a in r; some b in r; a + b == 200 }`, true},
		{`allow if { r := numbers.range(1, 2000); some a in r; some b in r; a + b == 4000 }`, false},
		// This has few steps of its own, and each call goes through a large operand.
		{`allow if { s := sprintf("%900000d", [1]); some n in numbers.range(1, 2000); not contains(s, "x"); n == 2000 }`, false},
	} {
		got, err := compile(t, module(test.rules)).Evaluate(t.Context(), replay.Request{})
		if got.Allowed != test.fits || errors.Is(err, errTooMuchWork) == test.fits {
			t.Errorf("%s: got %+v, %v", test.rules, got, err)
		}
	}
}

func TestOnlyASlowEvaluationPauses(t *testing.T) {
	for size, slow := range map[int]bool{3: false, 200: true} {
		pauses := 0
		p := compile(t, module(fmt.Sprintf(`allow if { r := numbers.range(1, %d); some a in r; some b in r; a + b < 0 }`, size)))
		if _, err := p.Evaluate(replay.WithPause(t.Context(), func() { pauses++ }), replay.Request{}); err != nil || (pauses > 10) != slow {
			t.Errorf("over %d numbers it paused %d times, and gave %v", size, pauses, err)
		}
	}
}

func TestRunawayPoliciesAreStopped(t *testing.T) {
	const spin = `allow if { r := numbers.range(1, 2000); some a in r; some b in r; some c in r; a + b + c < 0 }`
	p := compile(t, module(spin))
	p.limiter.limits.time = 3 * watchInterval
	_, err := p.Evaluate(t.Context(), replay.Request{})
	wantError(t, err, "time limit")
	wantError(t, err, replay.ErrInterrupted.Error())

	p = compile(t, module(`allow if count([numbers.range(n, 1000000) | some n in numbers.range(1, 10)]) < 0`))
	p.limiter.limits.heap = 8 << 20
	_, err = p.Evaluate(t.Context(), replay.Request{})
	wantError(t, err, "memory limit")
	wantError(t, err, replay.ErrInterrupted.Error())

	ctx, cancel := context.WithTimeout(t.Context(), watchInterval)
	defer cancel()
	if _, err = compile(t, module(spin)).Evaluate(ctx, replay.Request{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the caller's deadline", err)
	}
}

func TestManyQueriesAtOnce(t *testing.T) {
	p := compile(t, module(`n := input.n`))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range maxPrepared + 10 {
				got, err := p.Evaluate(t.Context(), replay.Request{Query: fmt.Sprint("data.authz.n == ", i), Input: jsontext.Value(`{"n":7}`)})
				if err != nil || got.Allowed != (i == 7) {
					t.Errorf("query %d: got %+v, %v", i, got, err)
				}
			}
		})
	}
	group.Wait()
	if len(p.prepared) > maxPrepared {
		t.Errorf("%d queries are kept", len(p.prepared))
	}
}

func BenchmarkEvaluate(b *testing.B) {
	p := compile(b, module(gate))
	request := replay.Request{Input: jsontext.Value(`{"role":"admin","amount":50}`)}
	b.ReportAllocs()
	for b.Loop() {
		if got, err := p.Evaluate(b.Context(), request); err != nil || !got.Allowed {
			b.Fatal(got, err)
		}
	}
}
