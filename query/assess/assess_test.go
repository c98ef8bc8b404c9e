package assess_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/internal/testrig/pipeline"
	"github.com/backtrail/backtrail/query/assess"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

var histories = flag.Int("histories", 1, "how many seeded histories to try")

func TestMain(m *testing.M) { testrig.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type rig struct {
	*pipeline.Pipeline
	assessor  *assess.Assessor
	stop      func()
	stride    uint64
	long      int
	liveBytes int
	// forgetful keeps no short session in memory.
	forgetful bool
}

func start(t *testing.T) *rig {
	r := &rig{Pipeline: pipeline.Start(t)}
	r.run(t)
	return r
}

func (r *rig) run(t *testing.T) {
	r.assessor = assess.New(r.Store, assess.Options{Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if r.stride > 0 {
		r.assessor.SetStride(r.stride)
	}
	if r.forgetful {
		r.assessor.SetRecent(0)
	}
	if r.long > 0 {
		r.assessor.SetLive(r.long, cmp.Or(r.liveBytes, 1<<30))
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.assessor.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
}

func (r *rig) assessed(t *testing.T, tenant string) *store.View {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	view := r.View(t, tenant)
	if err := r.assessor.Await(ctx, view); err != nil {
		t.Fatal(err)
	}
	return view
}

func (r *rig) exec(t *testing.T, statement string) {
	t.Helper()
	testrig.Exec(t, r.DSN, statement+" SETTINGS mutations_sync = 1")
}

// agreeWithExplain compares the stored verdicts with explanations made from
// scratch, in memory.
func agreeWithExplain(t *testing.T, view *store.View) {
	t.Helper()
	records := must(view.Between(t.Context(), 0, view.Size()))
	stored := map[string]*store.Verdict{}
	for verdict, err := range view.Verdicts(t.Context(), store.AllOf()) {
		if stored[must(verdict, err).OperationID] != nil {
			t.Fatalf("two verdicts on %s", verdict.OperationID)
		}
		stored[verdict.OperationID] = verdict
	}
	operations := map[string]bool{}
	for _, record := range records {
		if record.Event != nil && record.Event.Common().OperationID != "" {
			operations[record.Event.Common().OperationID] = true
		}
	}
	if len(stored) != len(operations) {
		t.Fatalf("%d verdicts on %d operations", len(stored), len(operations))
	}
	for id := range operations {
		want := must(replay.New(replay.NewMemorySource(records), replay.Options{Tenant: view.Tenant()}).Explain(t.Context(), id))
		got := stored[id]
		if findings := string(must(json.Marshal(want.Findings))); got.Findings != findings || int(got.Gaps) != len(want.Gaps) ||
			got.Trust != string(want.Trust.Effective) || got.Executed != want.Executed || got.Blocked != want.Blocked || int(got.Score) != want.Score ||
			got.UntrustedInput != want.RuleOfTwo.UntrustedInput || got.SensitiveData != want.RuleOfTwo.SensitiveData {
			t.Fatalf("at size %d, after %s\nstored %+v\nexplain gives %s, gaps %v, trust %s", view.Size(), records[len(records)-1].Raw, got, findings, want.Gaps, want.Trust.Effective)
		}
	}
}

func TestStoredVerdictsEqualExplainAfterEveryArrival(t *testing.T) {
	for seed := range uint64(2 * *histories) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, h := &rig{Pipeline: pipeline.Start(t)}, &history{Rand: rand.New(rand.NewPCG(seed, 1)), sessions: 24}
			if r.forgetful = seed%2 == 0; !r.forgetful {
				r.long, h.sessions = 5, 6
			}
			r.run(t)
			for h.count < 90 {
				for range 1 + h.IntN(4) {
					event := h.next()
					must(r.Intake.Submit(t.Context(), schema.Channel{Tenant: "a", Role: event.role, Producer: "p"}, "", [][]byte{[]byte(event.text)}))
				}
				agreeWithExplain(t, r.assessed(t, "a"))
			}
			if mismatch := must(r.assessor.Check(t.Context(), r.View(t, "a"), nil)); mismatch != nil {
				t.Error(mismatch)
			}
		})
	}
}

// Steps through a backlog find most keys in memory.
func TestStoredVerdictsEqualExplainAfterABacklog(t *testing.T) {
	r := &rig{Pipeline: pipeline.Start(t), stride: 17}
	for seed := range uint64(2 * *histories) {
		tenant, h := fmt.Sprint("t", seed), &history{Rand: rand.New(rand.NewPCG(seed, 2)), sessions: 24}
		if r.long, r.forgetful = 0, seed%2 == 0; !r.forgetful {
			r.long, h.sessions = 5, 6
		}
		for range 2 {
			lines := map[schema.Role]string{}
			for range 90 {
				event := h.next()
				lines[event.role] += event.text + "\n"
			}
			r.Put(t, tenant, schema.Runtime, lines[schema.Runtime])
			r.Put(t, tenant, schema.Control, lines[schema.Control])
			r.run(t)
			agreeWithExplain(t, r.assessed(t, tenant))
			r.stop()
		}
	}
}

// chain is one action in each of many sessions, each derived from the one before.
func chain(length int) string {
	var lines strings.Builder
	for i := 1; i <= length; i++ {
		fmt.Fprintf(&lines, `{"event":"provenance","id":"n%d","kind":"action","session_id":"s%d","operation_id":"op%d","derived_from":["n%d"]}`+"\n", i, i, i, i-1)
	}
	return lines.String()
}

func trusts(t *testing.T, view *store.View) (classes []string, count uint64) {
	t.Helper()
	for verdict, err := range view.Verdicts(t.Context(), store.AllOf()) {
		if err != nil {
			t.Fatal(err)
		}
		if count++; !slices.Contains(classes, verdict.Trust) {
			classes = append(classes, verdict.Trust)
		}
	}
	return classes, count
}

func TestALateSourceCorrectsEveryVerdictOfALongChain(t *testing.T) {
	r := start(t)
	for _, step := range []struct{ lines, want string }{
		{chain(3000), "unknown"},
		{`{"event":"provenance","id":"n0","kind":"source","trust_class":"external_data"}`, "external_data"},
	} {
		r.Put(t, "a", schema.Runtime, step.lines)
		if classes, count := trusts(t, r.assessed(t, "a")); count != 3000 || !slices.Equal(classes, []string{step.want}) {
			t.Fatalf("%d verdicts with trust %v, want 3000 with %s", count, classes, step.want)
		}
	}
}

func TestAnActivationReopensOnlyWhatCameAfterIt(t *testing.T) {
	r := start(t)
	r.Put(t, "a", schema.Control, `{"event":"policy_activated","policy_version":"1","time":"2026-01-01T00:00:00Z"}
		{"event":"security_decision","operation_id":"early","decision":"ALLOW","policy_version":"1","time":"2026-02-01T00:00:00Z"}
		{"event":"security_decision","operation_id":"late","decision":"ALLOW","policy_version":"1","time":"2026-04-01T00:00:00Z"}`)
	r.assessed(t, "a")
	r.Put(t, "a", schema.Control, `{"event":"policy_activated","policy_version":"2","time":"2026-03-01T00:00:00Z"}`)
	var got []string
	for verdict, err := range r.assessed(t, "a").Verdicts(t.Context(), store.AllOf()) {
		got = append(got, fmt.Sprint(must(verdict, err).AsOf, verdict.Codes))
	}
	if want := []string{"3 []", "4 [stale_policy]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongSessionIsJudgedAgainOnlyWhereItMust(t *testing.T) {
	r := &rig{Pipeline: pipeline.Start(t), long: 2}
	r.run(t)
	node := func(id string, minute int, fields string) string {
		return fmt.Sprintf(`{"event":"provenance","id":%q,"session_id":"s","time":"2026-01-01T00:%02d:00Z",%s}`+"\n", id, minute, fields)
	}
	act := func(id string, minute int) string {
		return node(id, minute, `"kind":"action","operation_id":"`+id+`","derived_from":["page"]`)
	}
	for _, step := range []struct{ lines, want string }{
		{node("page", 1, `"kind":"source","trust_class":"external_data"`) + act("a", 10) + act("b", 20), "[3 [] 3 []]"},
		{act("c", 30), "[3 [] 3 [] 4 []]"},
		{node("late", 15, `"kind":"source","trust_class":"control","data_class":"secret"`), "[5 [] 5 [rule_of_two] 5 [rule_of_two]]"},
		{node("page", 1, `"kind":"source","trust_class":"control"`), "[6 [conflicting_record] 6 [conflicting_record rule_of_two] 6 [conflicting_record rule_of_two]]"},
	} {
		r.Put(t, "a", schema.Runtime, step.lines)
		view := r.assessed(t, "a")
		var got []string
		for verdict, err := range view.Verdicts(t.Context(), store.AllOf()) {
			got = append(got, fmt.Sprint(must(verdict, err).AsOf, verdict.Codes))
		}
		if fmt.Sprint(got) != step.want {
			t.Errorf("after %s got %v, want %s", step.lines, got, step.want)
		}
		agreeWithExplain(t, view)
	}
}

func TestLostInsertsAreMadeAgain(t *testing.T) {
	for _, table := range []string{"verdicts", "readers"} {
		r := start(t)
		r.Put(t, "a", schema.Runtime, chain(3))
		r.assessed(t, "a")
		r.stop()
		r.exec(t, "ALTER TABLE "+table+" DELETE WHERE 1")
		r.run(t)
		agreeWithExplain(t, r.assessed(t, "a"))
		r.Put(t, "a", schema.Runtime, `{"event":"provenance","id":"n0","kind":"source","trust_class":"control"}`)
		agreeWithExplain(t, r.assessed(t, "a"))
	}
}

func TestCheckFindsChangedVerdictsAndRebuildMendsThem(t *testing.T) {
	r := start(t)
	r.Put(t, "a", schema.Runtime, chain(3))
	view := r.assessed(t, "a")
	for statement, want := range map[string]string{
		"ALTER TABLE verdicts UPDATE trust = 'control' WHERE position = 1": "column trust",
		"ALTER TABLE verdicts DELETE WHERE position = 1":                   "no stored verdict",
	} {
		r.exec(t, statement)
		if got := must(r.assessor.Check(t.Context(), view, nil)); got == nil || got.Position != 1 || !strings.Contains(got.Problem, want) {
			t.Errorf("%s: got %v", statement, got)
		}
		if err := r.assessor.Rebuild(t.Context(), view); err != nil {
			t.Fatal(err)
		}
		if got := must(r.assessor.Check(t.Context(), view, nil)); got != nil {
			t.Errorf("after a rebuild: %v", got)
		}
	}
}

func TestShortSessionsThatGoOnPushOutNoLongOne(t *testing.T) {
	r := &rig{Pipeline: pipeline.Start(t), long: 3, liveBytes: 120_000}
	r.run(t)
	acts := func(session string, from, to int) (lines string) {
		for n := from; n < to; n++ {
			lines += fmt.Sprintf(`{"event":"provenance","kind":"action","id":"%s-%d","operation_id":"%[1]s-%[2]d","session_id":%[1]q,"time":"2026-01-01T00:00:%02[2]dZ"}`+"\n", session, n)
		}
		return lines
	}
	put := func(lines string) *store.View {
		r.Put(t, "a", schema.Runtime, lines)
		return r.assessed(t, "a")
	}
	put(acts("long", 0, 4))
	for round := range 10 {
		put(acts(fmt.Sprint("one", round), 0, 2) + acts(fmt.Sprint("other", round), 0, 2))
	}
	// Only a session that has left memory is judged whole, and so has its old verdicts replaced.
	view, replaced := put(acts("long", 4, 5)+acts("one0", 2, 3)+acts("one9", 2, 3)), map[string]int{}
	for verdict, err := range view.Verdicts(t.Context(), store.AllOf()) {
		if must(verdict, err).AsOf == view.Size() {
			replaced[verdict.SessionID]++
		}
	}
	if got := fmt.Sprint(replaced); got != "map[long:1 one0:3 one9:1]" {
		t.Errorf("the last step judged %s", got)
	}
	agreeWithExplain(t, view)
}

// Each would otherwise walk the chain by itself. Only a session that is judged afresh has its first verdict replaced.
func TestShortSessionsThatComeToReachFarAreJudgedAfresh(t *testing.T) {
	const sessions, length = 12, 400
	r := start(t)
	acts := func(name, parents string) (lines string) {
		for n := range sessions {
			lines += fmt.Sprintf(`{"event":"provenance","kind":"action","id":"%s-%d","operation_id":"%[1]s-%[2]d","session_id":"s%[2]d","derived_from":[%s]}`+"\n", name, n, parents)
		}
		return lines
	}
	lines := `{"event":"provenance","kind":"source","id":"n0","trust_class":"external_data"}` + "\n"
	for n := range length {
		lines += fmt.Sprintf(`{"event":"provenance","kind":"fact","id":"n%d","derived_from":["n%d"]}`+"\n", n+1, n)
	}
	r.Put(t, "a", schema.Runtime, lines+acts("near", ""))
	r.assessed(t, "a")
	r.Put(t, "a", schema.Runtime, acts("far", fmt.Sprintf(`"n%d"`, length)))
	view := r.assessed(t, "a")
	for verdict, err := range view.Verdicts(t.Context(), store.AllOf()) {
		if must(verdict, err).AsOf != view.Size() {
			t.Errorf("%s was judged at size %d", verdict.OperationID, verdict.AsOf)
		}
	}
	agreeWithExplain(t, view)
}
