package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/replay"
)

// NoticeUnscored is the kind of notice which says that scores may be too low, because records are missing.
const NoticeUnscored = "unscored"

// TriageRequest asks which agent sessions to read first. Only the operations in its range count.
type TriageRequest struct {
	Range
	All   bool `query:"all" doc:"List every session, and not only those to review."`
	Limit int  `query:"limit" minimum:"0" doc:"The most to list. All unless given."`
}

// TriagedSession is an agent session, with the operation in it that scored highest.
// The fields that it shares with [replay.Explanation] are that operation's.
type TriagedSession struct {
	// SessionID is null for an operation that is in no session, and stands for itself.
	SessionID replay.Optional `json:"session_id"`
	replay.Triage
	OperationID    string          `json:"operation_id"`
	Time           time.Time       `json:"time"`
	Principal      replay.Optional `json:"principal"`
	Operation      replay.Optional `json:"operation"`
	Executed       bool            `json:"executed"`
	Blocked        bool            `json:"blocked"`
	OutcomeUnknown bool            `json:"outcome_unknown"`
	// Call is null if the score is 0.
	Call *TriagedCall `json:"call"`

	// Operations counts the session's, Flagged those of them that reach [replay.ReviewScore],
	// and WithGaps those whose score may be too low.
	Operations uint64 `json:"operations"`
	Flagged    uint64 `json:"flagged"`
	WithGaps   uint64 `json:"with_gaps"`
	// PayloadsWithheld is set if something was left out for want of the payloads scope.
	PayloadsWithheld bool `json:"payloads_withheld,omitzero"`
}

// TriagedCall is what was asked and done in the operation that scored highest.
type TriagedCall struct {
	Request   replay.Optional `json:"request"`
	RequestID replay.Optional `json:"request_id"`
	// Read is the call that returned the source's passage. Instructed is whether that
	// passage is taken for the operation's instruction.
	Read         replay.Optional `json:"read"`
	Instructed   bool            `json:"instructed"`
	Resource     replay.Optional `json:"resource"`
	Arguments    jsontext.Value  `json:"arguments"`
	Destinations []string        `json:"destinations"`
	// Failed is whether its last execution reported a failure.
	Failed  bool            `json:"failed"`
	Refusal *replay.Refusal `json:"refusal"`
}

// TriageSummary counts the sessions of a range, and says whether their scores tell the whole story.
type TriageSummary struct {
	// Sessions counts those that have an operation.
	Sessions uint64 `json:"sessions"`
	// ToReview counts the lines that triage lists by default.
	ToReview uint64 `json:"to_review"`
	// Complete is false if events are not yet assessed, verdicts are outdated or have
	// gaps, or records cannot be read. The answer's notices say which.
	Complete bool `json:"complete"`
}
