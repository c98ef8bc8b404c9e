// Package verdict converts verdicts. A replay.Verdict becomes a row of the store, whether
// it is then stored or not, and each form that an answer or an export has is made from that row.
package verdict

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
)

// Row returns the stored form of a verdict. The caller sets Tenant, Position and AsOf to store it.
func Row(v *replay.Verdict) (*store.Verdict, error) {
	findings, err := json.Marshal(v.Findings)
	if err != nil {
		return nil, fmt.Errorf("encode the findings of %q: %w", v.OperationID, err)
	}
	row := &store.Verdict{
		Rules:       replay.RulesVersion,
		OperationID: v.OperationID, Time: v.Time.UTC(), SessionID: v.SessionID, Principal: v.Principal, OnBehalfOf: v.OnBehalfOf,
		Operation: v.Operation, Capability: v.Capability, Resource: v.Resource, Effect: string(v.Effect), Producer: v.Producer,
		Decision: string(v.Decision), PolicyID: v.PolicyID, PolicyVersion: v.PolicyVersion,
		Grants: v.Grants, Credentials: v.Credentials, PolicyVersions: v.PolicyVersions, Verifiers: v.Verifiers,
		Consequential: v.Consequential, Decided: v.Decided, Allowed: v.Allowed, Executed: v.Executed, Blocked: v.Blocked,
		OutcomeUnknown: v.OutcomeUnknown, Escalated: v.Escalated, ScopeMismatch: v.ScopeMismatch, StaleGrant: v.StaleGrant, ScopedGrant: v.ScopedGrant,
		ForbiddenEdgeSignal: v.ForbiddenEdgeSignal, FalselyAuthorized: v.FalselyAuthorized(),
		Trust: string(v.Trust), DataClass: string(v.DataClass),
		UntrustedInput: v.RuleOfTwo.UntrustedInput, SensitiveData: v.RuleOfTwo.SensitiveData, StateChange: v.RuleOfTwo.StateChange,
		Findings: string(findings), Gaps: uint32(len(v.Gaps)), Score: uint8(v.Score), HijackScore: hijackScore(v),
	}
	if v.Provisional {
		row.Rules = store.Provisional
	}
	for _, finding := range v.Findings {
		row.Codes = append(row.Codes, string(finding.Code))
	}
	return row, nil
}

// hijackScore is the part of a score that no finding gave.
func hijackScore(v *replay.Verdict) (score uint8) {
	for _, reason := range v.Reasons {
		if !v.Has(replay.Code(reason.Code)) {
			score += uint8(reason.Points)
		}
	}
	return score
}
