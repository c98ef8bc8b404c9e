package impact

import (
	"context"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// reader looks up keys in batches, and keeps the positions and records that it
// has read. It keeps no content that a walk has no use for.
type reader struct {
	view *store.View
	// found has the positions of each hashed key that has been looked up.
	found map[uint64][]uint64
	// records has only the outlines of some nodes.
	records map[uint64]*schema.Record
	// sessionsRead has the agent sessions that have been read ahead.
	sessionsRead map[string]bool
}

// find looks up the keys that are new, in one round trip.
func (r *reader) find(ctx context.Context, keys []schema.Key) ([]uint64, error) {
	var wanted []uint64
	hashed := make([]uint64, len(keys))
	for i, key := range keys {
		hashed[i] = r.view.HashKey(key)
		if _, known := r.found[hashed[i]]; !known {
			r.found[hashed[i]], wanted = nil, append(wanted, hashed[i])
		}
	}
	found, err := r.view.Positions(ctx, wanted)
	for key, positions := range found {
		r.found[key] = positions
	}
	return hashed, err
}

// load makes sure that [reader.get] can answer for the keys.
func (r *reader) load(ctx context.Context, keys []schema.Key) error {
	hashed, err := r.find(ctx, keys)
	if err != nil {
		return err
	}
	var positions []uint64
	for _, key := range hashed {
		positions = append(positions, r.found[key]...)
	}
	return r.readWithSessions(ctx, positions)
}

// read loads the records that are new among some positions, which it may reorder.
func (r *reader) read(ctx context.Context, positions []uint64) error {
	const atOnce = 50_000
	for some := range slices.Chunk(r.unread(positions), atOnce) {
		rows, err := r.view.At(ctx, some)
		if err != nil {
			return err
		}
		for _, record := range store.RecordsOf(slices.Collect(maps.Values(rows))) {
			r.records[record.Position] = slim(record)
		}
	}
	return nil
}

func (r *reader) unread(positions []uint64) []uint64 {
	positions = slices.DeleteFunc(positions, func(position uint64) bool { return r.records[position] != nil })
	slices.Sort(positions)
	return slices.Compact(positions)
}

// slim drops a record's bytes and payload.
func slim(record *schema.Record) *schema.Record {
	if record.Event == nil {
		return record
	}
	record.Raw, record.Event.Common().Content = nil, nil
	if decision, ok := record.Event.(*schema.SecurityDecision); ok {
		decision.Input = nil
	}
	return record
}

// get returns the valid events that a key finds, and whether it used to find one
// that is now erased. loaded is false if that would take a round trip.
//
// Keys can share a hash, so callers check that a record is what they asked for.
func (r *reader) get(key schema.Key) (events []*schema.Record, erased, loaded bool) {
	positions, loaded := r.found[r.view.HashKey(key)]
	for _, position := range positions {
		switch record := r.records[position]; {
		case record == nil:
			return nil, false, false
		case record.Erased == schema.WhollyErased:
			erased = true
		case record.Event != nil && record.Role != schema.System && !record.Forged():
			events = append(events, record)
		}
	}
	return events, erased, loaded
}

func nodeOf(record *schema.Record) *schema.Provenance {
	node, _ := record.Event.(*schema.Provenance)
	return node
}

func keyOf(kind schema.KeyKind, value string) schema.Key { return schema.Key{Kind: kind, Value: value} }
