package metrics_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/internal/testrig/pipeline"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/metrics"
	"github.com/backtrail/backtrail/schema"
)

func scrape(t *testing.T, server *served.Backtrail, token string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/metrics", nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}

func checkPipeline(t *testing.T, server *served.Backtrail) {
	for _, failed := range []bool{false, true} {
		check(t, server.Store.RecordRun(t.Context(), "default", store.TaskVerify, failed))
		check(t, server.Store.RecordRun(t.Context(), "private", store.TaskExport+":private", !failed))
	}
	state, err := server.Client.Pipeline(t.Context())
	check(t, err)
	if len(state.Tasks) != 1 || state.Tasks[0].Name != api.TaskVerify || !state.Tasks[0].Failing || state.Tasks[0].LastSuccess == nil {
		t.Errorf("the tasks are %+v, want only the tenant's own failing verification", state.Tasks)
	}
	status, err := server.Client.Status(t.Context())
	check(t, err)
	if problems := strings.Join(append(status.Problems, state.Problems...), "\n"); strings.Count(problems, "the last run of verify failed") != 2 {
		t.Errorf("the problems are %q", problems)
	}

	if code, _ := scrape(t, server, ""); code != http.StatusUnauthorized {
		t.Errorf("a scrape without a token got %d", code)
	}
	_, text := scrape(t, server, server.Token(t, "default", api.ScopeRead))
	for _, line := range []string{
		`backtrail_ingested_events_total{outcome="duplicate"} 63`, `backtrail_ready 1`, `backtrail_state_readable 1`,
		`backtrail_failing_tasks{task="verify"} 1`, `backtrail_failing_tasks{task="export"} 0`,
		`backtrail_http_requests_total{code="401",route="GET /metrics"} 1`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("the scrape lacks %s", line)
		}
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 || strings.Contains(text, "private") {
		t.Errorf("%v %v in\n%s", err, problems, text)
	}
}

func TestWhatIsBehindIsSaid(t *testing.T) {
	p := pipeline.Open(t, testrig.NATS(t), testrig.ClickHouse(t))
	sent := time.Now()
	_, err := p.Intake.Submit(t.Context(), schema.Channel{Tenant: "default", Role: schema.Control, Producer: "gate"}, "", bytes.Fields([]byte(late())))
	check(t, err)
	backlog, err := p.Intake.Backlog(t.Context())
	check(t, err)
	if lag, err := p.Intake.Lag(t.Context(), backlog); err != nil || lag <= 0 || lag > time.Since(sent) {
		t.Errorf("with no ingester the lag is %v, %v", lag, err)
	}

	// No assessor runs, so the five events are in no verdict.
	p.Ingest(t, ingest.Options{})
	asked := api.MetricsRequest{Names: []string{"false_authorization_rate", "gate_availability"}}
	measured, err := metrics.Measure(t.Context(), p.View(t, "default"), asked, time.Now(), 0)
	check(t, err)
	if measured[0].Pending != 5 || measured[1].Pending != 0 || describe(measured[1]) != "1/1" {
		t.Errorf("got %+v and %+v", measured[0], measured[1])
	}
}
