package api

import "time"

// Pipeline says whether a tenant's answers are up to date. Unlike [Status], it
// counts no events, so it is cheap to ask for often.
type Pipeline struct {
	Tenant string `json:"tenant"`
	Size   uint64 `json:"size"`
	// Unstored counts messages in the stream, which all tenants share, and
	// IngestLagSeconds is how long the oldest of them has waited.
	Unstored         uint64  `json:"unstored"`
	IngestLagSeconds float64 `json:"ingest_lag_seconds"`
	// Unassessed counts events, and AssessLagSeconds is the time since the oldest of them was received.
	Unassessed       uint64  `json:"unassessed"`
	AssessLagSeconds float64 `json:"assess_lag_seconds"`
	// Outdated counts the stored verdicts that are still to be judged again, as after an upgrade.
	Outdated uint64 `json:"outdated_verdicts"`
	// StreamBytes is the stream's size, and StreamMaxBytes its limit, or 0 if it has none.
	StreamBytes    uint64 `json:"stream_bytes"`
	StreamMaxBytes uint64 `json:"stream_max_bytes"`
	// Tasks holds those that have run at least once.
	Tasks []Task `json:"tasks"`
	// Problems holds a sentence for each thing that needs an operator.
	Problems []string `json:"problems"`
	Version  string   `json:"version"`
}

// TaskVerify is the name of the task that checks the ledger.
const TaskVerify = "verify"

// Task is how verification, or a scheduled export, has fared.
type Task struct {
	Name string `json:"name"`
	// Failing is whether the last run failed.
	Failing     bool       `json:"failing"`
	LastSuccess *time.Time `json:"last_success"`
	LastFailure *time.Time `json:"last_failure"`
}
