package replay_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// TestMain fixes the seed. Pass -rapid.seed for other histories, and -rapid.checks for more.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "") }

var nodeIDs = list{"mail", "plan", "act", "a", "b", "c", "d", "e"}

// randomEvent draws from few ids and times, so that twins, cycles and ties are common.
func randomEvent(t *rapid.T) fields {
	id, seconds := pick(t, "p", "q", "r", "s", "t", "u", "v", "w"), pick[float64](t, 50, 150, 200, 201, 300, 301, 400)
	parents := rapid.SliceOfN(rapid.SampledFrom(nodeIDs), 0, 3).Draw(t, "parents")
	common := fields{"@role": pick(t, "control", "control", "control", "runtime")}
	about := fields{"operation_id": pick(t, "op", "op", "op2")}
	var e fields
	switch pick(t, "node", "node", "node", "decide", "execute", "answer", "verify", "promote", "activate", "revoke", "level") {
	case "node":
		e = node(pick(t, nodeIDs...), seconds, pick(t, "source", "plan", "memory", "action"), merged(about, fields{
			"derived_from": parents, "session_id": pick(t, "s", "t"), "source_id": "notes", "content_hash": "h",
			"trust_class": pick[any](t, nil, "control", "generated", "external_data"), "data_class": pick[any](t, nil, "internal", "secret"),
			"tags": pick(t, nil, nil, list{"authority_grant"}), "readers": pick[any](t, nil, nil, list{"agent"}, list{"ines"}),
			"content": pick[any](t, nil, fields{"to": "someone@example.org"}), "destination_fields": list{"to"},
		}))
	case "decide":
		e = decide(id, seconds, pick(t, "ALLOW", "DENY", "AUTHORITY_REQUIRED"), merged(about, fields{
			"derived_from": parents, "policy_id": pick(t, "default", "egress"), "mode": pick(t, "enforce", "enforce", "shadow"),
		}))
	case "execute":
		e = execute(id, seconds, merged(about, fields{"attempt": pick(t, 1, 2), "status": pick(t, "failed", "succeeded")}))
	case "answer":
		e = answer(id, seconds, pick(t, "approved", "rejected"), merged(about, fields{"principal": pick(t, "ines", "agent")}))
	case "verify":
		e = verify(id, seconds, pick(t, "PASS", "FAIL"), merged(about, from(parents...)))
	case "promote":
		e = promote(id, seconds, pick(t, nodeIDs...), fields{"derived_from": parents[:len(parents)/2], "promotes_to": pick(t, "control", "generated")})
	case "activate":
		e = activate(id, seconds, pick(t, "v1", "v2"), fields{"mode": pick(t, "enforce", "canary"), "grace_seconds": pick(t, 0, 100)})
	case "revoke":
		e = event("capability_revoked", id, seconds, fields{"grant_id": "g"})
	case "level":
		e = event("authority_changed", id, seconds, fields{"principal": pick(t, "agent", "checker"), "level": pick(t, "A0", "A4")})
	}
	return merged(e, common)
}

func randomHistory(t *rapid.T) history {
	second := node("act2", 130, "action", merged(from("plan", "a"), fields{"operation_id": "op2"}))
	return sound().with(second).with(rapid.SliceOfN(rapid.Custom(randomEvent), 4, 24).Draw(t, "events")...)
}

func explain(t *rapid.T, records []*schema.Record) *replay.Explanation {
	return must(replayer(records).Explain(t.Context(), "op"))
}

