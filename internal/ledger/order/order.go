// Package order defines the ledger events that order an erasure, place a hold
// and release one. It does no I/O.
//
// Each has the role system, "version" 1, and in "principal" who asked:
//
//	{"event": "backtrail.erasure", "id": "erasure-k3…/1", "version": 1, "principal": "dana",
//	 "erasure_id": "erasure-k3…", "parts": 1, "by": "session",
//	 "payloads": [[4, 9], [12, 12]], "whole": [[10, 10]], "times": [1772355600000000000],
//	 "content": {"reason": "…"}}
//	{"event": "backtrail.hold", "id": "hold-p7…", "version": 1, "principal": "dana",
//	 "content": {"reason": "…", "scope": {"session": "s-1"}}}
//	{"event": "backtrail.hold_released", "id": "hold-p7…/released", "version": 1, "principal": "dana",
//	 "hold_id": "hold-p7…", "content": {"reason": "…"}}
//
// "payloads" and "whole" list the positions that lose their payload and that
// lose everything, as ascending ranges with both ends included. "by" is the
// kind of selector, never its value. What people typed is in "content", so that
// it can be erased in its turn while the order stands. A part with
// "quarantined": true lists only positions that were in quarantine. "times", if
// it is there, has the time of each event of "whole" in Unix nanoseconds, so
// that the time which a tombstone keeps can be proved.
package order

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/schema"
)

// The event types.
const (
	TypeErasure      schema.Type = "backtrail.erasure"
	TypeHold         schema.Type = "backtrail.hold"
	TypeHoldReleased schema.Type = "backtrail.hold_released"
)

const version = 1

// ErrOther means that a record is not of the type asked for, or was not written
// by Backtrail. A producer's event of the same name orders nothing.
var ErrOther = errors.New("the record is not that order of Backtrail's")

// note is the content of an order.
type note struct {
	Reason string `json:"reason"`
	Scope  *Scope `json:"scope,omitzero"`
}

// versioned is the members that an order adds to the envelope.
type versioned[Fields any] struct {
	Version int    `json:"version"`
	Fields  Fields `json:",embed"`
}

func encode[Fields any](common schema.Envelope, fields Fields, typed note) (event schema.Event, err error) {
	if common.Extra, err = json.Marshal(versioned[Fields]{version, fields}); err == nil {
		common.Content, err = json.Marshal(typed)
	}
	if err != nil {
		return nil, fmt.Errorf("write a %s event: %w", common.Type, err)
	}
	return &schema.Custom{Envelope: common}, nil
}

// decode returns an empty note if the record's payload has been erased.
func decode[Fields any](record *schema.Record, want schema.Type) (fields Fields, typed note, err error) {
	if record.Role != schema.System || record.Event == nil || record.Event.Common().Type != want {
		return fields, typed, ErrOther
	}
	common := record.Event.Common()
	var own versioned[Fields]
	if err = json.Unmarshal(common.Extra, &own); own.Version != version {
		err = fmt.Errorf("it has format version %d, and this Backtrail knows only %d", own.Version, version)
	}
	if err == nil && len(common.Content) > 0 {
		err = json.Unmarshal(common.Content, &typed)
	}
	if err != nil {
		return fields, typed, fmt.Errorf("read the %s event at position %d: %w", want, record.Position, err)
	}
	return own.Fields, typed, nil
}
