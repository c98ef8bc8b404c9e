package api

import (
	"github.com/backtrail/backtrail/replay"
)

// SessionRequest asks about one agent session.
type SessionRequest struct {
	Session string `query:"session" required:"true" doc:"The session's id."`
	Pin
}

// Session is the timeline of an agent session.
type Session struct {
	SessionID string `json:"session_id"`
	AsOf      uint64 `json:"as_of"`
	// Review is the last of the session or of a part of it. Operations says which findings are covered.
	Review *Review `json:"review"`
	// UntrustedInput, SensitiveData and StateChange are the ids of the steps
	// where each property of the Rule of Two first appeared.
	UntrustedInput replay.Optional `json:"untrusted_input"`
	SensitiveData  replay.Optional `json:"sensitive_data"`
	StateChange    replay.Optional `json:"state_change"`
	// Steps is oldest first.
	Steps []SessionStep `json:"steps"`
	// Conversation is empty unless the session came from an agent's log or transcript.
	Conversation []replay.Turn `json:"conversation"`
	// Operations has each operation that a step names, in the order of the steps.
	Operations []Outcome    `json:"operations"`
	Gaps       []replay.Gap `json:"gaps"`
	// Erased lists its events that are erased whole, which are no steps.
	Erased []replay.Ref `json:"erased"`
	// Erasures are the orders that erased its events or their payloads, oldest first.
	Erasures []ErasureRef `json:"erasures"`
	// PayloadsWithheld is set if something was left out for want of the payloads scope.
	PayloadsWithheld bool `json:"payloads_withheld,omitzero"`
}

// SessionStep is one event of a [Session].
type SessionStep struct {
	replay.Step
	// Summary says in a few words what happened. It uses no payload.
	Summary string `json:"summary"`
	// Gained names the properties that first appeared here: untrusted_input, sensitive_data or state_change.
	Gained []string `json:"gained"`
}