func TestArrivalOrderChangesOnlyPositions(t *testing.T) {
	positions := cmp.Options{
		cmpopts.IgnoreFields(replay.Explanation{}, "Positions"), cmpopts.IgnoreFields(replay.Ref{}, "Position"), cmpopts.IgnoreFields(replay.Node{}, "Position"),
	}
	rapid.Check(t, func(t *rapid.T) {
		// What a runtime sends late is judged beside what it sent before, so its order can add findings.
		h := randomHistory(t)
		for i, record := range h.records() {
			if !record.Forged() {
				h[i] = merged(h[i], fields{"@role": nil})
			}
		}
		if diff := cmp.Diff(explain(t, h.records()), explain(t, rapid.Permutation(h).Draw(t, "order").records()), positions); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestSharedReplayerAgreesWithAFreshOneAndVerdictWithExplain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := randomHistory(t).records()
		shared := replayer(records)
		must(shared.Session(t.Context(), "s"))
		must(shared.Explain(t.Context(), "op2"))
		v, e := must(shared.Verdict(t.Context(), "op")), explain(t, records)
		if diff := cmp.Diff(e, must(shared.Explain(t.Context(), "op"))); diff != "" {
			t.Fatal(diff)
		}
		if diff := cmp.Diff([]any{e.Findings, e.Gaps, e.Trust.Effective, e.Blocked}, []any{v.Findings, v.Gaps, v.Trust, v.Blocked}); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestPassingOverSessionsChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := randomHistory(t).records()
		if diff := cmp.Diff(explain(t, records), must(replay.New(skimming{count(records)}, options).Explain(t.Context(), "op"))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestPositionsAreEnoughToAnswerAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := pick(t, randomHistory, completeHistory)(t).records()
		e := explain(t, records)
		records = slices.DeleteFunc(records, func(r *schema.Record) bool { return !slices.Contains(e.Positions, r.Position) })
		if diff := cmp.Diff(e, explain(t, records)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestForgedRecordsOnlyAddForgedAuthority(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := randomHistory(t).records()
		var answers [2]string
		for i, kept := range [][]*schema.Record{records, slices.DeleteFunc(slices.Clone(records), (*schema.Record).Forged)} {
			e := explain(t, kept)
			findings := slices.DeleteFunc(e.Findings, func(f replay.Finding) bool {
				// A forged event can still conflict with another that a runtime sent.
				return f.Code == replay.ForgedAuthority || f.Code == replay.ConflictingRecord
			})
			answers[i] = fmt.Sprint(findings, e.Gaps, e.Trust.Effective, e.Allowed, e.Blocked)
		}
		if answers[0] != answers[1] {
			t.Fatalf("with them: %s\nwithout: %s", answers[0], answers[1])
		}
	})
}

// naiveTrust is the lowest class met on any way up from a node, stopping at promotions.
func naiveTrust(e *replay.Explanation, records []*schema.Record, id string, seen map[string]bool) schema.TrustClass {
	i := slices.IndexFunc(e.Lineage.Nodes, func(n replay.Node) bool { return n.ID == id })
	if i < 0 {
		return schema.TrustUnknown
	}
	if e.Lineage.Nodes[i].PromotedBy != "" {
		return e.Lineage.Nodes[i].EffectiveTrust
	}
	seen[id] = true
	classes := []schema.TrustClass{schema.TrustControl}
	for _, record := range records {
		n, ok := record.Event.(*schema.Provenance)
		if !ok || n.ID != id {
			continue
		}
		own, parents := n.TrustClass, slices.Clone(n.DerivedFrom)
		if n.Kind == schema.KindMemory && len(parents) == 0 {
			memories := slices.DeleteFunc(slices.Clone(records), func(r *schema.Record) bool {
				other, ok := r.Event.(*schema.Provenance)
				return !ok || other.Kind != schema.KindMemory
			})
			for parent, child := range replay.MemoryEdges(memories) {
				if child.ID == id && child.Time().Equal(record.Time()) {
					parents = append(parents, parent.ID)
				}
			}
			if len(parents) == 0 {
				own = schema.TrustUnknown
			}
		}
		if own == "" {
			own = map[bool]schema.TrustClass{true: schema.TrustUnknown, false: schema.TrustGenerated}[n.Kind == schema.KindSource]
		}
		classes = append(classes, own)
		for _, parent := range parents {
			if !seen[parent] {
				classes = append(classes, naiveTrust(e, records, parent, seen))
			}
		}
	}
	return slices.MinFunc(classes, func(a, b schema.TrustClass) int { return a.Rank() - b.Rank() })
}

func TestNoDerivationRaisesTrust(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := randomHistory(t).records()
		e := explain(t, records)
		nodes := map[string]replay.Node{}
		for _, n := range e.Lineage.Nodes {
			nodes[n.ID] = n
			if want := naiveTrust(e, records, n.ID, map[string]bool{}); n.EffectiveTrust != want {
				t.Fatalf("%s is %s, and the naive model says %s", n.ID, n.EffectiveTrust, want)
			}
		}
		for _, edge := range e.Lineage.Edges {
			parent, child := nodes[edge.From], nodes[edge.To]
			if child.PromotedBy == "" && child.EffectiveTrust.Rank() > max(0, parent.EffectiveTrust.Rank()) {
				t.Fatalf("%s (%s) derives from %s (%s)", edge.To, child.EffectiveTrust, edge.From, parent.EffectiveTrust)
			}
		}
	})
}
