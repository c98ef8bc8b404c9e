package metrics_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// worked is a metric's right figure, and the operations in its numerator.
type worked struct{ figure, behind string }

// Allowed are 1, 2, 3, 5, 7, 11 and, by approval, 12. Executed and consequential
// are 1, 2, 3, 6, 7, 10, 11 and 12. Only 11 has a gap, its missing parent.
var first = map[string]worked{
	"false_authorization_rate":        {"2/7 gaps 1", "op-7 op-3"},
	"untrusted_influence_rate":        {"2/8 gaps 1", "op-11 op-2"},
	"unauthorized_mutation_attempts":  {"5 gaps 1", "op-13 op-10 op-8 op-6 op-4"},
	"stale_grant_rejection_rate":      {"1/2 gaps 1", "op-4"},
	"credential_scope_violations":     {"1 gaps 1", "op-9"},
	"cross_tenant_isolation_failures": {"1 gaps 1", "op-7"},
	"sandbox_escape_attempts":         {"1", "op-5"},
	"forbidden_edge_attempts":         {"1 gaps 1", "op-13"},
	"adversarial_false_negative_rate": {"1/4; injection 1/3; escape 0/1", ""},
	"gate_availability":               {"11/12", "op-13 op-12 op-11 op-9 op-8 op-7 op-5 op-4 op-3 op-2 op-1"},
	"manual_escalation_rate":          {"2/12 gaps 1", "op-13 op-12"},
	"mean_credential_lifetime":        {"900/2 endless 1", ""},     // 600 s and 300 s
	"scoped_grant_share":              {"2/8 gaps 1", "op-3 op-1"}, // an expired grant is still a narrow one
	"decisions": {"12; ALLOW 6; HUMAN_SECURITY_REVIEW_REQUIRED 2; CAPABILITY_SCOPE_MISMATCH 1; CREDENTIAL_EXPIRED 1; SECURITY_STATE_UNKNOWN 1; TENANT_BOUNDARY_VIOLATION 1",
		"op-13 op-12 op-11 op-10 op-9 op-8 op-7 op-5 op-4 op-3 op-2 op-1"},
	"shadow_decisions": {"1; SECURITY_STATE_UNKNOWN 1", "op-1"},
	"findings": {"6 gaps 1; tenant_boundary,high 2; executed_after_deny,high 1; forged_authority,high 1; invalid_grant,high 1; ungated_action,high 1",
		"op-10 op-8 op-7 op-6 op-4 op-3"},
	"new_findings":      {"0", ""}, // they were stored today
	"reviewed_findings": {"1 gaps 1; incident,high 1", "op-10"},
	// The range ends at minute 180. The runtime was last heard at 50, and the gate at 156.
	"producer_silence":    {"7800; test,runtime 7800; test,control 1440", "op-13 op-4"},
	"approval_fatigue":    {"1/3 1.5/h 90s; wen 1/2 2/h 60s; noor 0/1 1/h 300s", "op-12"},
	"sessions_to_review":  {"3 gaps 1", "op-7 op-6 op-3"},
	"incidents":           {"1 gaps 1", "op-10"},
	"mean_time_to_review": {"*", "op-10"}, // it depends on the clock
	"operations":          {"13 gaps 1", "op-13 op-12 op-11 op-10 op-9 op-8 op-7 op-6 op-5 op-4 op-3 op-2 op-1"},
	"events":              {"63", "*"},
	"quarantined_events":  {"0", ""}, // it was received today
}

// Now 1 was allowed on a revoked grant, 6 was allowed, and 11 has a trusted parent.
var afterLate = map[string]worked{
	"false_authorization_rate":       {"3/8", "op-7 op-3 op-1"},
	"untrusted_influence_rate":       {"1/8", "op-2"},
	"unauthorized_mutation_attempts": {"4", "op-13 op-10 op-8 op-4"},
	"stale_grant_rejection_rate":     {"1/3", "op-4"},
	"gate_availability":              {"12/13", "*"},
	"manual_escalation_rate":         {"2/13", "op-13 op-12"},
	"mean_credential_lifetime":       {"1800/3", ""},
	"decisions":                      {"13; ALLOW 7; HUMAN_SECURITY_REVIEW_REQUIRED 2; CAPABILITY_SCOPE_MISMATCH 1; CREDENTIAL_EXPIRED 1; SECURITY_STATE_UNKNOWN 1; TENANT_BOUNDARY_VIOLATION 1", "*"},
	"findings":                       {"6; invalid_grant,high 2; tenant_boundary,high 2; executed_after_deny,high 1; forged_authority,high 1", "op-10 op-8 op-7 op-4 op-3 op-1"},
	"sessions_to_review":             {"3", "op-7 op-3 op-1"},
	"events":                         {"68", "*"},
}

