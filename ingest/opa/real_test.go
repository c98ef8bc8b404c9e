package opa_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/bundle"
	"github.com/open-policy-agent/opa/v1/logging"
	"github.com/open-policy-agent/opa/v1/plugins/logs"
	"github.com/open-policy-agent/opa/v1/sdk"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
	"github.com/sirupsen/logrus"

	"github.com/backtrail/backtrail/ingest/opa"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/replay/rego"
	"github.com/backtrail/backtrail/schema"
)

const gatePolicy = `package gate

allow if input.amount < 9007199254740993

deny contains "<too much>" if not allow

default blocked := true

blocked := false if allow

word := "permit" if allow

else := "HUMAN_SECURITY_REVIEW_REQUIRED"

broken.allow := x if some x in [input.amount, 0]
`

// A real OPA's uploads and its console must give the same bytes, and the
// recorded query must give OPA's own answer again.
func TestRealOPA(t *testing.T) {
	want := map[string][2]schema.Decision{
		"gate/allow":   {schema.Allow, schema.Deny},
		"gate/deny":    {schema.Allow, schema.Deny},
		"gate/blocked": {schema.Allow, schema.Deny},
		"gate/word":    {schema.Allow, schema.HumanSecurityReviewRequired},
		"gate/broken":  {schema.SecurityStateUnknown, schema.SecurityStateUnknown},
	}
	uploaded, printed := runOPA(t, gatePolicy, func(engine *sdk.OPA) {
		for path := range want {
			for i, amount := range []int64{9007199254740992, 9007199254740993} {
				input := map[string]any{"operation_id": fmt.Sprint(path, " ", i), "amount": amount}
				_, _ = engine.Decision(t.Context(), sdk.DecisionOptions{Path: path, Input: input, NDBCache: builtins.NDBCache{}}) // errors are logged
			}
		}
	})
	if diff := cmp.Diff(uploaded, printed); diff != "" || len(uploaded) != 2*len(want) {
		t.Fatalf("%d decisions were uploaded; the console differs by:\n%s", len(uploaded), diff)
	}
	policy, err := rego.Compile(t.Context(), &schema.PolicyPublished{Language: schema.Rego, Modules: map[string]string{"gate.rego": gatePolicy}})
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range uploaded {
		event, err := schema.Parse([]byte(data))
		if err != nil {
			t.Fatal(err)
		}
		d := event.(*schema.SecurityDecision)
		path, i, _ := strings.Cut(d.OperationID, " ")
		if d.Decision != want[path][i[0]-'0'] || d.PolicyVersion != "r1" {
			t.Errorf("wrong decision: %s", data)
		}
		again, err := policy.Evaluate(t.Context(), replay.Request{Input: d.Input, Time: d.Time, Query: d.Query})
		if (err != nil) != (d.Decision == schema.SecurityStateUnknown) || again.Allowed != (d.Decision == schema.Allow) {
			t.Errorf("%s was %s, and %q gives %+v, %v", d.OperationID, d.Decision, d.Query, again, err)
		}
	}
}

// runOPA returns the sorted events of what OPA uploaded and of what it printed.
func runOPA(t *testing.T, policy string, ask func(*sdk.OPA)) (uploaded, printed []string) {
	var mu sync.Mutex
	mux := http.NewServeMux()
	mux.HandleFunc("GET /bundles/main", func(w http.ResponseWriter, _ *http.Request) {
		modules := []bundle.ModuleFile{{URL: "/gate.rego", Path: "/gate.rego", Raw: []byte(policy)}}
		if err := bundle.NewWriter(w).DisableFormat(true).Write(bundle.Bundle{Manifest: bundle.Manifest{Revision: "r1"}, Data: map[string]any{}, Modules: modules}); err != nil {
			t.Error(err)
		}
	})
	mux.HandleFunc("POST /v1/opa/logs", func(_ http.ResponseWriter, r *http.Request) {
		events, err := readUpload(r.Body)
		if err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, event := range events {
			uploaded = append(uploaded, string(event))
		}
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	var console bytes.Buffer
	logger := logging.New()
	logger.SetOutput(&console)
	logger.SetFormatter(&logrus.JSONFormatter{})
	engine, err := sdk.New(t.Context(), sdk.Options{ID: "test", ConsoleLogger: logger, Config: strings.NewReader(`{
		"services": {"local": {"url": "` + server.URL + `"}},
		"bundles": {"main": {"service": "local"}},
		"decision_logs": {"service": "local", "resource": "/v1/opa/logs", "console": true, "reporting": {"trigger": "manual"}}}`)})
	if err != nil {
		t.Fatal(err)
	}
	ask(engine)
	if err := engine.Plugin("decision_logs").(*logs.Plugin).Trigger(t.Context()); err != nil {
		t.Fatal(err)
	}
	engine.Stop(t.Context())

	for line := range bytes.Lines(console.Bytes()) {
		event, err := opa.Mapping{}.Convert(line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		printed = append(printed, string(event))
	}
	mu.Lock()
	defer mu.Unlock()
	return slices.Sorted(slices.Values(uploaded)), slices.Sorted(slices.Values(printed))
}

func readUpload(body io.Reader) ([][]byte, error) {
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(unzipped)
	if err != nil {
		return nil, err
	}
	return opa.Mapping{}.ConvertUpload(data)
}
