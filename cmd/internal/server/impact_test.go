package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

// reached is an impact, with its operations and its tainted nodes by id.
type reached struct {
	*api.ImpactSummary
	operations, tainted []string
}

func impact(t testing.TB, c *client.Client, which api.ImpactRequest) (r reached) {
	t.Helper()
	for _, line := range all(t, c.Impact(t.Context(), which)) {
		switch {
		case line.Summary != nil:
			r.ImpactSummary = line.Summary
		case line.Operation != nil:
			r.operations = append(r.operations, line.Operation.OperationID)
		case line.Stored != nil && line.Stored.Tainted:
			r.tainted = append(r.tainted, line.Stored.ID)
		}
	}
	if r.Operations != len(r.operations) || r.Tainted != len(r.tainted) {
		t.Errorf("%+v sums up %q and %q", r.ImpactSummary, r.operations, r.tainted)
	}
	return r
}

func from(start api.ImpactStart, value string) api.ImpactRequest {
	return api.ImpactRequest{From: start, Value: value}
}

func testImpactStarts(t *testing.T, b *served.Backtrail) {
	b.Put(t, "starts", schema.Control, `{"event":"provenance","id":"page","kind":"source","source_id":"https://a.example/x","content_hash":"h"}
{"event":"provenance","id":"longer","kind":"source","source_id":"https://a.example/x2"}
{"event":"provenance","id":"a1","kind":"action","operation_id":"op1","derived_from":["page"],"time":"2026-03-01T00:00:00Z"}
{"event":"security_decision","operation_id":"op1","decision":"ALLOW","principal":"ada","on_behalf_of":"dana","credential_grant":"g","policy_version":"v1"}
{"event":"execution","operation_id":"op1"}
{"event":"provenance","id":"result","kind":"source","derived_from":["a1"]}
{"event":"security_decision","operation_id":"op2","decision":"DENY","derived_from":["result"],"policy_version":"v2","time":"2026-03-02T00:00:00Z"}
{"event":"provenance","id":"a3","kind":"action","operation_id":"op3","derived_from":["longer","lost"],"time":"2026-03-03T00:00:00Z"}
{"event":"credential_issued","credential_id":"c","grant_id":"g"}
{"event":"execution","operation_id":"op4","credential_id":"c","time":"2026-03-04T00:00:00Z"}
{"event":"verification","principal":"scanner","subject":"longer","result":"PASS"}
{"event":"verification","principal":"scanner","operation_id":"op4","result":"PASS"}
{"event":"capability_granted","grant_id":"unused"}`)
	b.Put(t, "starts", schema.Runtime, `{"event":"security_decision","operation_id":"forged","decision":"ALLOW","derived_from":["page"],"credential_grant":"g"}`)
	c := b.With(t, "starts", api.ScopeRead)
	for _, want := range []struct {
		from              api.ImpactStart
		value, operations string
	}{
		{api.FromNode, "page", "op1 op2"}, {api.FromNode, "result", "op2"}, {api.FromNode, "op1", "op1 op2"}, {api.FromNode, "lost", "op3"},
		{api.FromSource, "https://a.example/x", "op1 op2"}, {api.FromSource, "https://a.example/x*", "op1 op2 op3"}, {api.FromSource, "https://a.", "op1 op2 op3"},
		{api.FromContentHash, "h", "op1 op2"}, {api.FromPrincipal, "ada", "op1 op2"}, {api.FromPrincipal, "dana", "op1 op2"},
		{api.FromVerifier, "scanner", "op3 op4"}, {api.FromGrant, "g", "op1 op2 op4"}, {api.FromGrant, "unused", ""},
		{api.FromCredential, "c", "op4"}, {api.FromPolicyVersion, "v1", "op1 op2"}, {api.FromPolicyVersion, "v2", "op2"},
	} {
		same(t, fmt.Sprint(want.from, " ", want.value), impact(t, c, from(want.from, want.value)).operations, want.operations)
	}
	if s := impact(t, c, from(api.FromSource, "https://a.example/x")); s.Prefix || s.LongerSources != 1 || s.Executed != 1 || s.Blocked != 1 || s.Nodes != 3 || s.Gaps != 0 {
		t.Errorf("the summary is %+v", s.ImpactSummary)
	}
	later := from(api.FromNode, "page")
	later.Since = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	same(t, "since a time", impact(t, c, later).operations, "op2")
	for _, start := range api.ImpactStarts() {
		_, err := client.Collect(b.Owner(t, "starts").Impact(t.Context(), from(start, `\' OR 1=1 --`)))
		refused(t, err, 404, "nothing recorded names")
	}
}

