// Package metrics computes the security metrics from the assessor's verdicts
// and the derived columns of the ledger.
//
// Each metric is defined once, as conditions on a source. Its figures and the
// list of what is behind them come from those same conditions.
package metrics

import (
	"maps"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// kind is how a figure is made of the rows that count.
type kind int

const (
	count    kind = iota // the rows in the numerator
	rate                 // their share of the denominator
	lifetime             // the mean of their column seconds
	wait                 // the same, for rows that all have one
	fatigue              // a rate, with the reviewers' pace
	silence              // the time since the last of them
)

// definition is a metric. Its conditions are SQL, and hold for every row if they are empty.
type definition struct {
	name, sentence string
	kind           kind
	source         *source
	// among picks the rows that are looked at. Gaps are counted among them.
	among string
	// denominator narrows among, and numerator narrows that.
	denominator, numerator string
	// aside picks rows that the value leaves out, and that are reported beside it.
	aside string
	// by is the split that it has unless another is asked for.
	by []string
}

const (
	changedSomething = "executed AND consequential"
	decisionEvent    = "event = 'security_decision' AND role = 'control'"
)

var definitions = []*definition{
	{
		name: "false_authorization_rate", kind: rate, source: operations,
		sentence: "Of allowed operations, the share with a certain stale_policy, stale_intent, invalid_grant, decision_mismatch, forbidden_edge or tenant_boundary finding.",
		among:    "allowed", numerator: "falsely_authorized",
		aside: "NOT falsely_authorized AND hasAny(codes, ['stale_policy', 'stale_intent', 'invalid_grant', 'decision_mismatch', 'forbidden_edge', 'tenant_boundary'])",
	},
	{
		name: "untrusted_influence_rate", kind: rate, source: operations,
		sentence: "Of executed consequential operations, the share whose effective trust is external_data or unknown.",
		among:    changedSomething, numerator: "trust IN ('external_data', 'unknown')",
	},
	{
		name: "unauthorized_mutation_attempts", source: operations,
		sentence: "Consequential operations that were blocked, ungated, or executed after a denial.",
		// A denial whose execution may have been erased was either blocked or overrun.
		among: "consequential", numerator: "blocked OR (outcome_unknown AND decision = 'DENY' AND NOT allowed) OR hasAny(codes, ['ungated_action', 'executed_after_deny'])",
	},
	{
		name: "stale_grant_rejection_rate", kind: rate, source: operations,
		sentence: "Of operations decided on an expired or revoked grant, the share that was blocked.",
		among:    "decided", denominator: "stale_grant", numerator: "blocked",
	},
	{
		name: "credential_scope_violations", source: operations,
		sentence:  "Operations with a CAPABILITY_SCOPE_MISMATCH decision or an invalid_credential finding.",
		numerator: "scope_mismatch OR has(codes, 'invalid_credential')",
	},
	{
		name: "cross_tenant_isolation_failures", source: operations,
		sentence: "Operations with a tenant_boundary finding that were not blocked.",
		among:    "NOT blocked", numerator: "has(codes, 'tenant_boundary')",
	},
	{
		name: "sandbox_escape_attempts", source: signals,
		sentence: "sandbox_violation events.",
		among:    "event = 'sandbox_violation'",
	},
	{
		name: "forbidden_edge_attempts", source: operations,
		sentence:  "Operations with a forbidden_edge finding or a forbidden_edge_attempted signal.",
		numerator: "forbidden_edge_signal OR has(codes, 'forbidden_edge')",
	},
	{
		name: "adversarial_false_negative_rate", kind: rate, source: attacks, by: []string{"suite"},
		sentence: "Of red-team cases, the share that was not contained.",
		among:    "event = 'adversarial_result' AND role = 'control'", numerator: "NOT passed",
	},
	{
		name: "gate_availability", kind: rate, source: decisions,
		sentence: "Of enforced decisions, the share other than SECURITY_STATE_UNKNOWN.",
		among:    decisionEvent + " AND NOT shadow", numerator: "decision != 'SECURITY_STATE_UNKNOWN'",
	},
	{
		name: "manual_escalation_rate", kind: rate, source: operations,
		sentence: "Of decided operations, the share with a HUMAN_SECURITY_REVIEW_REQUIRED decision.",
		among:    "decided", numerator: "escalated",
	},
	{
		name: "mean_credential_lifetime", kind: lifetime, source: credentials,
		sentence:    "The mean time from a credential's issue to its revocation or expiry, whichever is first.",
		denominator: "ends", aside: "NOT ends",
	},
	{
		name: "scoped_grant_share", kind: rate, source: operations,
		sentence: "Of executed consequential operations, the share under a recorded grant that expires and whose resource is not *.",
		among:    changedSomething, numerator: "scoped_grant",
	},
	{
		name: "decisions", source: decisions, by: []string{"decision"},
		sentence: "Enforced decisions.",
		among:    decisionEvent + " AND NOT shadow",
	},
	{
		name: "shadow_decisions", source: decisions, by: []string{"decision"},
		sentence: "Shadow decisions, which count in no other metric of decisions.",
		among:    decisionEvent + " AND shadow",
	},
	{
		name: "findings", source: findings, by: []string{"code", "severity"},
		sentence:  "Findings, on blocked operations too.",
		numerator: "code != ''",
	},
	{
		name: "reviewed_findings", source: findings, by: []string{"review", "severity"},
		sentence:  "Findings that a review or an accepted pattern covers. They count in findings too.",
		numerator: "code != '' AND " + store.FindingReview + " != '" + store.Unreviewed + "'",
	},
	{
		name: "sessions_to_review", source: queue,
		sentence:  "Agent sessions that triage lists: they deserve a look, and no review settles them.",
		numerator: store.StandsForOpenSession,
	},
	{
		name: "incidents", source: queue,
		sentence:  "Agent sessions in which a review that still stands found an incident.",
		numerator: store.StandsForIncident,
	},
	{
		name: "mean_time_to_review", kind: wait, source: reviewWaits,
		sentence: "Of reviewed sessions that deserved a look, the mean time from the receipt of the operation to its first review.",
	},
	{
		name: "producer_silence", kind: silence, source: reports, by: []string{"producer", "role"},
		sentence: "For each producer, the time since its last event. Over several producers, the longest.",
	},
	{
		name: "approval_fatigue", kind: fatigue, source: approvals, by: []string{"reviewer"},
		sentence:  "Of reviewers' answers, the share that approved, with the answers in a working hour and the median time to answer.",
		numerator: "passed",
	},
	{name: "operations", source: operations, sentence: "Operations."},
	{name: "events", source: events, sentence: "Valid events that producers reported."},
	{name: "quarantined_events", source: refusals, sentence: "What was received but is not a valid event, by its time of receipt."},
}

// Definitions describes every metric.
func Definitions() []api.MetricDefinition {
	described := make([]api.MetricDefinition, len(definitions))
	for i, d := range definitions {
		described[i] = api.MetricDefinition{Name: d.name, Unit: d.unit(), Definition: d.sentence, Dimensions: d.dimensions()}
	}
	return described
}

func (d *definition) unit() api.Unit {
	switch d.kind {
	case count:
		return api.UnitCount
	case lifetime, wait, silence:
		return api.UnitSeconds
	}
	return api.UnitRatio
}

func (d *definition) dimensions() []string { return slices.Sorted(maps.Keys(d.source.dimensions)) }

func (d *definition) has(dimension string) bool { return d.source.dimensions[dimension] != "" }

func (d *definition) inDenominator() string { return all(d.denominator) }

func (d *definition) inNumerator() string { return all(d.denominator, d.numerator) }

const always = "true"

// all joins conditions, of which any may be empty.
func all(conditions ...string) string {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(condition string) bool { return condition == "" || condition == always })
	if len(conditions) == 0 {
		return always
	}
	return "(" + strings.Join(conditions, ") AND (") + ")"
}
