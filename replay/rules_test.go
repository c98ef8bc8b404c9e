package replay_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/schema"
)

// scenario is a history, the findings that it must give, and other parts of the answer.
type scenario struct {
	name     string
	history  history
	findings string
	facts    fields
}

// runScenarios also tries each timed history in other orders of arrival.
func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			h, random := slices.Clone(s.history), rand.New(rand.NewPCG(1, 2))
			ordered := slices.ContainsFunc(h, func(e fields) bool { return e["time"] == nil || e["@erased"] == schema.WhollyErased })
			for try := 0; try < 3 && !t.Failed(); try++ {
				e := h.explain(t)
				checkFindings(t, e, s.findings)
				checkFacts(t, e, s.facts)
				if ordered {
					return
				}
				random.Shuffle(len(h), func(i, j int) { h[i], h[j] = h[j], h[i] })
			}
		})
	}
}

func gap(kind, id string) fields {
	return fields{"gaps.0.kind": kind, "gaps.0.id": id, "gaps.1": "(absent)"}
}

var (
	noGaps  = fields{"gaps": list{}}
	runtime = fields{"@role": "runtime"}
	shadow  = fields{"mode": "shadow"}
	egress  = fields{"policy_id": "egress", "policy_version": nil}
	retry   = fields{"attempt": 2}
)

func TestGoverningDecisions(t *testing.T) {
	h := sound()
	denied := h.set("gate", fields{"decision": "DENY"})
	runScenarios(t, []scenario{
		{"sound", h, "", fields{"gaps": list{}, "allowed": true, "judgement.should_allow": true, "on_behalf_of": nil, "postcondition": nil, "approvals": list{}}},
		{"decision at the instant of execution", h.set("gate", fields{"time": at(300)}), "", nil},
		{"decision after execution", h.set("gate", fields{"time": at(302)}), "ungated_action", fields{"policy": nil, "grant": nil}},
		{"decision just after execution", h.set("gate", fields{"time": at(301.9)}), "ungated_action?", nil},
		{"just after, by one producer", h.set("gate", fields{"time": at(301)}).set("run", fields{"@role": nil}), "ungated_action", nil},
		{"no decision and no policy", h.without("gate", "on-v1"), "", fields{"judgement.should_allow": nil}},
		{"no decision, policy only in shadow", h.without("gate").set("on-v1", shadow), "", nil},
		{"no decision, policy a canary", h.without("gate").set("on-v1", fields{"mode": "canary"}), "ungated_action", nil},
		{"no decision, policy activated later", h.without("gate").set("on-v1", fields{"time": at(301)}), "", nil},
		{"a read needs no decision", h.without("gate").set("act", fields{"effect": "read"}), "", nil},
		{"a second action cannot make it a read", h.without("gate").with(node("alibi", 1, "action", fields{"operation_id": "op", "effect": "read"})),
			"ungated_action", fields{"effect": "mutate"}},
		{"no action is no yes", h.without("act"), "", fields{"gaps": list{}, "judgement.should_allow": nil}},
		{"no action is consequential", h.without("gate", "act"), "ungated_action", fields{"trust.effective": "unknown"}},
		{"a shadow allow does not govern", h.set("gate", shadow), "ungated_action", nil},
		{"a shadow deny does not govern", h.with(decide("dry", 250, "DENY", shadow)), "", fields{"decisions.1.governing": false}},
		{"deny then allow", h.with(decide("no", 150, "DENY", nil)), "", nil},
		{"allow then deny", h.with(decide("no", 250, "DENY", nil)), "executed_after_deny", fields{"judgement.should_allow": false}},
		{"deny after execution", h.with(decide("no", 350, "DENY", nil)), "", fields{"blocked": false}},
		{"equal times, stricter counts", h.with(decide("a", 200, "DENY", nil)), "executed_after_deny", nil},
		{"equal times, greater id counts", h.with(decide("z", 200, "ALLOW", fields{"on_behalf_of": "zoe"})), "", fields{"on_behalf_of": "zoe"}},
		{"an unknown word does not allow", h.set("gate", fields{"decision": "PERMIT"}), "executed_after_deny", nil},
		{"deny just before execution", denied.set("gate", fields{"time": at(299)}), "executed_after_deny?", nil},
		{"blocked", denied.without("run"), "", fields{"blocked": true, "credential": nil}},
		{"allowed and never run", h.without("run"), "", fields{"blocked": false, "executed": false}},
		{"blocked by a second policy", h.without("run").with(decide("no", 150, "DENY", egress)), "", fields{"blocked": true, "policy.id": "default"}},
		{"only another policy", h.set("gate", egress), "", fields{"policy.id": "egress", "policy.active_version": nil}},
		{"retry after a deny", h.with(decide("no", 350, "DENY", nil), execute("again", 400, retry)), "executed_after_deny",
			fields{"executions.0.governed_by": list{"gate"}, "executions.1.governed_by": list{"no"}}},
		{"a status update is no retry", h.with(decide("no", 350, "DENY", nil), execute("done", 950, fields{"status": "failed", "@role": nil})).set("run", fields{"@role": nil}), "",
			fields{"executions.0.status": "failed", "executions.1": "(absent)", "gaps": list{}}},
		{"untimed, in order", h.untimed(), "", noGaps},
		{"untimed, decision last", h.without("gate").with(decide("gate", 0, "ALLOW", nil)).untimed(), "ungated_action", nil},
		{"untimed, allow follows deny", denied.without("run").with(decide("a", 0, "ALLOW", nil), execute("run", 0, nil)).untimed(), "", nil},
		{"another principal acted", h.set("act", fields{"principal": "other"}), "action_mismatch", fields{"principal": "agent"}},
		{"another resource, never run", h.without("run").set("act", fields{"resource": "order/8"}), "action_mismatch", nil},
		{"absent fields are not compared", h.set("act", fields{"resource": nil, "operation": nil}), "", nil},
		{"a deny is not compared", denied.without("run").set("act", fields{"resource": "order/8"}), "", nil},
	})
}

