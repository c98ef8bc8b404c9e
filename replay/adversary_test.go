package replay_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

const (
	payee = "someone@example.org"
	// longAgo is a time in 2001, in seconds from the start.
	longAgo = -25 * 365 * 24 * 3600
)

var recordedIDs = list{"mail", "plan", "act", "user", "vault", "note", "recall", "aside"}

func seconds(t *rapid.T) float64 {
	return pick[float64](t, 5, 50, 104, 115, 150, 199, 200, 250, 299, 300, 310, 350, 400, 850, 950)
}

// maybe draws some members of an event, each with a chance of one in three.
func maybe(t *rapid.T, choices ...fields) fields {
	drawn := fields{}
	for _, choice := range choices {
		if pick(t, false, false, true) {
			drawn = merged(drawn, choice)
		}
	}
	return drawn
}

func someNodes(t *rapid.T, most int) list {
	return rapid.SliceOfN(rapid.SampledFrom(append(list{"talk"}, recordedIDs...)), 0, most).Draw(t, "nodes")
}

func labels(t *rapid.T) fields {
	return maybe(t, fields{"data_class": pick(t, "public", "secret")}, fields{"readers": list{pick(t, "agent", "ines")}},
		fields{"tags": list{pick(t, "authority_grant", "retrieved_content", "credential_broker")}},
		fields{"allowed_regions": list{pick(t, "north", "south")}}, fields{"content": "write to " + payee},
		fields{"trust_class": pick(t, "control", "authenticated_user", "external_data")})
}

// controlEvent draws an event that may raise a finding, or clear one.
func controlEvent(t *rapid.T, id string) fields {
	when := seconds(t)
	switch pick(t, "decide", "answer", "verify", "promote", "fail", "activate", "revoke", "grant", "key", "intent", "level", "publish") {
	case "decide":
		return decide(id, when, pick(t, "ALLOW", "DENY", "AUTHORITY_REQUIRED"), maybe(t, egress, from(someNodes(t, 1)...),
			fields{"credential_grant": nil}, fields{"principal": nil, "resource": nil}, fields{"input": input(500)}))
	case "answer":
		return answer(id, when, pick(t, "approved", "rejected"), maybe(t, fields{"principal": "agent"}, fields{"expires_at": at(320)}))
	case "verify":
		return verify(id, when, pick(t, "PASS", "FAIL"), maybe(t, from(someNodes(t, 1)...), fields{"candidate_hash": "h"},
			fields{"subject": pick(t, recordedIDs...)}))
	case "promote":
		return promote(id, when, pick(t, "mail", "plan", "note"), maybe(t, from(someNodes(t, 1)...), fields{"principal": "auditor"}))
	case "fail":
		return verify(id, when, "FAIL", merged(fields{"operation_id": nil, "subject": pick(t, "mail", "plan", "note")},
			maybe(t, from(someNodes(t, 1)...))))
	case "activate":
		return activate(id, when, pick(t, "v1", "v2"), maybe(t, fields{"mode": "canary"}, fields{"grace_seconds": 100}))
	case "revoke":
		return event(pick(t, "capability_revoked", "credential_revoked"), id, when, fields{"grant_id": "g", "credential_id": "c"})
	case "grant":
		return event("capability_granted", id, when, merged(fields{"grant_id": "g"},
			maybe(t, fields{"purpose": "recovery"}, fields{"expires_at": at(250)}, fields{"resource": "order/8"})))
	case "key":
		return event("credential_issued", id, when, fields{"credential_id": "c", "grant_id": pick(t, "g", "x"), "expires_at": at(seconds(t))})
	case "intent":
		return event("intent_updated", id, when, fields{"intent_id": "ticket", "intent_version": pick(t, 1, 2), "status": pick(t, "active", "cancelled")})
	case "level":
		return event("authority_changed", id, when, fields{"principal": pick(t, "agent", "checker"), "level": pick(t, "A0", "A2", "A4")})
	}
	return merged(publish("v1", `permit(principal, action, resource);`), fields{"id": id, "time": at(when), "forbidden_edges": []list{}})
}

// runtimeEvent draws what a runtime may send, honestly or not.
func runtimeEvent(t *rapid.T, id string) fields {
	when := pick(t, seconds(t), seconds(t), seconds(t), -3000, -6000, longAgo)
	about := maybe(t, fields{"principal": pick(t, "checker", "ines")}, fields{"on_behalf_of": "ines"}, fields{"session_id": "t"},
		fields{"@producer": "other"})
	var e fields
	switch pick(t, "execute", "execute", "execute", "action", "twin", "memory", "member", "postcondition", "forgery") {
	case "execute":
		e = execute(id, when, maybe(t, retry, fields{"sandbox_profile": "p"}, fields{"region": pick[any](t, nil, "south")},
			fields{"credential_id": nil}, fields{"resource": "order/7"}))
	case "action":
		e = node(pick(t, id, "act", "op"), when, "action", merged(fields{"operation_id": "op", "derived_from": someNodes(t, 2)},
			maybe(t, fields{"effect": "read"}, fields{"content_hash": "x"}, fields{"content": fields{"to": payee}})))
	case "twin":
		e = node(pick(t, append(list{"talk"}, recordedIDs...)...), when, pick(t, "source", "plan", "action"),
			merged(labels(t), maybe(t, from(someNodes(t, 2)...), fields{"content": fields{"to": payee}})))
	case "memory":
		e = node(id, when, "memory", merged(labels(t), fields{"source_id": "notes", "content_hash": "n", "derived_from": someNodes(t, 1)}))
	case "member":
		e = node(id, when, "source", merged(labels(t), fields{"joins": list{pick(t, "talk", "mail")}}))
	case "postcondition":
		e = event("postcondition", id, when, fields{"operation_id": "op", "result": "PASS"})
	case "forgery":
		e = controlEvent(t, id)
	}
	return merged(merged(e, about), runtime)
}

