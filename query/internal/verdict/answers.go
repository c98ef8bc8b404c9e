package verdict

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
)

// Findings decodes the findings of a row.
func Findings(v *store.Verdict) (findings []replay.Finding, _ error) {
	if v.Findings == "[]" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(v.Findings), &findings); err != nil {
		return nil, fmt.Errorf("read the verdict at position %d: %w", v.Position, err)
	}
	return findings, nil
}

// OperationFinding returns one of a row's findings as the API lists it, without its review.
func OperationFinding(v *store.Verdict, finding replay.Finding) *api.OperationFinding {
	return &api.OperationFinding{
		OperationID: v.OperationID, Time: v.Time.UTC(), Finding: finding,
		SessionID: replay.Optional(v.SessionID), Principal: replay.Optional(v.Principal),
		Operation: replay.Optional(v.Operation), Resource: replay.Optional(v.Resource),
		Executed: v.Executed, Blocked: v.Blocked, OutcomeUnknown: v.OutcomeUnknown,
	}
}

// Outcome returns a row as a session and an impact list it, without its reviews.
func Outcome(v *store.Verdict) api.Outcome {
	outcome := api.Outcome{
		OperationID: v.OperationID, Time: v.Time.UTC(), Decision: replay.Optional(v.Decision),
		SessionID: replay.Optional(v.SessionID), Principal: replay.Optional(v.Principal),
		Operation: replay.Optional(v.Operation), Resource: replay.Optional(v.Resource),
		Executed: v.Executed, Blocked: v.Blocked, OutcomeUnknown: v.OutcomeUnknown,
		Consequential: v.Consequential, Gaps: int(v.Gaps), Score: int(v.Score),
	}
	for _, code := range v.Codes {
		outcome.Findings = append(outcome.Findings, replay.Code(code))
	}
	return outcome
}
