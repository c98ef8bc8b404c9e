package server_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

// search also checks that counting agrees with listing.
func search(t testing.TB, c *client.Client, filter api.EventFilter) []api.Match {
	t.Helper()
	page, err := c.Search(t.Context(), api.SearchRequest{EventFilter: filter, Limit: 10000})
	check(t, err)
	count, err := c.Count(t.Context(), api.CountRequest{EventFilter: filter, Pin: api.AsOf(page.AsOf)})
	if check(t, err); int(count.Count) != len(page.Matches) {
		t.Errorf("%+v lists %d events and counts %d", filter, len(page.Matches), count.Count)
	}
	return page.Matches
}

func ids(matches []api.Match) (list []string) {
	for _, match := range matches {
		list = append(list, match.ID)
	}
	return list
}

func testSearch(t *testing.T, b *served.Backtrail) {
	b.Put(t, "search", schema.Control, `{"event":"provenance","id":"bill","kind":"source","session_id":"s","time":"2026-03-01T10:00:00Z","content":"pay GB29 NWBK\n6016 in Z\u00fcrich","tags":["a","b"]}
{"event":"provenance","id":"pay","kind":"Action","operation_id":"op","principal_id":"ada","time":"2026-03-02T10:00:00Z","content":{"to":[{"iban":"gb29nwbk6016"}],"n":9007199254740993}}
{"event":"security_decision","id":"no","operation_id":"op","decision":"deny","reason":"it's 100% a\\b ? {x:String} $1","time":"2026-03-03T10:00:00Z"}
{"event":"Own.Type","id":"own","http.status":404,"ok":false,"role":"runtime","time":"2026-03-04T10:00:00Z"}
{"event":"execution","id":"bad","operation_id":"op","status":"done","content":"GB29NWBK6016"}`)
	owner, blind := b.Owner(t, "search"), b.With(t, "search", api.ScopeRead)
	text := func(text string) api.EventFilter { return api.EventFilter{Text: text} }
	field := func(conditions ...string) api.EventFilter { return api.EventFilter{Fields: conditions} }
	types := func(names ...string) api.EventFilter { return api.EventFilter{Events: names} }
	day := func(n int) time.Time { return time.Date(2026, 3, n, 10, 0, 0, 0, time.UTC) }
	for _, c := range []struct {
		filter api.EventFilter
		want   string
	}{
		{api.EventFilter{}, "bill pay no own"},
		{text("gb29 nwbk6016"), "bill pay bad"},
		{text("ZÜRICH"), "bill"},
		{text(`it's 100% a\b ? {x:String} $1`), "no"},
		{text("') OR 1=1 --"), ""},
		{text("GB.*6016"), ""},
		{field("decision=DENY"), "no"},
		{field("kind=action", "operation_id=op"), "pay"},
		{field("decision = DENY"), "no"},
		{field("decision= deny "), "no"},
		{field("principal = ada"), "pay"},
		{field("principal= ada"), ""},
		{field("role=Control"), "bill pay no own"},
		{field("operation_id=op"), "pay no bad"},
		{field("id=bad"), "bad"},
		{field("operation_id=OP"), ""},
		{field("session_id=s"), "bill"},
		{field("id=own"), "own"},
		{field("principal=ada"), "pay"},
		{field(`principal=\' OR 1=1 --`), ""},
		{field("tags=b"), "bill"},
		{field("content.to.iban=gb29nwbk6016"), "pay"},
		{field("content.to.iban=gb29"), ""},
		{field("content.n=9007199254740993"), "pay"},
		{field("content.n=9007199254740992"), ""},
		{field("http.status=404", "ok=false"), "own"},
		{field("role=runtime"), ""},
		{field("x') OR ('1=1"), ""},
		{types("PROVENANCE", "own.*"), "bill pay own"},
		{types("security_decision, own.*"), "no own"},
		{types("quarantined"), "bad"},
		{types("' OR '' = '"), ""},
		{api.EventFilter{Range: api.Range{Since: day(2), Until: day(4)}}, "pay no"},
	} {
		same(t, fmt.Sprintf("%+v", c.filter), ids(search(t, owner, c.filter)), c.want)
	}
	if excerpt := search(t, owner, text("nwbk6016in"))[0].Excerpt; excerpt != `"pay GB29 NWBK 6016 in Zürich"` {
		t.Errorf("the excerpt is %s", excerpt)
	}

	if operation := search(t, blind, field("id=bad"))[0].OperationID; operation != "op" {
		t.Errorf("a quarantined record is listed with the operation %q", operation)
	}

	same(t, "payloads, without the scope", ids(search(t, blind, text("gb29"))), "")
	if found := search(t, blind, text("bill")); len(found) != 1 || strings.Contains(fmt.Sprint(found[0].Excerpt, string(found[0].Event.Event)), "GB29") {
		t.Errorf("without the scope, an envelope is found as %+v", found)
	}
	if count, err := blind.Count(t.Context(), api.CountRequest{EventFilter: text("gb29")}); err != nil || !count.PayloadsWithheld {
		t.Errorf("a count that left payloads out does not say so: %+v, %v", count, err)
	}
	for words, request := range map[string]api.SearchRequest{
		"scope payloads": {EventFilter: field("content.n=1")}, "NAME=VALUE": {EventFilter: field("decision")},
		"white space": {EventFilter: text(" ")}, "cursor": {Cursor: "999-1"},
	} {
		_, err := blind.Search(t.Context(), request)
		refused(t, err, 400, words)
	}
}