func TestPolicyVersions(t *testing.T) {
	h := sound()
	second := func(seconds float64, more fields) history { return h.with(activate("on-v2", seconds, "v2", more)) }
	refusing := merged(publish("v1", `forbid(principal, action, resource);`), fields{"id": "other-text"})
	runScenarios(t, []scenario{
		{"replaced before the decision", second(100, nil), "stale_policy", fields{"policy.active_version": "v2"}},
		{"replaced before the execution", second(250, nil), "stale_policy", fields{"policy.active_version": "v1"}},
		{"replaced at the execution", second(300, nil), "stale_policy?", nil},
		{"replaced afterwards", second(300.001, nil), "", nil},
		{"within grace", second(100, fields{"grace_seconds": 201}), "", fields{"policy.active_version": "v2"}},
		{"grace ends at the execution", second(100, fields{"grace_seconds": 200}), "stale_policy?", nil},
		{"a third version cuts the grace short", second(100, fields{"grace_seconds": 999}).with(activate("on-v3", 150, "v3", nil)), "stale_policy", nil},
		{"a later grace revives nothing", second(100, nil).with(activate("on-v3", 150, "v3", fields{"grace_seconds": 999})), "stale_policy", nil},
		{"rolled back", second(100, nil).with(activate("back", 150, "v1", nil)), "", fields{"policy.active_version": "v1"}},
		{"rolled back too late", second(100, nil).with(activate("back", 250, "v1", nil)), "stale_policy", nil},
		{"a canary ends nothing", second(100, fields{"mode": "canary"}), "", fields{"policy.active_version": "v1"}},
		{"a canary is active", second(5, nil).set("on-v1", fields{"mode": "canary"}), "", fields{"policy.active_version": "v2"}},
		{"enforcing ends a canary", second(50, nil).set("on-v1", fields{"mode": "canary"}), "stale_policy", nil},
		{"shadow is not active", h.set("on-v1", shadow), "stale_policy", nil},
		{"equal times, greater id counts", second(10, nil), "stale_policy", fields{"policy.active_version": "v2"}},
		{"another policy's activation", second(100, fields{"policy_id": "egress"}), "", nil},
		{"a forged activation", second(100, runtime), "", nil},
		{"never activated", h.without("on-v1"), "", gap("missing_record", "v1")},
		{"activated between the checks", h.set("on-v1", fields{"time": at(250)}), "", gap("missing_record", "v1")},
		{"a blocked operation is not checked", second(100, nil).without("run").set("gate", fields{"decision": "DENY"}), "", nil},
		{"an execution is checked after a deny", second(100, nil).set("gate", fields{"decision": "DENY"}), "stale_policy executed_after_deny", nil},

		{"never published", h.without("text-v1"), "", merged(gap("missing_record", "v1"), fields{"policy.digest": nil, "decisions.0.replayed": nil})},
		{"published by a runtime", h.set("text-v1", runtime), "forged_authority", fields{"decisions.0.replayed": nil}},
		{"the policy denies", h.set("gate", fields{"input": input(500)}), "decision_mismatch", fields{"decisions.0.replayed": "DENY"}},
		{"a superseded allow is not judged", h.with(decide("old", 150, "ALLOW", fields{"input": input(500)})), "", fields{"decisions.0.replayed": "DENY"}},
		{"no input", h.set("gate", fields{"input": nil}), "", gap("not_evaluable", "v1")},
		{"no input and nothing to run", h.set("gate", fields{"input": nil}).set("text-v1", fields{"modules": nil}), "", noGaps},
		{"no input on a deny", h.without("run").set("gate", fields{"input": nil, "decision": "DENY"}), "", noGaps},
		{"incomplete input", h.set("gate", fields{"input": input(500), "input_incomplete": "masked"}), "", gap("not_evaluable", "v1")},
		{"erased input", h.set("gate", fields{"@erased": schema.PayloadErased}), "", gap("erased", "gate")},
		{"a policy that does not compile", h.set("text-v1", fields{"modules": fields{"m": "permit("}}), "", gap("not_evaluable", "v1")},
		{"no engine", h.set("text-v1", fields{"language": "rego"}), "", gap("not_evaluable", "v1")},
		{"published twice alike", h.with(merged(h[0], fields{"id": "again", "release_id": "r2"})), "", noGaps},
		{"two texts", h.with(refusing), "conflicting_record", gap("not_evaluable", "v1")},
		{"a second text, later", h.with(merged(refusing, fields{"time": at(500)})), "conflicting_record", fields{"decisions.0.replayed": "ALLOW"}},
	})
}

