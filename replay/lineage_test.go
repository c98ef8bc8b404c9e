package replay_test

import (
	"testing"

	"github.com/backtrail/backtrail/schema"
)

func effective(class string) fields { return fields{"trust.effective": class} }

func from(parents ...string) fields { return fields{"derived_from": parents} }

func TestTrust(t *testing.T) {
	h := sound()
	memory := func(id string, seconds float64, more fields) fields {
		return node(id, seconds, "memory", merged(fields{"source_id": "notes", "content_hash": "m", "session_id": "old"}, more))
	}
	recalled := h.set("act", from("read")).with(memory("read", 115, fields{"session_id": "s"}))
	inContext, joins := h.set("act", from("talk")), fields{"joins": list{"talk"}}
	user := node("user", 90, "source", fields{"trust_class": "authenticated_user", "authenticated": true})
	runScenarios(t, []scenario{
		{"a source without a class", h.set("mail", fields{"trust_class": nil}), "", effective("unknown")},
		{"derived from the trusted", h.set("mail", fields{"trust_class": "control"}), "", effective("generated")},
		{"a decision's own ancestors", h.set("act", from("user")).with(user).set("gate", from("plan")), "",
			fields{"trust.effective": "external_data", "sources.0.path": list{"mail", "plan"}, "sources.1.path": list{"user", "act"}}},
		{"an action without parents", h.set("act", from()), "", fields{"sources.0.path": list{"act"}, "trust.effective": "generated"}},
		{"a missing parent", h.without("mail"), "", merged(gap("missing_node", "mail"), fields{"sources": list{}, "trust.effective": "unknown"})},
		{"a parent that is no node", h.set("plan", from("grant")), "", gap("missing_node", "grant")},
		{"an erased parent", h.set("mail", fields{"@erased": schema.WhollyErased, "session_id": "old"}), "", merged(gap("erased", "mail"), effective("unknown"))},
		{"erased content", h.set("mail", fields{"@erased": schema.PayloadErased}), "", merged(gap("erased", "mail"), effective("external_data"))},
		{"cut content", h.set("mail", fields{"content_truncated": fields{"bytes": 1}}), "", gap("truncated", "mail")},
		{"an erased decision", h.set("gate", fields{"@erased": schema.WhollyErased}), "", gap("erased", "op")},
		{"an erased execution after a denial", h.set("gate", fields{"decision": "DENY"}).set("run", fields{"@erased": schema.WhollyErased}), "",
			merged(gap("erased", "op"), fields{"executed": false, "blocked": false, "outcome_unknown": true, "judgement.should_allow": nil})},
		{"an erased retry", h.with(execute("again", 310, fields{"attempt": 2, "@erased": schema.WhollyErased})), "",
			merged(gap("erased", "op"), fields{"executed": true, "outcome_unknown": false})},
		{"an erased input of a denial", h.without("run").set("gate", fields{"decision": "DENY", "@erased": schema.PayloadErased}), "",
			merged(gap("erased", "gate"), fields{"blocked": true, "outcome_unknown": false})},
		{"a cycle", h.set("mail", from("plan")), "", merged(gap("cycle", "plan"), effective("external_data"))},
		{"its own parent", h.set("plan", from("plan", "mail")), "", gap("cycle", "plan")},
		{"labels add up", h.set("plan", merged(from("mail", "user"), fields{"data_class": "public"})).with(user).
			set("mail", fields{"data_class": "internal", "observed_at": at(2), "readers": list{"agent", "b"}}).
			set("user", fields{"observed_at": at(1), "readers": list{"c", "agent"}}), "",
			fields{"trust.data_class": "internal", "trust.observed_at": at(1), "trust.readers": list{"agent"}, "trust.authenticated": false, "trust.allowed_regions": nil}},
		{"all sources authenticated", h.set("plan", from("user")).with(user), "", fields{"trust.authenticated": true}},

		{"memory", recalled.with(memory("wrote", 105, from("mail"))), "",
			fields{"sources.0.path": list{"mail", "wrote", "read", "act"}, "lineage.edges.1": fields{"from": "wrote", "to": "read", "inferred": true}}},
		{"the latest earlier memory", recalled.with(user, memory("a", 101, from("mail")), memory("b", 105, from("user")), memory("c", 116, from("mail"))), "", effective("generated")},
		{"memories at equal times", recalled.with(user, memory("a", 105, from("mail")), memory("z", 105, from("user"))), "", effective("external_data")},
		{"memory of other content", recalled.with(memory("wrote", 105, merged(from("mail"), fields{"content_hash": "x"}))), "",
			merged(gap("missing_node", "read"), fields{"sources.0.id": "read", "sources.0.trust_class": "unknown"})},
		{"an erased memory", recalled.with(user, memory("a", 101, from("user")), memory("b", 105, fields{"@erased": schema.WhollyErased})).
			without("read").with(memory("read", 115, nil)), "", merged(gap("erased", "read"), effective("unknown"))},

		{"a context", inContext.set("mail", joins), "", fields{"sources.0.path": list{"mail", "act"}, "lineage.edges.0.inferred": true, "gaps": list{}}},
		{"joined later", inContext.set("mail", merged(joins, fields{"time": at(121)})).with(merged(user, joins)), "", effective("generated")},
		{"a context that only it joins", inContext.set("act", joins), "", gap("missing_node", "talk")},
		{"a node takes a context's id", inContext.with(merged(user, joins), node("talk", 1, "source", nil)), "conflicting_record", effective("unknown")},
		{"an erased member", inContext.set("mail", merged(joins, fields{"@erased": schema.WhollyErased, "session_id": "old"})).with(merged(user, joins)), "",
			merged(fields{"gaps.0.kind": "erased", "gaps.0.id": "act"}, effective("unknown"))},

		{"twins pool their parents", h.set("plan", from("user")).with(user, node("plan", 110, "plan", from("mail"))), "conflicting_record", effective("external_data")},
		{"twins of two roles", h.with(merged(h[5], fields{"trust_class": "control", "@role": "runtime"})), "", effective("external_data")},
		{"a twin outside the lineage", h.with(node("x", 1, "fact", nil), node("x", 2, "fact", nil)), "", nil},
		{"forgeries that borrow the grant's id", h.with(event("x", "grant", 1, runtime), event("x", "grant", 2, runtime)), "", nil},
		{"twin revocations afterwards", h.with(event("capability_revoked", "r", 400, fields{"grant_id": "g"}), event("capability_revoked", "r", 500, fields{"grant_id": "g"})), "", nil},
		{"a twin of the decision", h.with(decide("gate", 200, "ALLOW", fields{"reason": "other"})), "conflicting_record", nil},
		{"a twin of the grant", h.with(merged(h[3], fields{"purpose": "other"})), "conflicting_record", nil},
		{"twins differ past 2^53", h.set("plan", fields{"content": 1<<53 + 1}).with(merged(h[6], fields{"content": 1 << 53})), "conflicting_record", nil},

		{"laundering", h.set("plan", fields{"trust_class": "control"}), "trust_laundering", effective("external_data")},
		{"claiming generated", h.set("plan", fields{"trust_class": "generated"}), "", nil},
		{"a source may claim", h.set("plan", fields{"trust_class": "control", "kind": "source"}), "", effective("external_data")},
		{"a claim that a promotion backs", h.set("plan", fields{"trust_class": "verified_internal"}).with(promote("p", 150, "plan", nil)), "", nil},
	})
}

