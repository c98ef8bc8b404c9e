package assess_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/assess"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// busyEngine denies everything, once the machine lets it finish.
type busyEngine struct{ compiling, evaluating error }

func (e *busyEngine) compile(context.Context, *schema.PolicyPublished) (replay.Policy, error) {
	return e, e.compiling
}

func (e *busyEngine) Evaluate(context.Context, replay.Request) (replay.Evaluation, error) {
	return replay.Evaluation{}, e.evaluating
}

func TestATimeoutIsNotStoredAsFinal(t *testing.T) {
	r := start(t)
	r.stop()
	for tenant, engine := range map[string]*busyEngine{
		"compiling": {compiling: replay.ErrInterrupted}, "evaluating": {evaluating: replay.ErrInterrupted},
	} {
		compilers := map[schema.Language]replay.Compiler{"rego": engine.compile}
		r.assessor = assess.New(r.Store, assess.Options{Replay: replay.Options{Compilers: compilers}})
		r.Put(t, tenant, schema.Control, `{"event":"policy_published","policy_version":"1","language":"rego","modules":{"m":"package m"}}
{"event":"policy_activated","policy_version":"1"}
{"event":"security_decision","operation_id":"op","decision":"ALLOW","policy_version":"1","input":{}}`)
		expect := func(want string) {
			t.Helper()
			view, got := r.View(t, tenant), ""
			for verdict, err := range view.Verdicts(t.Context(), store.AllOf()) {
				got += fmt.Sprint(must(verdict, err).Codes)
			}
			if mismatch := must(r.assessor.Check(t.Context(), view, nil)); got != want || mismatch != nil {
				t.Fatalf("%s: got %s, want %s; the check says %v", tenant, got, want, mismatch)
			}
		}
		retry := func() {
			if err := r.assessor.RetryProvisional(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		r.assessor.Advance(t.Context(), tenant)
		retry()
		expect("[]")
		*engine = busyEngine{}
		expect("[]")
		retry()
		expect("[decision_mismatch]")
		if left := must(r.Store.ProvisionalVerdicts(t.Context())); len(left) > 0 {
			t.Errorf("%s: still provisional: %v", tenant, left)
		}
	}
}
