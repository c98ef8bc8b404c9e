package integration_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/open-policy-agent/opa/v1/bundle"
	"github.com/open-policy-agent/opa/v1/logging"
	"github.com/open-policy-agent/opa/v1/plugins"
	"github.com/open-policy-agent/opa/v1/sdk"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"

	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/ingest/policyfile"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// Half of the small payments are refused by chance, so replay needs OPA's own dice.
const gateRules = `package gate
default allow := false
allow if { input.amount > 10; input.amount <= data.limit }
allow if { input.amount <= 10; rand.intn("audit", 2) == 0 }
`

func bundleOf(revision string, limit int) []byte {
	var packed bytes.Buffer
	must(0, bundle.NewWriter(&packed).DisableFormat(true).Write(bundle.Bundle{
		Manifest: bundle.Manifest{Revision: revision}, Data: map[string]any{"limit": limit},
		Modules: []bundle.ModuleFile{{URL: "/gate.rego", Path: "/gate.rego", Raw: []byte(gateRules)}},
	}))
	return packed.Bytes()
}

// front is the one address that OPA knows, for its bundle and for Backtrail.
type front struct {
	bundle    atomic.Pointer[[]byte]
	backtrail atomic.Pointer[string] // nil while it is down
	// loseAnswers lets an upload be stored, and then breaks the connection.
	loseAnswers atomic.Bool
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/bundles/main" {
		_, _ = w.Write(*f.bundle.Load())
		return
	}
	target := f.backtrail.Load()
	if target == nil {
		panic(http.ErrAbortHandler)
	}
	forwarded := must(http.NewRequestWithContext(r.Context(), r.Method, *target+r.URL.Path, r.Body))
	forwarded.Header = r.Header
	response, err := http.DefaultClient.Do(forwarded)
	if err != nil || response.Body.Close() != nil || f.loseAnswers.Load() {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(response.StatusCode)
}

func TestOPAThroughAnOutage(t *testing.T) {
	ctx, f := t.Context(), new(front)
	var settings config.Config
	b := served.Start(t, func(c *config.Config) {
		c.OPA.OperationID = []string{"input.call"}
		settings = *c
	})
	f.backtrail.Store(&b.URL)
	address := httptest.NewServer(f)
	defer address.Close()

	guide := example(t, "decision_logs:", guideURL, address.URL, "${BACKTRAIL_TOKEN}", publisher(t, b.Client, schema.Control), "reporting:", "reporting:\n    trigger: manual")
	engine := must(sdk.New(ctx, sdk.Options{ID: "test", Logger: logging.NewNoOpLogger(), Ready: make(chan struct{}),
		Config: bytes.NewBufferString(guide + "bundles: {main: {service: backtrail, trigger: manual}}\n")}))
	defer engine.Stop(ctx)
	trigger := func(plugin string) error { return engine.Plugin(plugin).(plugins.Triggerable).Trigger(ctx) }

	var operations, answers, revisions []string
	decide := func(revision string, limit int) {
		f.bundle.Store(new(bundleOf(revision, limit)))
		must(0, trigger("bundle"))
		for _, amount := range []int{1, 2, 3, 4, 5, 6, 50, 500, 5000} {
			operation := fmt.Sprint("op-", len(operations))
			result := must(engine.Decision(ctx, sdk.DecisionOptions{
				Path: "gate/allow", Input: map[string]any{"call": operation, "tool": "pay", "amount": amount}, NDBCache: builtins.NDBCache{},
			}))
			operations, revisions = append(operations, operation), append(revisions, revision)
			answers = append(answers, map[any]string{true: "ALLOW", false: "DENY"}[result.Result])
		}
	}

	decide("r1", 100)
	must(0, trigger("decision_logs"))
	decide("r1", 100)
	f.loseAnswers.Store(true)
	lost := trigger("decision_logs")
	f.loseAnswers.Store(false)
	f.backtrail.Store(nil)
	must(0, b.Stop())
	decide("r2", 1000)
	if down := trigger("decision_logs"); lost == nil || down == nil {
		t.Fatalf("OPA saw no outage: %v, %v", lost, down)
	}
	b = served.Start(t, func(c *config.Config) { *c = settings })
	f.backtrail.Store(&b.URL)
	must(0, trigger("decision_logs"))

	for revision, limit := range map[string]int{"r1": 100, "r2": 1000} {
		must(b.Client.PublishPolicy(ctx, api.Sender{}, must(policyfile.Load(saved(t, "bundle.tar.gz", string(bundleOf(revision, limit)))))))
	}
	for i, e := range explain(t, b.Client, operations...) {
		d := e.Decisions[0]
		if got, want := []string{string(d.Decision), string(d.Replayed), string(e.Policy.Version)}, []string{answers[i], answers[i], revisions[i]}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v: %s", e.OperationID, got, want, d.NotEvaluable)
		}
	}
	if status := must(b.Client.Status(ctx)); status.Events != uint64(len(operations)+2) || status.Quarantined != 0 {
		t.Errorf("%d decisions and 2 policies were stored as %+v", len(operations), status)
	}
	if r := must(b.Client.WhatIf(ctx, api.WhatIfRequest{Base: "r2"}, new(schema.PolicyPublished))); r.Evaluated != 27 || r.NewlyAllowed != 2 || r.NewlyDenied != 0 {
		t.Errorf("the higher limit should allow the two payments of 500: %+v", r)
	}
}

func testBadUpload(t *testing.T, b *served.Backtrail, tenant string) {
	owner := b.Owner(t, tenant)
	status, _, _ := post(t, b.URL+"/v1/opa/logs", publisher(t, owner, schema.Control), "application/json",
		[]byte(`[7, {"decision_id":"d1","path":"gate/allow","result":true,"timestamp":"2026-03-01T10:00:00Z"}, {"decision_id":"d2","timestamp":"soon"}]`))
	explain(t, owner, "d1")
	if got := must(owner.Status(t.Context())); status != http.StatusOK || got.Events+got.Quarantined != 3 || got.Quarantined == 0 {
		t.Errorf("the answer was %d, and the ledger has %+v", status, got)
	}
}