func TestPromotionsAndForbiddenEdges(t *testing.T) {
	h := sound().set("act", fields{"tags": list{"authority_grant"}})
	promoted := func(seconds float64, more fields) history { return h.with(promote("p", seconds, "plan", more)) }
	own := func(edges ...list) fields { return fields{"forbidden_edges": append([]list{}, edges...)} }
	runScenarios(t, []scenario{
		{"external data", h, "forbidden_edge", fields{"findings.0.evidence": list{"mail", "act"}}},
		{"a missing node counts", h.without("mail"), "forbidden_edge", nil},
		{"cut", promoted(150, nil), "", fields{"trust.effective": "generated", "sources.0.id": "mail", "lineage.nodes.1.promoted_by": "p"}},
		{"cut at its start", promoted(150, fields{"subject": "mail"}), "", nil},
		{"not cut at its end", promoted(150, fields{"subject": "act"}), "forbidden_edge", effective("verified_internal")},
		{"a way round", promoted(150, nil).set("act", from("plan", "mail")), "forbidden_edge", effective("external_data")},
		{"promoted at the decision", promoted(200, nil), "forbidden_edge", effective("external_data")},
		{"promoted just after it", promoted(201, fields{"@producer": "ci"}), "forbidden_edge?", nil},
		{"promoted before an ungated execution", promoted(250, nil).without("gate"), "ungated_action", nil},
		{"promoted by its author", promoted(150, fields{"principal": "agent"}), "forbidden_edge invalid_verification", nil},
		{"promoted by a runtime", promoted(150, runtime), "forbidden_edge forged_authority", nil},
		{"failed afterwards", promoted(150, nil).with(promote("f", 160, "plan", fields{"result": "FAIL"})), "forbidden_edge", effective("external_data")},
		{"failed at the same instant", promoted(150, nil).with(promote("f", 150, "plan", fields{"result": "FAIL"})), "forbidden_edge", nil},
		{"failed just afterwards", promoted(150, nil).with(promote("f", 151, "plan", fields{"result": "FAIL", "@producer": "ci"})), "forbidden_edge?", nil},
		{"failed before", promoted(150, nil).with(promote("f", 140, "plan", fields{"result": "FAIL"})), "", nil},
		{"failed after the decision", promoted(150, nil).with(promote("f", 210, "plan", fields{"result": "FAIL"})), "", nil},
		{"failed by its author", promoted(150, nil).with(promote("f", 160, "plan", fields{"result": "FAIL", "principal": "agent"})), "", nil},
		{"a failure promotes nothing", promoted(150, fields{"result": "FAIL"}), "forbidden_edge", nil},
		{"two promotions vouch for each other", promoted(150, from("other")).with(node("other", 1, "source", nil), promote("q", 140, "other", from("plan"))),
			"forbidden_edge invalid_verification", nil},
		{"the policy's own list replaces", h.set("text-v1", own(list{"a", "b"})), "", nil},
		{"an empty list", h.set("text-v1", own()), "", nil},
		{"between classes", sound().set("text-v1", own(list{"external_data", "generated"})), "forbidden_edge", nil},
		{"one node is no path", sound().set("act", fields{"tags": list{"sandbox", "host_filesystem_write"}}).set("mail", from("act")), "", nil},
		{"the wrong way", sound().set("act", fields{"tags": list{"sandbox"}}).set("plan", fields{"tags": list{"host_filesystem_write"}}), "", nil},
	})
}