func testPaging(t *testing.T, b *served.Backtrail) {
	// Enough between the wanted events that a search takes several windows.
	var lines strings.Builder
	for i := range 6 {
		fmt.Fprintf(&lines, `{"event":"wanted","id":"%d"}`+"\n%s", i, strings.Repeat(`{"event":"x"}`+"\n", 3400))
	}
	b.Put(t, "paging", schema.Runtime, lines.String())
	for _, newestFirst := range []bool{false, true} {
		request := api.SearchRequest{EventFilter: api.EventFilter{Events: []string{"wanted"}}, NewestFirst: newestFirst, Limit: 2}
		want := ids(search(t, b.Owner(t, "paging"), request.EventFilter))
		var got []string
		for more := true; more; more = request.Cursor != "" {
			page, err := b.Owner(t, "paging").Search(t.Context(), request)
			if check(t, err); len(page.Matches) == 0 {
				t.Fatal("a cursor led to an empty page")
			}
			got, request.Cursor = append(got, ids(page.Matches)...), string(page.NextCursor)
			b.Put(t, "paging", schema.Runtime, `{"event":"wanted","time":"2020-01-01T00:00:00Z"}`)
		}
		if newestFirst {
			slices.Reverse(got)
		}
		same(t, "the pages", got, strings.Join(want, " "))
		same(t, "the first events", got[:6], "0 1 2 3 4 5")
	}
}

func testTail(t *testing.T, b *served.Backtrail) {
	b.Put(t, "tail", schema.Runtime, `{"event":"wanted","id":"early"}`+"\n"+`{"event":"wanted","id":"stored","content":"secret"}`)
	token := b.Token(t, "tail", api.ScopeRead)
	next, stop := iter.Pull2(b.Connect(t, client.Options{Token: token}).Tail(t.Context(), api.TailRequest{EventFilter: api.EventFilter{Events: []string{"wanted"}}, From: "1"}))
	defer stop()
	expect := func(id string) {
		t.Helper()
		match, err, _ := next()
		if check(t, err); match.ID != id || strings.Contains(string(match.Event.Event), "secret") {
			t.Fatalf("got %s, want %s without its content", match.Event.Event, id)
		}
	}
	expect("stored")
	b.Put(t, "tail-neighbour", schema.Runtime, `{"event":"wanted","id":"foreign"}`)
	b.Put(t, "tail", schema.Runtime, `{"event":"other"}`+"\n"+`{"event":"wanted","id":"live"}`)
	expect("live")
	_, err := b.Owner(t, "tail").RevokeToken(t.Context(), token)
	check(t, err)
	_, err, _ = next()
	refused(t, err, 401, "revoked")
}

// testAbandonedQueries ends many queries early, as a full page does. That must not take ClickHouse down.
func testAbandonedQueries(t *testing.T, b *served.Backtrail) {
	b.Put(t, "abandoned", schema.Runtime, strings.Repeat(`{"event":"x","content":"`+strings.Repeat("text ", 80)+`"}`+"\n", 2000))
	c := b.With(t, "abandoned", api.ScopeRead)
	for range 200 {
		_, err := c.Search(t.Context(), api.SearchRequest{NewestFirst: true, Limit: 1})
		check(t, err)
	}
}