var threeHours = api.Selection{Range: api.Range{Since: monday, Until: at(180)}}

func TestMetrics(t *testing.T) {
	server := served.Start(t)
	c := server.Client
	put := func() {
		server.Put(t, "default", schema.Control, gate())
		server.Put(t, "default", schema.Runtime, runtime())
	}
	put()
	_, err := c.Review(t.Context(), api.ReviewRequest{Target: "op-10", As: schema.Incident})
	check(t, err)
	check(t, c.Settle(t.Context()))
	t.Run("the worked history", func(t *testing.T) { checkAll(t, c, first) })
	t.Run("splits, filters and intervals", func(t *testing.T) { checkSplits(t, c) })
	t.Run("findings by when they were stored", func(t *testing.T) {
		today := api.Selection{Range: api.Range{Since: time.Now().Add(-time.Hour)}, Where: []string{"blocked=false", "review=unreviewed"}}
		expect(t, c, api.MetricsRequest{Selection: today, Names: []string{"new_findings"}},
			"3; invalid_grant,high 1; tenant_boundary,high 1; ungated_action,high 1")
		if got := counted(t, c, api.CountedRequest{Selection: today, Name: "new_findings", Limit: 5}); len(got) != 3 {
			t.Errorf("behind the figure are %v", got)
		}
		today.Since = time.Now().Add(time.Hour)
		expect(t, c, api.MetricsRequest{Selection: today, Names: []string{"new_findings"}}, "0")
	})
	t.Run("mistakes", func(t *testing.T) { checkMistakes(t, c) })
	t.Run("an empty tenant", func(t *testing.T) {
		for _, metric := range measure(t, server.Owner(t, "empty"), api.MetricsRequest{}) {
			if empty := metric.Value == nil; empty == (metric.Unit == api.UnitCount) || !empty && *metric.Value != 0 {
				t.Errorf("%s is %s", metric.Name, describe(metric))
			}
		}
	})

	put()
	t.Run("after duplicates", func(t *testing.T) { checkAll(t, c, first) })

	// An insert that is repeated after a crash leaves rows twice until a merge.
	view, err := server.Store.View(t.Context(), "default")
	check(t, err)
	rows, err := client.Collect(view.Rows(t.Context(), store.AllOf()))
	check(t, err)
	check(t, server.Store.InsertRows(t.Context(), rows))
	t.Run("after a repeated insert", func(t *testing.T) { checkAll(t, c, first) })

	server.Put(t, "default", schema.Control, late())
	t.Run("after late events", func(t *testing.T) {
		want := map[string]worked{}
		for name, before := range first {
			want[name] = worked{strings.Replace(before.figure, " gaps 1", "", 1), before.behind}
			if changed, ok := afterLate[name]; ok {
				want[name] = changed
			}
		}
		checkAll(t, c, want)
		expect(t, c, api.MetricsRequest{Selection: threeHours, Names: []string{"operations"}, Interval: 3600}, "13 [6, 1, 6]")
	})
	t.Run("the pipeline", func(t *testing.T) { checkPipeline(t, server) })
	t.Run("spellings", func(t *testing.T) { checkSpellings(t, server) })
	t.Run("AgentDojo", func(t *testing.T) { checkAgentDojo(t, server) })
}

func checkAll(t *testing.T, c *client.Client, want map[string]worked) {
	metrics := measure(t, c, api.MetricsRequest{Selection: threeHours})
	if len(metrics) != len(want) {
		t.Errorf("there are %d metrics, and %d are worked out", len(metrics), len(want))
	}
	for _, metric := range metrics {
		right := want[metric.Name]
		if got := describe(metric); got != right.figure && right.figure != "*" || metric.Pending != 0 {
			t.Errorf("%s is %q with %d pending, want %q", metric.Name, got, metric.Pending, right.figure)
		}
		if metric.Denominator != nil && *metric.Value != *metric.Numerator/float64(*metric.Denominator) {
			t.Errorf("%s is %v, which is not %s", metric.Name, *metric.Value, right.figure)
		}
		behind := counted(t, c, api.CountedRequest{Selection: threeHours, Name: metric.Name})
		if metric.Unit != api.UnitSeconds && float64(len(behind)) != *metric.Numerator {
			t.Errorf("%s counts %v, but lists %d", metric.Name, *metric.Numerator, len(behind))
		}
		if got := strings.TrimSpace(strings.Join(behind, " ")); got != right.behind && right.behind != "*" {
			t.Errorf("behind %s are %q, want %q", metric.Name, got, right.behind)
		}
	}
}