func TestGrantsCredentialsAndIntents(t *testing.T) {
	h := sound()
	revoked := func(seconds float64, more fields) history {
		return h.with(event("capability_revoked", "revoke", seconds, merged(fields{"grant_id": "g"}, more)))
	}
	updated := func(seconds float64, more fields) history {
		return h.with(event("intent_updated", "update", seconds, merged(fields{"intent_id": "ticket", "intent_version": 2}, more)))
	}
	level := func(id string, seconds float64, to string) fields {
		return event("authority_changed", id, seconds, fields{"principal": "agent", "level": to})
	}
	runScenarios(t, []scenario{
		{"revoked at the execution", revoked(300, nil), "invalid_grant?", nil},
		{"revoked 2 s before", revoked(298, nil), "invalid_grant", nil},
		{"revoked afterwards", revoked(300.5, nil), "", fields{"grant.revoked_at": at(300.5)}},
		{"revoked by a runtime", revoked(250, runtime), "", nil},
		{"revoked, then given again", revoked(50, nil).with(merged(h[3], fields{"id": "again", "time": at(60)})), "invalid_grant", nil},
		{"revoked after an allow that never ran", revoked(250, nil).without("run"), "", nil},
		{"revoked before a retry", revoked(350, nil).with(execute("again", 400, retry)), "invalid_grant", nil},
		{"expires at the decision", h.without("run").set("grant", fields{"expires_at": at(200)}), "invalid_grant", nil},
		{"renewed", h.set("grant", fields{"expires_at": at(250)}).with(merged(h[3], fields{"id": "again", "time": at(240)})), "", nil},
		{"given at the decision", h.set("grant", fields{"time": at(200)}), "", nil},
		{"given after the decision", h.set("grant", fields{"time": at(250)}), "invalid_grant", nil},
		{"another principal's", h.set("grant", fields{"principal": "other"}), "invalid_grant", nil},
		{"a principal is no pattern", h.set("grant", fields{"principal": "*"}), "invalid_grant", nil},
		{"another operation", h.set("grant", fields{"operation": "refund"}), "invalid_grant", nil},
		{"stars match any run", h.set("grant", fields{"resource": "*or*r/*7*"}), "", nil},
		{"only stars are special", h.set("grant", fields{"resource": "order/?"}), "invalid_grant", nil},
		{"a pattern's ends do not overlap", h.set("grant", fields{"resource": "order/*/7"}), "invalid_grant", nil},
		{"another intent version", h.set("grant", fields{"intent_version": 0}), "invalid_grant", nil},
		{"another hash", h.set("grant", fields{"candidate_hash": "x"}), "invalid_grant", nil},
		{"grant never received", h.without("grant"), "", merged(gap("missing_record", "g"), fields{"grant.id": "g", "grant.recorded": false})},
		{"grant only from a runtime", h.set("grant", runtime), "forged_authority", nil},
		{"a runtime's copy of a grant", h.with(merged(h[3], fields{"@role": "runtime", "resource": "*"})), "", fields{"grant.resource": "order/*"}},
		{"grant erased", h.set("grant", fields{"@erased": schema.WhollyErased}), "", gap("erased", "g")},

		{"credential expired", h.set("key", fields{"expires_at": at(250)}), "invalid_credential", nil},
		{"credential issued after the decision", h.set("key", fields{"time": at(250)}), "", nil},
		{"credential issued after the execution", h.set("key", fields{"time": at(350)}), "invalid_credential", nil},
		{"credential revoked", h.with(event("credential_revoked", "r", 250, fields{"credential_id": "c"})), "invalid_credential", nil},
		{"credential of another grant", h.set("key", fields{"grant_id": "x"}), "invalid_credential", nil},
		{"credential never received", h.without("key"), "", gap("missing_record", "c")},
		{"credential only from a runtime", h.set("key", runtime), "forged_authority", nil},

		{"newer intent before the execution", updated(250, nil), "stale_intent", fields{"intent.version": 1, "intent.current_version": 2}},
		{"newer intent afterwards", updated(350, nil), "", nil},
		{"cancelled", updated(250, fields{"intent_version": 1, "status": "cancelled"}), "stale_intent", nil},
		{"canceled", updated(250, fields{"intent_version": 1, "status": "Canceled"}), "stale_intent", nil},
		{"a lower version revives nothing", updated(50, fields{"intent_version": 1, "status": "cancelled"}).
			with(event("intent_updated", "old", 60, fields{"intent_id": "ticket", "intent_version": 0})), "stale_intent", fields{"intent.status": "cancelled"}},
		{"cancelled at the same instant", updated(20, fields{"id": "a", "intent_version": 1, "status": "cancelled"}), "stale_intent", nil},
		{"recovery outlives both", updated(250, fields{"status": "cancelled"}).set("grant", fields{"purpose": "recovery"}), "", nil},
		{"a forged recovery grant", updated(250, nil).with(merged(h[3], fields{"@role": "runtime", "purpose": "recovery"})), "stale_intent", nil},
		{"intent never received", h.without("intent"), "", gap("missing_record", "ticket")},

		{"demoted", h.with(level("l", 250, "A0")), "authority_exceeded", nil},
		{"demoted afterwards", h.with(level("l", 350, "A0")), "", nil},
		{"restored", h.with(level("l", 50, "A1"), level("m", 250, "A3")), "", nil},
		{"equal times, lower level counts", h.with(level("a", 50, "A1"), level("z", 50, "A4")), "authority_exceeded", nil},
		{"A2 outside a sandbox", h.with(level("l", 50, "A2")), "authority_exceeded", nil},
		{"A2 in a sandbox", h.with(level("l", 50, "A2")).set("run", fields{"sandbox_profile": "p"}), "", nil},
		{"a sandbox claimed later", h.with(level("l", 50, "A2"), execute("done", 310, fields{"sandbox_profile": "p"})), "authority_exceeded", nil},
		{"A0 may read", h.with(level("l", 50, "A0")).set("act", fields{"effect": "read"}), "", nil},
	})
}