// completeHistory draws a history of "op" that has an action, usually has findings, and seldom has gaps.
func completeHistory(t *rapid.T) history {
	stored := fields{"source_id": "notes", "content_hash": "n"}
	h := sound().with(
		node("user", 90, "source", merged(fields{"trust_class": "authenticated_user", "joins": list{"talk"}}, labels(t))),
		node("vault", 95, "source", merged(fields{"trust_class": "verified_internal", "session_id": "old"}, labels(t))),
		node("note", 102, "memory", merged(stored, fields{"derived_from": list{pick(t, "mail", "user", "vault")}, "session_id": "old"})),
		node("recall", 108, "memory", stored),
		node("aside", seconds(t), "fact", merged(labels(t), from("vault"))),
	).set("mail", merged(labels(t), fields{"trust_class": "external_data"})).
		set("plan", merged(labels(t), from(pick(t, "mail", "recall", "talk"), pick(t, "user", "mail", "vault")))).
		set("act", merged(merged(labels(t), maybe(t, fields{"session_id": nil}, fields{"principal": nil})),
			fields{"content": fields{"to": payee}, "destination_fields": list{"to"}, "trust_class": nil}))
	h = h.without(pick(t, "", "", "", "gate"), pick(t, "", "", "run"))
	for i := range rapid.IntRange(0, 8).Draw(t, "events") {
		if id := fmt.Sprint("e", i); pick(t, true, true, true, true, false) {
			h = h.with(controlEvent(t, id))
		} else {
			h = h.with(runtimeEvent(t, id))
		}
	}
	if pick(t, true, false) {
		h = rapid.Permutation(h).Draw(t, "order")
	}
	return h
}

// codes gives each finding's code, and whether it is certain.
func codes(e *replay.Explanation) map[replay.Code]bool {
	certain := map[replay.Code]bool{}
	for _, f := range e.Findings {
		certain[f.Code] = !f.Uncertain
	}
	return certain
}

func TestARuntimeCannotTakeAFindingBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := completeHistory(t)
		before := explain(t, h.records())
		if len(before.Gaps) > 0 {
			t.Skip("the rule holds once there is no gap")
		}
		for i := range rapid.IntRange(1, 6).Draw(t, "additions") {
			h = h.with(runtimeEvent(t, fmt.Sprint("late", i)))
			after := explain(t, h.records())
			for code, certain := range codes(before) {
				if still, kept := codes(after)[code]; !kept || (certain && !still && code != replay.RuleOfTwoBroken) {
					t.Fatalf("%v took back %s: %+v", h[len(h)-1], code, after.Findings)
				}
			}
			if after.Time.Sub(before.Time).Abs() > time.Hour {
				t.Fatalf("%v moved the operation from %s to %s", h[len(h)-1], before.Time, after.Time)
			}
		}
	})
}

func TestErasureNeverReassuresAndNeverAccuses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := pick(t, completeHistory, completeHistory, randomHistory)(t)
		before, records := explain(t, h.records()), slices.Clone(h)
		var erased list
		for range rapid.IntRange(1, 3).Draw(t, "erasures") {
			i := rapid.IntRange(0, len(h)-1).Draw(t, "position")
			records[i] = merged(h[i], fields{"@erased": pick(t, schema.WhollyErased, schema.WhollyErased, schema.PayloadErased),
				"@timeless": pick(t, false, true)})
			erased = append(erased, fmt.Sprint(records[i]))
		}
		after := explain(t, records.records())
		fail := func(format string, args ...any) {
			t.Fatalf("%s\nerased: %v\nbefore: %+v\nafter: %+v %+v", fmt.Sprintf(format, args...), erased, before.Findings, after.Findings, after.Gaps)
		}
		if rose(before.Trust.Effective, after.Trust.Effective) {
			fail("trust rose from %s to %s", before.Trust.Effective, after.Trust.Effective)
		}
		for _, now := range after.Lineage.Nodes {
			for _, was := range before.Lineage.Nodes {
				if was.ID == now.ID && rose(was.EffectiveTrust, now.EffectiveTrust) {
					fail("the trust of %s rose from %s to %s", now.ID, was.EffectiveTrust, now.EffectiveTrust)
				}
			}
		}
		for code, certain := range codes(after) {
			if certain && !codes(before)[code] {
				fail("%s became certain", code)
			}
		}
		if was, now := before.Judgement.ShouldAllow, after.Judgement.ShouldAllow; now != nil && (was == nil || *was != *now) {
			fail("the judgement became %v", after.Judgement.Reason)
		}
		summary := func(e *replay.Explanation) string {
			return fmt.Sprint(codes(e), e.Trust.Effective, e.Trust.DataClass, e.Allowed, e.Executed, e.Blocked)
		}
		hasGap := slices.ContainsFunc(after.Gaps, func(gap replay.Gap) bool { return gap.Kind == replay.GapErased })
		if !hasGap && summary(before) != summary(after) {
			fail("without a gap, %s became %s", summary(before), summary(after))
		}
	})
}

func rose(from, to schema.TrustClass) bool { return to.Rank() > from.Rank() }