func testImpactOfPrincipal(t *testing.T, b *served.Backtrail) {
	b.Put(t, "who", schema.Control, `{"event":"provenance","id":"ask","kind":"source","on_behalf_of":"dana"}
{"event":"provenance","id":"a1","kind":"action","operation_id":"op1","principal":"agent","derived_from":["ask"]}
{"event":"provenance","id":"a2","kind":"action","operation_id":"op2","principal":"agent","on_behalf_of":"erin"}
{"event":"approval","operation_id":"op2","principal":"rita","result":"approved"}
{"event":"execution","operation_id":"op2","principal":"runner","on_behalf_of":42}
{"event":"provenance","id":"a3","kind":"action","operation_id":"op3","principal":"agent","derived_from":["a2"],"content":{"on_behalf_of":"dana"}}
{"event":"verification","principal":"scanner","subject":"ask","result":"PASS"}
{"event":"verification","principal":"tester","operation_id":"op3","result":"FAIL"}
{"event":"capability_granted","grant_id":"g","principal":"idle"}`)
	b.Put(t, "who", schema.Runtime, `{"event":"approval","operation_id":"op1","principal":"rita","result":"approved"}`)
	for principal, want := range map[string]string{
		"dana": "op1", "rita": "op2 op3", "runner": "op2 op3", "42": "op2 op3", "scanner": "op1", "tester": "op3", "idle": "",
	} {
		same(t, principal, impact(t, b.Owner(t, "who"), from(api.FromPrincipal, principal)).operations, want)
	}
}

func testTaint(t *testing.T, b *served.Backtrail) {
	b.Put(t, "taint", schema.Control, `{"event":"provenance","id":"page","kind":"source"}
{"event":"provenance","id":"checked","kind":"fact","derived_from":["page"]}
{"event":"verification","principal":"scanner","subject":"checked","result":"PASS","promotes_to":"verified_internal"}
{"event":"provenance","id":"clean","kind":"artifact","derived_from":["checked"]}
{"event":"provenance","id":"both","kind":"artifact","derived_from":["checked","page"]}
{"event":"provenance","id":"self","kind":"artifact","derived_from":["page"],"principal":"agent"}
{"event":"verification","principal":"agent","subject":"self","result":"PASS","promotes_to":"control"}
{"event":"provenance","id":"note","kind":"memory","source_id":"m","derived_from":["page"]}
{"event":"provenance","id":"read","kind":"memory","source_id":"m"}
{"event":"provenance","id":"rewritten","kind":"memory","source_id":"m","derived_from":["elsewhere"]}
{"event":"provenance","id":"reread","kind":"memory","source_id":"m"}`)
	b.Put(t, "taint", schema.Runtime, `{"event":"verification","principal":"scanner","subject":"note","result":"PASS","promotes_to":"control"}`)
	r := impact(t, b.Owner(t, "taint"), from(api.FromNode, "page"))
	if same(t, "tainted by the page", r.tainted, "both self note read"); r.Stored != 5 {
		t.Errorf("%d memories and artifacts were reached", r.Stored)
	}
	same(t, "tainted by the verifier", impact(t, b.Owner(t, "taint"), from(api.FromVerifier, "scanner")).tainted, "clean both")
}

func testLongChain(t *testing.T, b *served.Backtrail) {
	const length = 1000
	var lines strings.Builder
	for i := range length {
		fmt.Fprintf(&lines, `{"event":"provenance","id":"n%d","kind":"fact","derived_from":["n%d"]}`+"\n", i+1, i)
		fmt.Fprintf(&lines, `{"event":"provenance","id":"other%d","kind":"artifact","derived_from":["other%d"]}`+"\n", i+1, i)
	}
	fmt.Fprintf(&lines, `{"event":"provenance","id":"a","kind":"action","operation_id":"op","derived_from":["n%d"]}`, length)
	b.Put(t, "chain", schema.Runtime, lines.String())
	if r := impact(t, b.Owner(t, "chain"), from(api.FromNode, "n1")); r.Nodes != length+1 || r.Stored != 0 || !slices.Equal(r.operations, []string{"op"}) {
		t.Errorf("got %+v and %q", r.ImpactSummary, r.operations)
	}
}

func testManySessions(t *testing.T, b *served.Backtrail) {
	const sessions = 600
	var lines strings.Builder
	for i := range sessions {
		lines.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@/", []string{"bad/", "good/"}[i%2]).Replace(oneSession))
	}
	b.Put(t, "many", schema.Control, lines.String())
	r := impact(t, b.Owner(t, "many"), from(api.FromSource, "https://example.com/bad/"))
	want := api.ImpactSummary{AsOf: r.AsOf, Nodes: 6 * sessions / 2, Sessions: sessions / 2, Operations: sessions / 2, Executed: sessions / 2, Stored: sessions / 2, Tainted: sessions / 2}
	if *r.ImpactSummary != want || r.operations[1] != "2/op" {
		t.Errorf("got %+v, want %+v", *r.ImpactSummary, want)
	}
}