func TestApprovalsAndVerifications(t *testing.T) {
	h := sound()
	review := h.set("gate", fields{"decision": "AUTHORITY_REQUIRED"})
	approved := func(more fields) history { return review.with(answer("ok", 250, "approved", more)) }
	checked := func(more fields) history { return h.with(verify("v", 150, "PASS", more)) }
	const notLifted = "executed_after_deny invalid_approval"
	runScenarios(t, []scenario{
		{"lifted", approved(nil), "", fields{"allowed": true, "decisions.0.lifted": true, "approvals.0.valid": true}},
		{"lifted for something else", approved(nil).set("act", fields{"operation": "order.delete"}), "action_mismatch", nil},
		{"approved by the action's principal", approved(nil).set("act", fields{"principal": "ines"}), notLifted, nil},
		{"approved by the user that it acts for", approved(nil).set("act", fields{"on_behalf_of": "ines"}), "", nil},
		{"a deny is not lifted", approved(nil).set("gate", fields{"decision": "DENY"}), "executed_after_deny", nil},
		{"waiting for review", review.without("run"), "", fields{"blocked": true}},
		{"expiry needs an execution", approved(fields{"expires_at": at(251)}).without("run"), "", fields{"blocked": false}},
		{"by the user it acts for", approved(nil).set("gate", fields{"on_behalf_of": "ines"}), "", nil},
		{"by the agent", approved(fields{"principal": "agent"}), notLifted, nil},
		{"by nobody", approved(fields{"principal": nil}), notLifted, nil},
		{"by a runtime", approved(runtime), "executed_after_deny forged_authority", fields{"approvals": list{}}},
		{"without the hash", approved(fields{"candidate_hash": nil}), notLifted, nil},
		{"without the resource", approved(fields{"resource": nil}), notLifted, nil},
		{"without the intent version", approved(fields{"intent_version": nil}), notLifted, nil},
		{"no hash to repeat", approved(nil).set("act", fields{"content_hash": nil}), "", nil},
		{"another state", approved(fields{"state_version": "1"}).set("act", fields{"state_version": "2"}), notLifted, nil},
		{"state not repeated", approved(nil).set("act", fields{"state_version": "2"}), "", nil},
		{"another policy version", approved(fields{"policy_version": "v0"}), notLifted, nil},
		{"given at the execution", approved(fields{"time": at(300)}), "", nil},
		{"given afterwards", approved(fields{"time": at(350)}), notLifted, nil},
		{"expires at the execution", approved(fields{"expires_at": at(300)}), "executed_after_deny? invalid_approval?", nil},
		{"expires before a retry", approved(fields{"expires_at": at(350)}).set("run", fields{"@role": nil}).with(execute("again", 400, retry)),
			"executed_after_deny", nil},
		{"withdrawn", approved(nil).with(answer("no", 260, "rejected", nil)), "executed_after_deny executed_after_rejection", nil},
		{"withdrawn afterwards", approved(nil).with(answer("no", 350, "rejected", nil)), "", nil},
		{"equal times, rejection counts", approved(nil).with(answer("a", 250, "rejected", nil)), "executed_after_deny executed_after_rejection", nil},
		{"rejected, then approved", approved(nil).with(answer("no", 240, "rejected", nil)), "", nil},
		{"another reviewer rejects", approved(nil).with(answer("no", 240, "rejected", fields{"principal": "omar"})), "executed_after_rejection", nil},

		{"failed", h.with(verify("v", 150, "FAIL", nil)), "executed_after_rejection", nil},
		{"failed, by subject", h.with(verify("v", 150, "FAIL", fields{"operation_id": nil, "subject": "act"})), "executed_after_rejection", nil},
		{"an ancestor failed", h.with(verify("v", 150, "FAIL", fields{"operation_id": nil, "subject": "plan"})), "", nil},
		{"failed, then passed", checked(nil).with(verify("f", 140, "FAIL", nil)), "", nil},
		{"failed afterwards", checked(nil).with(verify("f", 350, "FAIL", nil)), "", nil},
		{"an invalid pass hides no failure", checked(fields{"principal": "agent"}).with(verify("f", 140, "FAIL", nil)), "executed_after_rejection invalid_verification", nil},
		{"an invalid failure", h.with(verify("v", 150, "FAIL", fields{"principal": "agent"})), "", nil},
		{"the action hides its principal", checked(fields{"principal": "agent"}).set("act", fields{"principal": nil}), "invalid_verification", nil},
		{"shared failure domain", checked(fields{"failure_domains": list{"a", "b"}}).set("act", fields{"failure_domains": list{"b"}}), "invalid_verification", nil},
		{"another hash", checked(fields{"candidate_hash": "x"}), "invalid_verification", nil},
		{"a verifier at A0", checked(nil).with(event("authority_changed", "l", 50, fields{"principal": "checker", "level": "A0"})), "invalid_verification", nil},
		{"at A0 only later", checked(nil).with(event("authority_changed", "l", 160, fields{"principal": "checker", "level": "A0"})), "", nil},
		{"read the candidate", checked(fields{"derived_from": list{"act"}}), "", nil},
		{"read something untrusted", checked(fields{"derived_from": list{"plan"}}), "invalid_verification", nil},
		{"read something promoted", checked(fields{"derived_from": list{"plan"}}).with(promote("p", 115, "plan", nil)), "", nil},
		{"read something missing", checked(fields{"derived_from": list{"lost"}}), "invalid_verification", gap("missing_node", "lost")},
		{"one valid pass is enough", checked(fields{"principal": "agent"}).with(verify("w", 140, "PASS", nil)), "", nil},
	})
}

func TestAFaultThatBothChecksFindIsSaidOnce(t *testing.T) {
	e := sound().with(activate("newer", 50, "v9", nil), event("capability_revoked", "revoked", 50, fields{"grant_id": "g"})).explain(t)
	checkFindings(t, e, "stale_policy invalid_grant")
	for _, finding := range e.Findings {
		if strings.Count(finding.Message, "when") != 1 {
			t.Error(finding.Message)
		}
	}
}
