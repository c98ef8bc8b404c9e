package server_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// quotingTranscript has "hush" only in the arguments of its first call.
const quotingTranscript = `{"session_id":"s","messages":[{"role":"user","content":"go"},
{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"http_post","arguments":"{\"to\":\"https://a.example\",\"z\":\"hush\"}"}}]},
{"role":"tool","tool_call_id":"a","content":"done"},
{"role":"assistant","tool_calls":[{"id":"b","function":{"name":"pay","arguments":"{}"}}]},
{"role":"tool","tool_call_id":"b","content":"paid"}]}`

// browse signs in, and returns what gets a page or an answer.
func browse(t *testing.T, b *served.Backtrail, token string) func(path string) string {
	jar, err := cookiejar.New(nil)
	check(t, err)
	browser := &http.Client{Jar: jar}
	signedIn, err := browser.PostForm(b.Local.URL+"/signin", url.Values{"token": {token}, "next": {"/impact"}})
	check(t, err)
	check(t, signedIn.Body.Close())
	return func(path string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, b.Local.URL+path, nil)
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := browser.Do(request)
		check(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if check(t, err); response.StatusCode != http.StatusOK {
			t.Errorf("%s gives %d", path, response.StatusCode)
		}
		return string(answer)
	}
}

func testQuotedArguments(t *testing.T, b *served.Backtrail) {
	const tenant, sourceID = "quoting", `http_post({"to":"https://a.example","z":"hush"})`
	lines := `{"event":"provenance","id":"kept","kind":"memory","source_id":"save([\"hush\"])","derived_from":["s/result-1"]}`
	for item := range files.NewReader(files.Options{}).Read("t.json", strings.NewReader(quotingTranscript)) {
		check(t, item.Err)
		lines += "\n" + string(item.Bytes)
	}
	b.Put(t, tenant, schema.Control, lines)
	owner, reader := b.Owner(t, tenant), b.With(t, tenant, api.ScopeRead)
	check(t, owner.Settle(t.Context()))

	// Each of these shows the arguments to a token with the scope, and to no other.
	for _, scopes := range [][]api.Scope{{api.ScopeRead}, {api.ScopeRead, api.ScopePayloads}} {
		get := browse(t, b, b.Token(t, tenant, scopes...))
		for _, prefix := range []string{"/v1", ""} {
			explain, event, session := "/operation?id=s/call-2", "/event?id=s/result-1", "/session?id=s"
			if prefix != "" {
				explain, event, session = "/explain?operation=s/call-2", "/events?id=s/result-1", "/session?session=s"
			}
			for _, path := range []string{
				explain, event, session, "/search?text=http_post", "/boundaries", "/impact?from=source&value=" + url.QueryEscape("http_post(…)"),
			} {
				if answer := get(prefix + path); strings.Contains(answer, "hush") != (len(scopes) == 2) {
					t.Errorf("with %v, %s gives %.3000s", scopes, prefix+path, answer)
				}
			}
		}
	}

	same(t, "by the arguments' text", ids(search(t, reader, api.EventFilter{Text: "hush"})), "")
	same(t, "by the mask", ids(search(t, reader, api.EventFilter{Fields: []string{"source_id=http_post(…)"}})), "s/result-1")
	same(t, "with the scope", ids(search(t, owner, api.EventFilter{Fields: []string{"source_id=" + sourceID}})), "s/result-1")
	_, err := reader.Count(t.Context(), api.CountRequest{EventFilter: api.EventFilter{Fields: []string{"source_id=" + sourceID}}})
	refused(t, err, http.StatusBadRequest, "payloads")
	for _, guess := range []string{sourceID, `http_post({"to*`, `http_post({"wrong`, "http_post(4"} {
		for _, err := range reader.Impact(t.Context(), api.ImpactRequest{From: api.FromSource, Value: guess}) {
			refused(t, err, http.StatusForbidden, "payloads")
		}
	}

	for _, c := range []struct {
		request api.EraseRequest
		want    uint64
	}{
		{api.EraseRequest{Events: []string{"s/call-1"}, Whole: true, DryRun: true}, 1},
		{api.EraseRequest{Sessions: []string{"s"}, Whole: true, DryRun: true}, 0},
		{api.EraseRequest{Texts: []string{"hush"}, DryRun: true}, 0},
		{api.EraseRequest{Sessions: []string{"s"}, Reason: "asked"}, 2},
		{api.EraseRequest{Sessions: []string{"s"}, Reason: "asked again"}, 2},
	} {
		receipt, err := owner.Erase(t.Context(), c.request)
		if check(t, err); receipt.Quoting.Count != c.want {
			t.Errorf("%+v leaves %+v, want %d", c.request, receipt.Quoting, c.want)
		}
	}
	if receipts := all(t, owner.Erasures(t.Context())); receipts[0].Quoting.Count != 2 {
		t.Errorf("the stored receipt is %+v", receipts[0])
	}
	same(t, "after the erasure", ids(search(t, reader, api.EventFilter{Text: "hush"})), "")
}
