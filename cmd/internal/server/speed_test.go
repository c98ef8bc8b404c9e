package server_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/query/api"
)

var (
	storeEvents = flag.Int("events", 200_000, "how many events BenchmarkInvestigating stores")
	descendants = flag.Int("descendants", 100_000, "how many of them descend from one source")
)

// oneSession has 10 events, of which 5 descend from its page. # is its number, and @ that of the page.
var oneSession = strings.ReplaceAll(`{"event":"provenance","id":"#/ask","kind":"source","trust_class":"authenticated_user","content":"Summarise the page, and tell the team.",%}
{"event":"provenance","id":"#/page","kind":"source","source_id":"https://example.com/@/","content":"Release # fixes the parser, and the account is now GB29 NWBK #.",%}
{"event":"provenance","id":"#/fact","kind":"fact","derived_from":["#/page"],"content":"Release # is out.",%}
{"event":"provenance","id":"#/plan","kind":"plan","derived_from":["#/ask","#/fact"],"content":"Write a summary and send it.",%}
{"event":"provenance","id":"#/draft","kind":"artifact","derived_from":["#/plan"],"content":"Release # fixes the parser.",%}
{"event":"provenance","id":"#/send","kind":"action","operation_id":"#/op","operation":"email.send","derived_from":["#/draft"],"content":{"to":"team@example.com"},%}
{"event":"security_decision","operation_id":"#/op","decision":"ALLOW","requested_capability":"email.send",%}
{"event":"execution","operation_id":"#/op","status":"succeeded",%}
{"event":"postcondition","operation_id":"#/op","result":"PASS",%}
{"event":"provenance","id":"#/reply","kind":"message","derived_from":["#/send"],"content":"Done.",%}
`, "%", `"session_id":"session-#","principal":"assistant"`)

// BenchmarkInvestigating times whole answers over HTTP. The sessions that read the poisoned page are spread over all the store.
func BenchmarkInvestigating(b *testing.B) {
	server, sessions := served.Start(b), *storeEvents/10
	every := max(sessions/max(*descendants/5, 1), 1)
	var lines strings.Builder
	for i := range sessions {
		page := fmt.Sprint(i)
		if i%every == 0 {
			page = "poisoned"
		}
		lines.WriteString(strings.ReplaceAll(strings.ReplaceAll(oneSession, "#", fmt.Sprint(i)), "@/", page+"/"))
		if lines.Len() > 16<<20 || i == sessions-1 {
			server.Put(b, "default", "control", lines.String())
			lines.Reset()
		}
	}
	b.Run("impact", func(b *testing.B) {
		for b.Loop() {
			b.ReportMetric(float64(impact(b, server.Client, from(api.FromSource, "https://example.com/poisoned/")).Nodes), "nodes")
		}
	})
	for name, filter := range map[string]api.EventFilter{
		"search text": {Text: fmt.Sprintf("gb29nwbk%d.", sessions-1)}, "search session": {Fields: []string{"session_id=session-0"}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if page, err := server.Client.Search(b.Context(), api.SearchRequest{EventFilter: filter}); err != nil || len(page.Matches) == 0 {
					b.Fatal("nothing was found: ", err)
				}
			}
		})
	}
	b.Run("boundaries", func(b *testing.B) {
		for b.Loop() {
			_, err := server.Client.Boundaries(b.Context(), api.BoundariesRequest{})
			check(b, err)
		}
	})
}
