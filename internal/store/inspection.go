package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// Resume is the point that an ingester goes on from.
type Resume struct {
	At Cursor
	// Trimmed is the last message that the stream no longer has, and First the
	// time of the oldest that it has, or of its creation if it has none.
	Trimmed uint64
	First   time.Time
	// SameStream is whether the cursor is in the stream that is there now.
	SameStream bool
	// Broken is set if the stream does not go on from the last commit, and Rewrites
	// if it still gives again what was committed after the cursor.
	Broken, Rewrites bool
}

// Inspection is what a writer found when it checked the store.
type Inspection struct {
	Writer Writer
	// Whole is whether the store has every committed row.
	Whole bool
	// Damage is nil unless the store has lost what nothing can bring back.
	Damage *Damage
}

// Damage holds what each damaged ledger has lost.
type Damage struct {
	Tenants map[string]Loss `json:"tenants"`
}

// Loss is what is wrong with one ledger.
type Loss struct {
	// Size is the committed size, and Events how many of those positions have no row.
	Size   uint64 `json:"size"`
	Events uint64 `json:"events,omitzero"`
	// Uncommitted counts the positions after them that have lost their commit and were never signed.
	Uncommitted uint64 `json:"uncommitted,omitzero"`
	// ErasedKeys counts the lost look-up rows of wholly erased events.
	ErasedKeys uint64 `json:"erased_keys,omitzero"`
	// Changed is set if derived rows are lost, and the events are not those that were sealed.
	Changed bool `json:"changed,omitzero"`
}

// String says what the ledger has lost, as the end of a sentence that starts with "the ledger".
func (l Loss) String() string {
	switch {
	case l.Events > 0:
		return fmt.Sprintf("lacks %d of its %d events", l.Events, l.Size)
	case l.Uncommitted > 0:
		return fmt.Sprintf("has lost the commit of %d events that no checkpoint vouches for", l.Uncommitted)
	case l.Changed:
		return "has lost look-up rows or hashes, and its events are not those that were sealed"
	default:
		return fmt.Sprintf("has lost %d look-up rows of wholly erased events, so an answer may hide an erasure", l.ErasedKeys)
	}
}

// NoteInspection tells every process what a writer has found.
func (s *Store) NoteInspection(ctx context.Context, found Inspection) (err error) {
	var damage []byte
	if found.Damage != nil {
		if damage, err = json.Marshal(found.Damage); err != nil {
			return err
		}
	}
	return s.insert(ctx, "inspections (writer, whole, damage)", []uint64{uint64(found.Writer)}, []bool{found.Whole}, []string{string(damage)})
}

// LastInspection returns the last note, or the zero value if ClickHouse has restarted since.
func (s *Store) LastInspection(ctx context.Context) (found Inspection, err error) {
	var damage string
	err = s.each(ctx, scanTo((*uint64)(&found.Writer), &found.Whole, &damage),
		"SELECT writer, whole, damage FROM (SELECT * FROM inspections FINAL LIMIT 1) WHERE "+s.inThisRun("writer")+briefly)
	if err == nil && damage != "" {
		err = json.Unmarshal([]byte(damage), &found.Damage)
	}
	return found, err
}
