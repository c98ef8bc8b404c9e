package bundle

import (
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/schema"
)

// The name and the versions of the format. Version 2 lets a valid event be withheld whole.
const (
	formatName    = "backtrail-bundle"
	firstVersion  = 1
	latestVersion = 2
)

// The files of a bundle.
const (
	EventsFile     = "events.jsonl"
	ContextFile    = "context.jsonl"
	EntriesFile    = "entries.jsonl"
	ProofFile      = "proof.jsonl"
	VerdictsFile   = "verdicts.jsonl"
	CheckpointFile = "checkpoint"
	ManifestFile   = "manifest.json"
	SignatureFile  = "manifest.sig"
)

// listed is the files whose digests the manifest has.
var listed = []string{EventsFile, ContextFile, EntriesFile, ProofFile, VerdictsFile, CheckpointFile}

// Files returns the name of every file of a bundle.
func Files() []string { return append([]string{ManifestFile, SignatureFile}, listed...) }

// Manifest says what a bundle holds.
type Manifest struct {
	Format    string    `json:"format"`
	Version   int       `json:"version"`
	Tenant    string    `json:"tenant"`
	Created   time.Time `json:"created"`
	CreatedBy string    `json:"created_by"`

	Scope
	// Claim puts Scope in words.
	Claim string `json:"claim"`
	// Previous is the checkpoint that the export was asked to continue from.
	Previous *Previous `json:"previous"`

	Contents
	// Verdicts counts the lines of the verdicts file, and VerdictsWithGaps those that lacked something.
	Verdicts         uint64 `json:"verdicts"`
	VerdictsWithGaps uint64 `json:"verdicts_with_gaps"`
	// Tombstones says under which keys a replay met wholly erased events, which cannot say so themselves.
	Tombstones []Tombstone `json:"tombstones"`

	Files map[string]File `json:"files"`
	// Key signed the checkpoint, and Rotations lead to it and on from it, oldest first.
	Key       string            `json:"key"`
	Rotations []ledger.Rotation `json:"rotations"`
}

// Scope is the part of the ledger that was asked for.
type Scope struct {
	// From is the first position, and To the first left out.
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
	// Complete is set if there is no filter, so that every position between them is there.
	Complete bool   `json:"complete"`
	Filter   Filter `json:"filter"`
	// Payloads is false if they were withheld.
	Payloads bool `json:"payloads"`
}

// Filter chooses among positions.
type Filter struct {
	Since      time.Time `json:"since,omitzero"`
	Until      time.Time `json:"until,omitzero"`
	Session    string    `json:"session,omitzero"`
	Operations []string  `json:"operations,omitempty"`
}

// IsZero reports whether the filter lets everything through.
func (f Filter) IsZero() bool {
	return f.Since.IsZero() && f.Until.IsZero() && f.Session == "" && len(f.Operations) == 0
}

// String puts the filter in words, with recorded text quoted.
func (f Filter) String() string {
	var parts []string
	if !f.Since.IsZero() {
		parts = append(parts, "since "+f.Since.Format(time.RFC3339Nano))
	}
	if !f.Until.IsZero() {
		parts = append(parts, "until "+f.Until.Format(time.RFC3339Nano))
	}
	if f.Session != "" {
		parts = append(parts, "session "+strconv.Quote(f.Session))
	}
	for _, id := range f.Operations {
		parts = append(parts, "operation "+strconv.Quote(id))
	}
	return strings.Join(parts, ", ")
}

// Previous ties a bundle to the export before it.
type Previous struct {
	Checkpoint  string      `json:"checkpoint"`
	Consistency []tlog.Hash `json:"consistency_proof"`
}

// Contents is the part of a manifest that a verifier works out again.
type Contents struct {
	Counts   Counts    `json:"counts"`
	Gaps     []Gap     `json:"gaps"`
	Erasures []Erasure `json:"erasures"`
}

// Counts count entries. Events and Context split them, and the rest count among Events.
type Counts struct {
	Events           uint64 `json:"events"`
	Context          uint64 `json:"context"`
	System           uint64 `json:"system"`
	Quarantined      uint64 `json:"quarantined"`
	PayloadsErased   uint64 `json:"payloads_erased"`
	EventsErased     uint64 `json:"events_erased"`
	PayloadsWithheld uint64 `json:"payloads_withheld"`
	EventsWithheld   uint64 `json:"events_withheld"`
}

// Gap is a record of Backtrail's which says that events may have been lost before it.
type Gap struct {
	Position uint64      `json:"position"`
	Event    schema.Type `json:"event"`
}

// GapTypes returns the types of those records.
func GapTypes() []schema.Type {
	return []schema.Type{"backtrail.stream_gap", "backtrail.loss_accepted"}
}

// Erasure is an order to erase, and how many positions of the ledger it names.
type Erasure struct {
	Position uint64 `json:"position"`
	ID       string `json:"erasure_id"`
	Payloads uint64 `json:"payloads"`
	Events   uint64 `json:"events"`
}

// Tombstone is one key that finds a wholly erased event.
type Tombstone struct {
	Position uint64         `json:"position"`
	Kind     schema.KeyKind `json:"key_kind"`
	Value    string         `json:"key"`
}

// File is the size and the SHA-256 digest, in hexadecimal, of a file.
type File struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}
