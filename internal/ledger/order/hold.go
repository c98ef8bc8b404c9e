package order

import (
	"time"

	"github.com/backtrail/backtrail/schema"
)

// Scope says which events a hold keeps: those that meet every condition that is
// set. With none set it is the whole tenant.
type Scope struct {
	Event     string `json:"event,omitzero"`
	Session   string `json:"session,omitzero"`
	Principal string `json:"principal,omitzero"`
	// Since is included and Until is not.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Hold keeps events, past and future, from erasure and retention.
type Hold struct {
	ID      string
	AskedBy string
	// Reason is empty and Scope is nil once they have been erased, which only a
	// released hold's can be.
	Reason string
	Scope  *Scope
}

// Event returns the ledger event that places the hold.
func (h Hold) Event() (schema.Event, error) {
	return encode(schema.Envelope{Type: TypeHold, ID: h.ID, Principal: h.AskedBy}, struct{}{}, note{h.Reason, h.Scope})
}

// ReadHold is [ReadErasure] for a hold.
func ReadHold(record *schema.Record) (*Hold, error) {
	_, typed, err := decode[struct{}](record, TypeHold)
	if err != nil {
		return nil, err
	}
	return &Hold{ID: record.ID, AskedBy: record.Event.Common().Principal, Reason: typed.Reason, Scope: typed.Scope}, nil
}

// Release ends a hold.
type Release struct {
	HoldID  string `json:"hold_id"`
	AskedBy string `json:"-"`
	Reason  string `json:"-"`
}

// Event returns the ledger event that releases the hold.
func (r Release) Event() (schema.Event, error) {
	return encode(schema.Envelope{Type: TypeHoldReleased, ID: r.HoldID + "/released", Principal: r.AskedBy}, r, note{Reason: r.Reason})
}

// ReadRelease is [ReadErasure] for a release.
func ReadRelease(record *schema.Record) (*Release, error) {
	r, typed, err := decode[Release](record, TypeHoldReleased)
	if err != nil {
		return nil, err
	}
	r.AskedBy, r.Reason = record.Event.Common().Principal, typed.Reason
	return &r, nil
}
