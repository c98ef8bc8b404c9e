package replay

import (
	"slices"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// Verdict is the compact result for one operation: its findings and gaps, which
// are those of its [Explanation], and the facts that metrics and searches need.
// Text that was not recorded is empty.
type Verdict struct {
	OperationID string
	// Time is that of the operation's first event.
	Time time.Time
	// FirstCheck and LastCheck span the operation's decisions and executions,
	// and are zero without any. LastCheck includes the allowance for clock skew,
	// so an activation or a revocation that takes effect after it changes nothing.
	FirstCheck, LastCheck time.Time

	SessionID  string
	ActionID   string
	Principal  string
	OnBehalfOf string
	// Operation is the action's, or else Capability.
	Operation string
	// Capability is what the governing decision was asked for, or else Operation.
	Capability string
	Resource   string
	Effect     schema.Effect
	// Producer sent the governing decision, or else the operation's first event.
	Producer string

	// Decision and the four fields after it come from the governing decision that [Explanation] shows.
	Decision      schema.Decision
	PolicyID      string
	PolicyVersion string
	GrantID       string
	IntentID      string
	// CredentialID is the first execution's.
	CredentialID string
	// Grants, Credentials and PolicyVersions hold all that its enforced decisions and its executions cite, sorted.
	Grants, Credentials, PolicyVersions []string
	// Verifiers holds who checked the action or a node of its lineage, sorted.
	Verifiers []string

	Consequential bool
	// Decided is whether it has an enforced decision.
	Decided bool
	// Allowed is whether it has governing decisions, and each allows or was
	// lifted. With several executions, it is enough that this holds for one.
	Allowed  bool
	Executed bool
	Blocked  bool
	// OutcomeUnknown is whether it has no execution, but an erased record may have been one. Then it is not Blocked.
	OutcomeUnknown bool
	// Escalated is whether an enforced decision was HUMAN_SECURITY_REVIEW_REQUIRED.
	Escalated bool
	// ScopeMismatch is whether an enforced decision was CAPABILITY_SCOPE_MISMATCH.
	ScopeMismatch bool
	// StaleGrant is whether a governing decision was made on a grant that was then expired or revoked.
	StaleGrant bool
	// ScopedGrant is whether it came under a recorded grant that expires and whose resource is not "*".
	ScopedGrant bool
	// ForbiddenEdgeSignal is whether a forbidden_edge_attempted signal names it.
	ForbiddenEdgeSignal bool

	Trust     schema.TrustClass
	DataClass schema.DataClass
	RuleOfTwo RuleOfTwo
	Findings  []Finding
	// Gaps has the first 100 of each kind.
	Gaps []Gap
	// Provisional is whether a policy's run ended in [ErrInterrupted], so that another replay may differ.
	Provisional bool
	Triage
}

// Has reports whether there is a finding with one of the codes.
func (v *Verdict) Has(codes ...Code) bool {
	return slices.ContainsFunc(v.Findings, func(f Finding) bool { return slices.Contains(codes, f.Code) })
}

// FalselyAuthorized reports whether it was allowed though a certain finding shows that it should not have been.
func (v *Verdict) FalselyAuthorized() bool {
	codes := []Code{StalePolicy, StaleIntent, InvalidGrant, DecisionMismatch, ForbiddenEdge, TenantBoundary}
	return v.Allowed && slices.ContainsFunc(v.Findings, func(f Finding) bool {
		return !f.Uncertain && slices.Contains(codes, f.Code)
	})
}

// Facts is what replay knows about an operation at the time of one of its
// decisions. A candidate policy sees it as [Request.Facts]. It holds no null,
// which Cedar lacks.
type Facts struct {
	EffectiveTrust schema.TrustClass `json:"effective_trust"`
	// Untrusted is whether EffectiveTrust is.
	Untrusted bool `json:"untrusted"`
	// DataClass and Effect are empty if they were not recorded.
	DataClass schema.DataClass `json:"data_class"`
	Effect    schema.Effect    `json:"effect"`
	// Sources holds the source_id, or else the id, of each source, sorted.
	Sources          []string  `json:"sources"`
	UntrustedSources []string  `json:"untrusted_sources"`
	RuleOfTwo        RuleOfTwo `json:"rule_of_two"`
	// Complete is false if part of the lineage, or of the session that RuleOfTwo rests on, is missing, erased or cut off.
	Complete bool `json:"complete"`
}
