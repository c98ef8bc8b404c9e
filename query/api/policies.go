package api

import (
	"time"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// PolicyHistoryRequest asks for the publications and activations in a span of time.
type PolicyHistoryRequest struct {
	PolicyID string `query:"policy" doc:"Only this policy. All unless given."`
	Range
	Pin
}

// ChangeKind says what a [PolicyChange] did.
type ChangeKind string

// The kinds of change.
const (
	ChangePublished ChangeKind = "published"
	ChangeShadow    ChangeKind = "shadow"
	ChangeCanary    ChangeKind = "canary"
	ChangeEnforced  ChangeKind = "enforced"
	// ChangeRollback enforces a version that was first enforced before the one that it replaces.
	ChangeRollback ChangeKind = "rollback"
	// ChangeErased is a publication or an activation, of any policy, of which only the [replay.Ref] is left.
	ChangeErased ChangeKind = "erased"
)

// PolicyChange is one publication or activation.
type PolicyChange struct {
	replay.Ref
	Change    ChangeKind      `json:"change"`
	PolicyID  string          `json:"policy_id"`
	Version   string          `json:"policy_version"`
	Principal replay.Optional `json:"principal"`
	// Language, Digest and ReleaseID are null for the activation of a version that was never published.
	Language  replay.Optional `json:"language"`
	Digest    replay.Optional `json:"digest"`
	ReleaseID replay.Optional `json:"release_id"`
	// WithoutText is set if it was published with no modules.
	WithoutText bool `json:"without_text,omitzero"`
	// Conflicting is whether the version was published with more than one digest.
	Conflicting bool            `json:"conflicting"`
	IncidentID  replay.Optional `json:"incident_id"`
	// Replaces is the version that was enforced until this one was, and GraceSeconds how long that could still decide.
	Replaces     replay.Optional `json:"replaces"`
	GraceSeconds float64         `json:"grace_seconds"`
	// Superseded is when a later enforcement began, and Until when the grace after that ran out.
	Superseded *time.Time `json:"superseded"`
	Until      *time.Time `json:"until"`
}

// PoliciesAtRequest asks what was in force at a time.
type PoliciesAtRequest struct {
	PolicyID string    `query:"policy" doc:"Only this policy. All unless given."`
	Time     time.Time `query:"time" doc:"Now unless given."`
	Pin
}

// PolicyInForce is an activation that had begun and not ended.
type PolicyInForce struct {
	// State is "enforced", "canary", "shadow", or "grace" for a version that was replaced and
	// could still decide. It is "unknown" for an erased event, which may have changed any of them.
	State string `json:"state"`
	PolicyChange
}

// PolicyVersionRequest names one version of a policy.
type PolicyVersionRequest struct {
	PolicyID string `query:"policy" doc:"\"default\" unless given."`
	Version  string `query:"version" required:"true"`
	Pin
}

// PolicyVersion is the latest publication of a version, with its text.
type PolicyVersion struct {
	PolicyChange
	// Files holds the modules by name, and then "(data)", "(schema)", "(query)" and "(forbidden_edges)" if it has them.
	Files []PolicyFile `json:"files"`
	// Others has the latest publication of each other text of the version, newest first, and at most 10.
	Others []PolicyVersion `json:"others,omitempty"`
}

// PolicyFile is one part of a policy.
type PolicyFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// PolicyDiffRequest names two versions of a policy.
type PolicyDiffRequest struct {
	PolicyID string `query:"policy" doc:"\"default\" unless given."`
	From     string `query:"from" required:"true"`
	To       string `query:"to" required:"true"`
	Pin
}

// PolicyDiff is what differs between the latest publications of two versions.
type PolicyDiff struct {
	From PolicyChange `json:"from"`
	To   PolicyChange `json:"to"`
	// Files is empty if nothing differs. That shows the texts to be the same only without a Caveat.
	Files []FileDiff `json:"files"`
	// Caveat is set if either version has no text on record, or several.
	Caveat string `json:"caveat,omitzero"`
}

// FileDiff is how one [PolicyFile] differs.
type FileDiff struct {
	Name string `json:"name"`
	// Change is "added", "removed" or "changed".
	Change string `json:"change"`
	// Hunks is a unified diff, without the lines that name the files.
	Hunks string `json:"hunks"`
}

// PolicyPublication is the answer to publishing a policy.
type PolicyPublication struct {
	PolicyID string          `json:"policy_id"`
	Version  string          `json:"policy_version"`
	Language schema.Language `json:"language"`
	Digest   string          `json:"digest"`
	// Stored is false if the same was already on record.
	Stored bool `json:"stored"`
}

// ActivationRequest is the parameters of a request whose body is a policy_activated event.
type ActivationRequest struct {
	Sender
	Unpublished bool `query:"unpublished" doc:"Activate the version though its text is not on record."`
}