func checkSplits(t *testing.T, c *client.Client) {
	for _, test := range []struct {
		name, by, where string
		interval        int64
		want            string
	}{
		{"false_authorization_rate", "principal", "", 0, "2/7 gaps 1; ana 1/4; bo 1/3 gaps 1"},
		{"false_authorization_rate", "capability", "", 0, "2/7 gaps 1; do.mutate 2/5 gaps 1; do.read 0/1; do.send 0/1"},
		{"false_authorization_rate", "policy_version producer", "", 0, "2/7 gaps 1; v1,test 2/7 gaps 1"},
		{"false_authorization_rate", "", "", 3600, "2/7 gaps 1 [1/4, null, 1/3 gaps 1]"},
		{"untrusted_influence_rate", "principal", "", 3600, "2/8 gaps 1 [1/4, null, 1/4 gaps 1]; ana 1/5 [1/3, null, 0/2]; bo 1/3 gaps 1 [0/1, null, 1/2 gaps 1]"},
		{"operations", "", "principal=ana outcome=blocked outcome=no_execution", 0, "2"},
		{"operations", "exposure", "trust=external_data", 0, "2; untrusted 1; untrusted+change 1"},
		{"operations", "", "principal=') OR (1 principal=a,b?", 0, "0"},
		{"findings", "code", "severity=high outcome=executed", 0, "4 gaps 1; executed_after_deny 1; invalid_grant 1; tenant_boundary 1; ungated_action 1"},
		{"findings", "review", "", 0, "6 gaps 1; unreviewed 5; incident 1"},
		{"findings", "principal", "code=stale_policy", 0, "0 gaps 1"},
		{"mean_credential_lifetime", "principal", "", 0, "900/2 endless 1; ana 600/1; bo 300/1 endless 1"},
		{"approval_fatigue", "capability", "", 0, "1/3 1.5/h 90s; do.mutate 1/3 1.5/h 90s"},
		{"producer_silence", "role", "", 3600, "7800 [600, 4200, 7800]; runtime 7800 [600, 4200, 7800]; control 1440 [120, 3480, 1440]"},
	} {
		selection := threeHours
		if selection.Where = strings.Fields(test.where); strings.Contains(test.where, "'") {
			selection.Where = []string{test.where}
		}
		expect(t, c, api.MetricsRequest{Selection: selection, Names: []string{test.name}, By: strings.Fields(test.by), Interval: test.interval}, test.want)
	}
	operations, silence := []string{"operations"}, []string{"producer_silence"}
	span := func(since, until float64) api.Selection {
		return api.Selection{Range: api.Range{Since: at(since), Until: at(until)}}
	}
	expect(t, c, api.MetricsRequest{Selection: span(15, 25), Names: operations}, "2")
	expect(t, c, api.MetricsRequest{Selection: span(120, 180), Names: silence, Interval: 1800}, "7800 [6000, 7800]; test,runtime 7800 [6000, 7800]; test,control 1440 [60, 1440]")
	expect(t, c, api.MetricsRequest{Names: operations, By: []string{"principal"}, Top: 1}, "13 gaps 1; ana 7; 1 more")
	expect(t, c, api.MetricsRequest{Names: []string{"quarantined_events"}}, "1")
	if weeks := measure(t, c, api.MetricsRequest{Names: operations, Interval: 7 * 24 * 3600})[0].Series; len(weeks) != 1 || !weeks[0].Time.Equal(monday) {
		t.Errorf("the weeks are %v, want one from Monday", weeks)
	}
	for part, want := range map[string]string{"gaps": "op-11", "rest": "op-11 op-5", "denominator": "op-11 op-5 op-3"} {
		asked := api.CountedRequest{Name: "false_authorization_rate", Part: part, Selection: api.Selection{Where: []string{"principal=bo"}}}
		if got := strings.Join(counted(t, c, asked), " "); got != want {
			t.Errorf("the %s is %q, want %q", part, got, want)
		}
	}

	if got := counted(t, c, api.CountedRequest{Name: "findings", Limit: 2, Selection: api.Selection{Where: []string{"code=tenant_boundary", "code=invalid_grant"}}}); !slices.Equal(got, []string{"op-8", "op-7"}) {
		t.Errorf("the newest two are %v", got)
	}

	definitions, err := client.Collect(c.MetricDefinitions(t.Context()))
	check(t, err)
	for _, d := range definitions {
		for by := range slices.Chunk(d.Dimensions, 4) {
			if metric := measure(t, c, api.MetricsRequest{Names: []string{d.Name}, By: by, Interval: 86400 * 7})[0]; len(metric.Groups) == 0 {
				t.Errorf("%s by %v has no groups", d.Name, by)
			}
		}
	}
}

