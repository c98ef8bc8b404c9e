package api

import "time"

// VerifyRequest asks for a check of the whole ledger.
type VerifyRequest struct {
	Against []string `json:"against,omitempty" maxItems:"1000" doc:"Signed checkpoints, kept elsewhere, that the ledger must extend."`
}

// Verification is what a check of a tenant's ledger found.
type Verification struct {
	OK     bool      `json:"ok"`
	Tenant string    `json:"tenant"`
	Time   time.Time `json:"time"`
	// Size is how many positions were checked, and Root the hash that their bytes give.
	Size uint64 `json:"size"`
	Root string `json:"root"`
	// Signed is the size of the largest checkpoint in the server's folder that
	// the ledger extends, and Witnessed that of the largest that the caller gave.
	Signed    uint64 `json:"signed"`
	Witnessed uint64 `json:"witnessed"`
	// Erased counts the positions that have lost their payload or all their bytes.
	Erased uint64 `json:"erased"`
	// Outdated counts the verdicts that were still to be judged again. They are checked only in what no rule decides.
	Outdated uint64 `json:"outdated_verdicts"`
	// Problems holds the first few of each kind: damage to the record before
	// damage to what is derived from it, and then by position.
	Problems []Problem `json:"problems"`
	// Notes has a sentence for each loss that an operator has accepted.
	Notes []string `json:"notes"`
}

// Problem is one thing that is not as it was recorded.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Position is the first that is affected, if that can be told.
	Position *uint64 `json:"position"`
	Message  string  `json:"message"`
	// Repairable is set if a repair can work it out again from the record.
	Repairable bool `json:"repairable"`
}

// ProblemKind says what is wrong. More kinds may be added.
type ProblemKind string

// The kinds of problem.
const (
	ProblemChanged    ProblemKind = "changed"
	ProblemMissing    ProblemKind = "missing"
	ProblemInserted   ProblemKind = "inserted"
	ProblemErased     ProblemKind = "erased_without_order"
	ProblemRolledBack ProblemKind = "rolled_back"
	ProblemForked     ProblemKind = "forked"
	ProblemCheckpoint ProblemKind = "checkpoint"
	ProblemCommit     ProblemKind = "commit"
	ProblemStream     ProblemKind = "stream"
	ProblemDamaged    ProblemKind = "damaged"
	ProblemColumn     ProblemKind = "column"
	ProblemLookup     ProblemKind = "lookup"
	ProblemTree       ProblemKind = "tree"
	ProblemVerdict    ProblemKind = "verdict"
)

// Repair says what was wrong, and how things stand now.
type Repair struct {
	// Repaired holds the problems that are gone.
	Repaired []Problem `json:"repaired"`
	Verification
}

// Evidence says whether the records that an answer rests on are proved to be
// those that were sealed. It does not show that none is hidden; a verification does.
type Evidence struct {
	// Proved is set if each record's bytes lead to the root of a signed checkpoint.
	Proved  bool `json:"proved"`
	Records int  `json:"records"`
	// Reason says why they are not proved.
	Reason string `json:"reason,omitzero"`
}