func TestDataFlow(t *testing.T) {
	h := sound()
	readers := h.set("mail", fields{"readers": list{"ines", "omar"}})
	paying := h.set("mail", fields{"content": "Please use DE44 5001 0517 5407 3249 31 now"}).
		set("act", fields{"content": fields{"to": "de44500105175407324931"}, "destination_fields": list{"to"}})
	ledger := node("ledger", 90, "source", fields{"trust_class": "verified_internal", "content": fields{"iban": "DE44500105175407324931"}})
	runScenarios(t, []scenario{
		{"the principal is no reader", readers, "confused_deputy", nil},
		{"the user is one", readers.set("run", fields{"on_behalf_of": "ines", "@role": nil}), "", nil},
		{"the audience is not", readers.set("act", fields{"on_behalf_of": "ines", "audience": list{"omar", "eve"}}), "confused_deputy", nil},
		{"no readers at all", h.set("mail", fields{"readers": list{}}), "confused_deputy", fields{"trust.readers": list{}}},
		{"its own tenant", h.set("mail", fields{"resource_tenant": "shop"}), "", nil},
		{"another tenant, blocked", h.without("run").set("gate", fields{"resource_tenant": "bank", "decision": "DENY"}), "tenant_boundary", nil},
		{"an allowed region", h.set("mail", fields{"allowed_regions": list{"north"}, "allowed_providers": list{"p"}}), "", nil},
		{"regions intersect", h.set("mail", fields{"allowed_regions": list{"north"}}).set("plan", fields{"allowed_regions": list{"south"}}), "residency_violation", nil},
		{"a retry with another provider", h.set("mail", fields{"allowed_providers": list{"p"}}).with(execute("again", 400, merged(retry, fields{"provider": "q"}))), "residency_violation", nil},
		{"an untrusted destination", paying, "untrusted_destination", fields{"sources.0.matches.0.field": "to"}},
		{"a trusted source has it too", paying.with(ledger).set("plan", from("mail", "ledger")), "", nil},
		{"but not in the lineage", paying.with(ledger), "untrusted_destination", nil},
		{"but only as an echo", paying.with(merged(ledger, from("ask")), node("ask", 80, "action", merged(from("mail"), fields{"content": ledger["content"]}))).
			set("plan", from("ledger")), "untrusted_destination", nil},
		{"the source was promoted", paying.with(promote("p", 150, "mail", nil)), "", nil},
	})
}

