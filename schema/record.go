package schema

import "time"

// Erasure says how much of a record has been erased.
type Erasure uint8

// The degrees of erasure.
const (
	// Intact records have all their bytes.
	Intact Erasure = iota
	// PayloadErased records have lost "content" and "input".
	PayloadErased
	// WhollyErased records are tombstones: only their position, channel and
	// times are left.
	WhollyErased
)

// Record is an event as a tenant's ledger holds it.
type Record struct {
	// Position is the record's index in the ledger, from 0.
	Position uint64
	Role     Role
	Producer string
	Received time.Time
	// ID is the event's own id, or else the one that the store assigned.
	ID string
	// Event is nil if the record is quarantined or wholly erased.
	Event Event
	// Raw is the bytes received, less what has been erased.
	Raw    []byte
	Erased Erasure
	// Quarantine says why the bytes are not a valid event, if they are not.
	Quarantine string
	// ErasedTime is what [Record.Time] was before the record was wholly erased, if the erasure kept it.
	ErasedTime time.Time
}

// Timed reports whether the event carries a time of its own.
func (r *Record) Timed() bool { return r.Event != nil && !r.Event.Common().Time.IsZero() }

// Time is the event's own time, or else the time of receipt, in UTC.
func (r *Record) Time() time.Time {
	if r.Timed() {
		return r.Event.Common().Time.UTC()
	}
	if !r.ErasedTime.IsZero() {
		return r.ErasedTime.UTC()
	}
	return r.Received.UTC()
}

// Forged reports whether the record is a control event from a runtime. It is
// evidence, but has no authority.
func (r *Record) Forged() bool {
	return r.Event != nil && r.Role != Control && r.Event.Common().Type.ControlOnly()
}
