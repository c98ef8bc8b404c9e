package assess_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/internal/testrig/pipeline"
	"github.com/backtrail/backtrail/query/assess"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// judgedBy stops the assessor, and makes a tenant's verdicts those of other rules, which
// trusted everything and read nothing. It leaves an assessor that is not running.
func (r *rig) judgedBy(t *testing.T, tenant string, rules int) {
	t.Helper()
	r.stop()
	where := " WHERE tenant = '" + tenant + "'"
	r.exec(t, fmt.Sprintf("ALTER TABLE verdicts UPDATE rules = %d, trust = 'control'", rules)+where)
	r.exec(t, fmt.Sprintf("ALTER TABLE rejudgings UPDATE rules = %d", rules)+where)
	r.exec(t, "ALTER TABLE readers DELETE"+where+" AND key != 0")
	r.restart()
}

// restart replaces the assessor by one that is not running, and whose slices have two positions.
func (r *rig) restart() {
	r.assessor = assess.New(r.Store, assess.Options{})
	r.assessor.SetStride(8)
}

// expectVerdicts compares how many verdicts are outdated, and then each one's as_of, rejudged_from and trust.
func (r *rig) expectVerdicts(t *testing.T, tenant, want string) {
	t.Helper()
	view := r.View(t, tenant)
	got := fmt.Sprint(must(r.assessor.Outdated(t.Context(), view)), " left:")
	for verdict, err := range view.Verdicts(t.Context(), store.AllOf()) {
		got += fmt.Sprintf(" %d/%d/%s", must(verdict, err).AsOf, verdict.RejudgedFrom, verdict.Trust)
	}
	if got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestVerdictsOfOtherRulesAreReplacedASliceAtATime(t *testing.T) {
	r := start(t)
	for _, rules := range []int{replay.RulesVersion - 1, replay.RulesVersion + 1} {
		tenant := fmt.Sprint("rules-", rules)
		r.Put(t, tenant, schema.Runtime, chain(4))
		r.assessed(t, tenant)
		r.expectVerdicts(t, tenant, "0 left: 4/0/unknown 4/0/unknown 4/0/unknown 4/0/unknown")
		r.judgedBy(t, tenant, rules)
		r.expectVerdicts(t, tenant, "4 left: 4/0/control 4/0/control 4/0/control 4/0/control")
		r.assessor.Advance(t.Context(), tenant)
		r.expectVerdicts(t, tenant, "2 left: 4/4/unknown 4/4/unknown 4/0/control 4/0/control")
		if mismatch := must(r.assessor.Check(t.Context(), r.View(t, tenant), nil)); mismatch != nil {
			t.Errorf("halfway: %v", mismatch)
		}

		// After a restart a new event comes first, and the pass goes on where it was.
		r.restart()
		r.Put(t, tenant, schema.Runtime, `{"event":"execution","operation_id":"op4"}`)
		r.assessor.Advance(t.Context(), tenant)
		r.expectVerdicts(t, tenant, "0 left: 4/4/unknown 4/4/unknown 5/4/unknown 5/0/unknown")

		// What today's rules read is followed from now on.
		r.run(t)
		r.Put(t, tenant, schema.Runtime, `{"event":"provenance","id":"n0","kind":"source","trust_class":"external_data"}`)
		agreeWithExplain(t, r.assessed(t, tenant))
	}
}

func TestALostSliceIsJudgedAgain(t *testing.T) {
	r := start(t)
	r.Put(t, "a", schema.Runtime, chain(2))
	r.assessed(t, "a")
	r.judgedBy(t, "a", 1)
	r.assessor.Advance(t.Context(), "a")
	r.exec(t, "ALTER TABLE verdicts UPDATE rules = 1, trust = 'control' WHERE 1")
	var marker uint64
	if err := testrig.Connect(t, r.DSN).QueryRow(t.Context(), "SELECT max(marker) FROM rejudgings WHERE tenant = 'a'").Scan(&marker); err != nil {
		t.Fatal(err)
	}
	r.exec(t, fmt.Sprint("ALTER TABLE verdicts DELETE WHERE position = ", marker))
	r.restart()
	r.assessor.Advance(t.Context(), "a")
	r.expectVerdicts(t, "a", "0 left: 2/2/unknown 2/2/unknown")
}

func TestCheckFindsTamperingAmongOutdatedVerdicts(t *testing.T) {
	r := start(t)
	r.Put(t, "a", schema.Runtime, chain(12))
	view := r.assessed(t, "a")
	r.judgedBy(t, "a", 1)
	r.assessor.Advance(t.Context(), "a")
	// Each is at a lower position than the last, so it is the first that Check meets.
	for _, test := range []struct{ change, want string }{
		{"DELETE WHERE position = 6", "no stored verdict"},
		{"UPDATE operation_id = 'other' WHERE position = 5", "names another operation"},
		{"UPDATE codes = ['stale_policy'] WHERE position = 4", "not those of its findings"},
		{"UPDATE executed = true, blocked = true WHERE position = 3", "both executed and blocked"},
		{"UPDATE rules = 1, trust = 'control' WHERE position = 1", "column rules"}, // the pass has been here
	} {
		r.exec(t, "ALTER TABLE verdicts "+test.change)
		if got := must(r.assessor.Check(t.Context(), view, nil)); got == nil || !strings.Contains(got.Problem, test.want) {
			t.Errorf("%s: got %v, want %s", test.change, got, test.want)
		}
	}
}

func TestRebuildKeepsVerdictsReadableAndOutlastsItsCaller(t *testing.T) {
	r := start(t)
	r.Put(t, "a", schema.Runtime, chain(2)+`{"event":"note"}`)
	view := r.assessed(t, "a")
	r.stop()
	const forged = "INSERT INTO verdicts (tenant, position, as_of, rules, trust) SELECT 'a', %d, %d, %d, 'control'"
	// One verdict has no operation, and one would outrank every true verdict.
	r.exec(t, fmt.Sprintf(forged, 2, 3, replay.RulesVersion))
	r.exec(t, fmt.Sprintf(forged, 1, 999, replay.RulesVersion))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- r.assessor.Rebuild(ctx, view) }()
	testrig.Eventually(t, "the pass", func() bool { return must(r.assessor.Outdated(t.Context(), view)) > 0 })
	if cancel(); <-ended == nil {
		t.Error("with no assessor running, the rebuild says that it is done")
	}
	if classes, _ := trusts(t, view); !slices.Contains(classes, "unknown") {
		t.Errorf("meanwhile the verdicts have the trust %v", classes)
	}
	r.run(t)
	if err := r.assessor.AwaitRejudged(t.Context(), view); err != nil {
		t.Fatal(err)
	}
	agreeWithExplain(t, view)
}

func TestVerdictsEqualExplainAfterAnUpgradeUnderLoad(t *testing.T) {
	r := &rig{Pipeline: pipeline.Start(t), stride: 40, long: 5}
	h := &history{Rand: rand.New(rand.NewPCG(7, 3)), sessions: 8}
	put := func(events int) {
		for range events {
			event := h.next()
			must(r.Intake.Submit(t.Context(), schema.Channel{Tenant: "a", Role: event.role, Producer: "p"}, "", [][]byte{[]byte(event.text)}))
		}
	}
	r.run(t)
	put(100)
	r.assessed(t, "a")
	r.judgedBy(t, "a", 1)
	r.run(t)
	for range 5 {
		put(6)
		r.assessed(t, "a")
	}
	if err := r.assessor.AwaitRejudged(t.Context(), r.View(t, "a")); err != nil {
		t.Fatal(err)
	}
	agreeWithExplain(t, r.assessed(t, "a"))
}
