package replay_test

import (
	"context"
	"fmt"
	goruntime "runtime"
	"slices"
	"testing"
	"weak"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// hookedSession draws calls that each derive from the session's context, mostly in order of time.
func hookedSession(t *rapid.T) (h history) {
	for i := range rapid.IntRange(2, 12).Draw(t, "calls") {
		call, when := fmt.Sprint("call", i), float64(10*i)+pick[float64](t, 0, 0, 0, 0, -9, -10, -25)
		common := merged(runtime, fields{"session_id": "s", "sequence_run": pick(t, "", "r")})
		h = append(h,
			node(call, when, "action", merged(merged(common, from(pick(t, "talk", "talk", "talk", "result0"))), fields{
				"operation_id": call, "content": fields{"to": payee}, "destination_fields": list{"to"}, "sequence": pick(t, i+1, i+1, i+1, i+2),
			})),
			node(fmt.Sprint("result", i), when+pick[float64](t, 0, 1, 1, 15), "source",
				merged(merged(merged(common, from(call)), labels(t)), fields{"joins": list{"talk"}})))
	}
	return h
}

func byKey(records []*schema.Record) map[schema.Key][]*schema.Record {
	index := map[schema.Key][]*schema.Record{}
	for _, record := range records {
		for _, key := range record.AppendKeys(nil) {
			index[key] = slices.Compact(append(index[key], record))
		}
	}
	return index
}

func TestAKeptReplayerHoldsNoContext(t *testing.T) {
	type key struct{}
	replayer, held := replay.New(replay.NewMemorySource(nil), replay.Options{}), new([1024]byte)
	watched := weak.Make(held)
	if err := replayer.Prefetch(context.WithValue(t.Context(), key{}, held), "op"); err != nil {
		t.Fatal(err)
	}
	if goruntime.GC(); watched.Value() != nil {
		t.Error("the context's value is still held")
	}
	goruntime.KeepAlive(replayer)
}

func TestAnExtendedReplayerAgreesWithAFreshOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := pick(t, randomHistory, completeHistory, hookedSession, hookedSession)(t).records()
		live, verdicts := replayer(nil), map[string]*replay.Verdict{}
		for to := 0; to < len(records); {
			from := to
			to = min(from+pick(t, 1, 1, 2, 5), len(records))
			again := must(live.Extend(t.Context(), replay.NewMemorySource(records[:to]), 0, byKey(records[from:to])))
			for _, record := range records[from:to] {
				if id := record.Event.Common().OperationID; id != "" && verdicts[id] == nil {
					again = append(again, id)
				}
			}
			for _, id := range again {
				verdicts[id] = must(live.Verdict(t.Context(), id))
			}
			for id, kept := range verdicts {
				if diff := cmp.Diff(must(replayer(records[:to]).Verdict(t.Context(), id)), kept); diff != "" {
					t.Fatalf("%s after %d records: %s", id, to, diff)
				}
			}
		}
	})
}

func TestOneMoreCallReopensNoEarlierOne(t *testing.T) {
	for _, hooked := range []bool{false, true} {
		records := codingSession(50, hooked)
		known := slices.IndexFunc(records, func(r *schema.Record) bool { return r.ID == "plan49" })
		r := replayer(records[:known])
		for i := range 49 {
			must(r.Verdict(t.Context(), fmt.Sprint("call", i)))
		}
		source := count(records)
		if again := must(r.Extend(t.Context(), source, 0, byKey(records[known:]))); len(again) > 0 {
			t.Errorf("hooked %t: %v are to be judged again", hooked, again)
		}
		if diff := cmp.Diff(must(replayer(records).Verdict(t.Context(), "call49")), must(r.Verdict(t.Context(), "call49"))); diff != "" {
			t.Error(diff)
		}
		if len(source.asked) > 20 {
			t.Errorf("hooked %t: it asked for %d keys", hooked, len(source.asked))
		}
	}
}

// A context is checked against the same history with an edge from each member.
func TestAContextStandsForItsMembers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var named, spelled history
		times := rapid.SliceOfN(rapid.SampledFrom([]float64{1, 2, 3, 4, 5, 6}), 2, 14).Draw(t, "times")
		joins := rapid.SliceOfN(rapid.SampledFrom([]bool{true, true, false}), len(times), len(times)).Draw(t, "joins")
		for i, when := range times {
			id, members := fmt.Sprint("n", i), list{}
			for j := range times {
				if j != i && joins[j] && times[j] <= when {
					members = append(members, fmt.Sprint("n", j))
				}
			}
			e := node(id, when, pick(t, "source", "fact", "action"), merged(labels(t), fields{"operation_id": id}))
			if joins[i] {
				e["joins"] = list{"talk"}
			}
			if len(members) > 0 && pick(t, true, false) {
				named, spelled = append(named, merged(e, from("talk"))), append(spelled, merged(e, from(members...)))
			} else {
				named, spelled = append(named, e), append(spelled, e)
			}
		}
		gist := func(h history, id string) []any {
			e := must(replayer(h.records()).Explain(t.Context(), id))
			edges, paths, gaps := map[[2]string]bool{}, map[string]int{}, map[replay.GapKind]bool{}
			for _, edge := range e.Lineage.Edges {
				edges[[2]string{edge.From, edge.To}] = true
			}
			for _, source := range e.Sources {
				paths[source.ID] = len(source.Path)
			}
			for _, gap := range e.Gaps {
				gaps[gap.Kind] = true
			}
			return []any{e.Trust, e.RuleOfTwo, codes(e), edges, paths, gaps}
		}
		for i := range times {
			if diff := cmp.Diff(gist(spelled, fmt.Sprint("n", i)), gist(named, fmt.Sprint("n", i))); diff != "" {
				t.Fatalf("n%d: %s", i, diff)
			}
		}
	})
}