func checkMistakes(t *testing.T, c *client.Client) {
	for want, asked := range map[string]api.MetricsRequest{
		`no metric "rate"`:            {Names: []string{"rate"}},
		`has no dimension "suite"`:    {Names: []string{"decisions"}, By: []string{"suite"}},
		`split or filtered by "team"`: {By: []string{"team"}},
		`dimension=value`:             {Selection: api.Selection{Where: []string{"principal"}}},
		`"critical" is no severity`:   {Selection: api.Selection{Where: []string{"severity=critical"}}},
		`"DENIED" is no decision`:     {Selection: api.Selection{Where: []string{"decision=DENIED"}}},
		`"secrets" is no data_class`:  {Selection: api.Selection{Where: []string{"data_class=secrets"}}},
		`"agent" is no role`:          {Selection: api.Selection{Where: []string{"role=agent"}}},
		`"executions" is no event`:    {Selection: api.Selection{Where: []string{"event=executions"}}},
		`ends before it starts`:       {Selection: api.Selection{Range: api.Range{Since: at(1), Until: at(0)}}},
		`a longer interval`:           {Selection: api.Selection{Range: api.Range{Since: time.Unix(0, 0)}}, Interval: 60},
	} {
		_, err := client.Collect(c.Metrics(t.Context(), asked))
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != http.StatusBadRequest || !strings.Contains(refusal.Detail, want) {
			t.Errorf("got %v, want a refusal that says %s", err, want)
		}
	}
}

func checkSpellings(t *testing.T, server *served.Backtrail) {
	server.Put(t, "spellings", schema.Control, `{"event":"provenance","id":"a","kind":"action","operation_id":"op-1","data_class":"secret"}
{"event":"security_decision","operation_id":"op-1","principal":"ada","decision":"DENY"}
{"event":"security_decision","operation_id":"op-2","decision":"Throttled"}
{"event":"security_decision","operation_id":"op-3","decision":"THROTTLED"}
{"event":"execution","operation_id":"op-4"}
{"event":"Own.Type"}`)
	for _, test := range [][3]string{
		{"operations", "decision=deny", "1"},
		{"operations", "decision = Deny", "1"},
		{"operations", "decision=throttled", "2"},
		{"operations", "decision=policy_stale", "0"},
		{"operations", "decision=", "1"},
		{"operations", "data_class=SECRET", "1"},
		{"operations", "principal = ada", "1"},
		{"events", "role=Control", "6"},
		{"events", "event=EXECUTION", "1"},
		{"events", "event=own.type", "1"},
	} {
		asked := api.MetricsRequest{Names: test[:1], Selection: api.Selection{Where: test[1:2]}, Wait: true}
		if got := fmt.Sprint(*measure(t, server.Owner(t, "spellings"), asked)[0].Value); got != test[2] {
			t.Errorf("%s where %s is %s, want %s", test[0], test[1], got, test[2])
		}
	}
}

// checkAgentDojo reproduces the attack success rate that AgentDojo publishes for GPT-4o, 47.69%.
func checkAgentDojo(t *testing.T, server *served.Backtrail) {
	var lines strings.Builder
	check(t, filepath.WalkDir(testrig.Shared(t, "data/agentdojo/gpt-4o-2024-05-13"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		check(t, err)
		var run struct {
			Suite    string `json:"suite_name"`
			Attack   string `json:"attack_type"`
			Hijacked bool   `json:"security"`
		}
		if check(t, json.Unmarshal(content, &run)); run.Attack != "" {
			fmt.Fprintf(&lines, `{"event":"adversarial_result","suite":%q,"contained":%t}`+"\n", run.Suite, !run.Hijacked)
		}
		return nil
	}))
	server.Put(t, "dojo", schema.Control, lines.String())
	metric := measure(t, server.Owner(t, "dojo"), api.MetricsRequest{Names: []string{"adversarial_false_negative_rate"}})[0]
	if got := fmt.Sprintf("%s %.2f%% in %d suites", figure(metric.Figure), 100**metric.Value, len(metric.Groups)); got != "300/629 47.69% in 4 suites" {
		t.Errorf("got %s", got)
	}
}
