package verdict

import (
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// Exported is a line of a bundle's verdicts file: what replay made of an operation,
// as of the checkpoint. It is signed for, but is no part of the ledger.
type Exported struct {
	OperationID string `json:"operation_id"`
	// Position and Time are those of the operation's first event.
	Position      uint64           `json:"position"`
	Time          time.Time        `json:"time"`
	SessionID     string           `json:"session_id,omitzero"`
	Principal     string           `json:"principal,omitzero"`
	Operation     string           `json:"operation,omitzero"`
	Resource      string           `json:"resource,omitzero"`
	Decision      string           `json:"decision,omitzero"`
	PolicyVersion string           `json:"policy_version,omitzero"`
	Executed      bool             `json:"executed"`
	Blocked       bool             `json:"blocked"`
	Trust         string           `json:"trust"`
	Findings      []replay.Finding `json:"findings"`
	// Score is from 0 to 100. It is 0 in a bundle from before there were scores.
	Score uint8 `json:"score"`
	// Gaps counts what replay needed and could not have.
	Gaps uint32 `json:"gaps"`
	// OutcomeUnknown is set if an erased event may have been its only execution.
	OutcomeUnknown bool `json:"outcome_unknown"`
	// Review is the last of the operation or of its session, and FindingReviews has the one that covers each finding.
	Review         *Review                 `json:"review,omitzero"`
	FindingReviews map[replay.Code]*Review `json:"finding_reviews,omitempty"`
}

// Export returns the line of a row, without its reviews.
func Export(v *store.Verdict) (Exported, error) {
	findings, err := Findings(v)
	return Exported{
		OperationID: v.OperationID, Position: v.Position, Time: v.Time.UTC(), SessionID: v.SessionID,
		Principal: v.Principal, Operation: v.Operation, Resource: v.Resource, Decision: v.Decision,
		PolicyVersion: v.PolicyVersion, Trust: v.Trust, Findings: findings, Gaps: v.Gaps, Score: v.Score,
		Executed: v.Executed, Blocked: v.Blocked, OutcomeUnknown: v.OutcomeUnknown,
	}, err
}

// Review sums up the backtrail.review event at a position.
type Review struct {
	ID         string             `json:"id"`
	Position   uint64             `json:"position"`
	Time       time.Time          `json:"time"`
	As         schema.Disposition `json:"as"`
	Author     string             `json:"author"`
	AuthorName string             `json:"author_name,omitzero"`
	Expires    time.Time          `json:"expires_at,omitzero"`
	Note       string             `json:"note,omitzero"`
}