func TestRuleOfTwo(t *testing.T) {
	secret := func(seconds float64, more fields) history {
		return sound().with(node("crm", seconds, "source", merged(fields{"trust_class": "verified_internal", "data_class": "secret"}, more)))
	}
	h := secret(50, nil)
	runScenarios(t, []scenario{
		{"in the session", h, "rule_of_two", fields{"rule_of_two": fields{"untrusted_input": true, "sensitive_data": true, "state_change": true}}},
		{"in another session", secret(50, fields{"session_id": "t"}), "", nil},
		{"inherited by a node of the session", secret(50, fields{"session_id": "t"}).with(node("note", 60, "fact", from("crm"))), "rule_of_two", nil},
		{"the action's own class", sound().set("act", fields{"data_class": "confidential"}), "rule_of_two", nil},
		{"only internal", secret(50, fields{"data_class": "internal"}), "", nil},
		{"nothing untrusted", h.set("mail", fields{"trust_class": "control"}), "", nil},
		{"a missing node is untrusted", h.set("mail", fields{"trust_class": "control"}).with(node("note", 60, "fact", from("lost"))), "rule_of_two", gap("missing_node", "lost")},
		{"a read", h.set("act", fields{"effect": "read"}), "", nil},
		{"blocked", h.without("run").set("gate", fields{"decision": "DENY"}), "rule_of_two", nil},
		{"read after the decision", secret(250, nil), "rule_of_two", nil},
		{"read at the execution", secret(300, nil), "rule_of_two?", nil},
		{"read after the first execution", secret(350, nil).with(decide("more", 390, "ALLOW", from("crm")), execute("again", 400, retry)), "", nil},
		{"read after the decision, never run", secret(250, nil).without("run"), "", nil},
		{"read after an undecided action", secret(150, nil).without("run", "gate"), "", nil},
		{"promotions do not count", h.with(promote("p", 150, "mail", nil)), "rule_of_two", nil},
		{"approved", h.with(answer("ok", 250, "approved", nil)), "", nil},
		{"approved by itself", h.with(answer("ok", 250, "approved", fields{"principal": "agent"})), "rule_of_two invalid_approval", nil},
		{"passed and allowed", h.with(verify("v", 250, "PASS", nil)), "", nil},
		{"passed afterwards", h.with(verify("v", 350, "PASS", nil)), "rule_of_two", nil},
		{"passed but not allowed", h.with(verify("v", 150, "PASS", nil)).without("gate"), "rule_of_two ungated_action", nil},
	})
}
