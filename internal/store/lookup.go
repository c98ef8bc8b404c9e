package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// ErrMissing is wrapped by the errors about something committed that ClickHouse does not have.
var ErrMissing = errors.New("missing from ClickHouse")

// MissingRowError means that a committed position has no row.
type MissingRowError struct{ Position uint64 }

func (e *MissingRowError) Error() string {
	return fmt.Sprintf("the event at position %d is missing from ClickHouse: run backtrail verify", e.Position)
}

func (e *MissingRowError) Unwrap() error { return ErrMissing }

// HashKey returns what stands for key in the look-up table.
func (v *View) HashKey(key schema.Key) uint64 { return v.store.secret.HashKey(v.tenant, key) }

// SecretsKey returns the key that the tenant's secrets are fingerprinted with.
func (v *View) SecretsKey() []byte { return v.store.secret.SecretsKey(v.tenant) }

// Positions returns, in order, the positions that each hashed key finds.
func (v *View) Positions(ctx context.Context, hashed []uint64) (map[uint64][]uint64, error) {
	found := make(map[uint64][]uint64, len(hashed))
	if len(hashed) == 0 {
		return found, nil
	}
	add := func(key, position uint64) {
		if position < v.size {
			found[key] = append(found[key], position)
		}
	}
	var err error
	if v.shares(hashed) {
		var rows []KeyAt
		rows, err = v.pool.keys.read(ctx, v, hashed)
		for _, row := range rows {
			add(row.Key, row.Position)
		}
	} else {
		query, set := among("SELECT key, position FROM lookup PREWHERE key IN", hashed)
		err = v.store.each(v.scope(ctx, false), pairs(add), query, set)
	}
	for key, positions := range found {
		slices.Sort(positions)
		found[key] = slices.Compact(positions)
	}
	return found, err
}

// At returns the rows at some positions of the view, without their derived
// columns. If one is not there, the error is a [*MissingRowError].
func (v *View) At(ctx context.Context, positions []uint64) (map[uint64]*Row, error) {
	return v.at(ctx, positions, nil)
}

// at is At. Each of kept is among the positions, and is read again only if its row has changed.
func (v *View) at(ctx context.Context, positions []uint64, kept []*Row) (map[uint64]*Row, error) {
	rows, err := v.sharedRows(ctx, positions)
	if err != nil {
		return nil, err
	}
	var wanted []uint64
	for _, position := range positions {
		if row := v.cache[position]; row != nil {
			rows[position] = row
		} else if rows[position] == nil {
			wanted = append(wanted, position)
		}
	}
	if len(wanted) == 0 {
		return rows, nil
	}
	where, args := "WHERE", []any{}
	if len(kept) > 0 {
		places, placeSet := listed("places", pluck(kept, func(row *Row) uint64 { return row.Position }))
		seals, sealSet := listed("seals", pluck(kept, func(row *Row) uint64 { return uint64(row.Seal) }))
		where, args = "PREWHERE (position NOT IN "+places+" OR seal NOT IN "+seals+" OR erased != 0) AND", []any{placeSet, sealSet}
	}
	query, set := among("SELECT "+entryColumns+" FROM events "+where+" position IN", wanted)
	// Picking the most erased version here is faster than FINAL.
	err = v.store.each(v.scope(ctx, false), func(from scanner) error {
		row, err := scanEntry(from)
		if err == nil {
			keepMostErased(rows, row)
		}
		return err
	}, query, append(args, set)...)
	if err != nil {
		return nil, err
	}
	for _, row := range kept {
		rows[row.Position] = cmp.Or(rows[row.Position], row)
	}
	for _, position := range wanted {
		if rows[position] == nil {
			return nil, &MissingRowError{position}
		}
		if v.cache != nil {
			v.cache[position] = rows[position]
		}
	}
	return rows, nil
}

func keepMostErased(rows map[uint64]*Row, row *Row) {
	if known := rows[row.Position]; known == nil || known.Erased <= row.Erased {
		rows[row.Position] = row
	}
}

// sharedRows returns those of the rows at some positions that the view's pool reads, if it has one.
func (v *View) sharedRows(ctx context.Context, positions []uint64) (map[uint64]*Row, error) {
	rows := make(map[uint64]*Row, len(positions))
	if len(positions) == 0 || !v.shares(positions) {
		return rows, nil
	}
	read, err := v.pool.rows.read(ctx, v, positions)
	for _, row := range read {
		if row.Position < v.size {
			keepMostErased(rows, row)
		}
	}
	return rows, err
}

// Run returns the records from one position on: at least that one, and none from end on. It stops
// before a missing row, and after some bytes.
func (v *View) Run(ctx context.Context, from, end uint64, mostBytes int) ([]*schema.Record, error) {
	var positions []uint64
	for position := from; v.pool != nil && position < min(end, v.size, from+mostShared); position++ {
		positions = append(positions, position)
	}
	rows, err := v.sharedRows(ctx, positions)
	if err != nil {
		return nil, err
	}
	if len(rows) > 0 && len(rows) == len(positions) {
		return RecordsOf(pluck(positions, func(position uint64) *Row { return rows[position] })), nil
	}
	var run []*Row
	bytes := 0
	for row, err := range v.Sealed(ctx, InRange(from, end)) {
		if err != nil {
			return nil, fmt.Errorf("read the events from position %d on: %w", from, err)
		}
		if row.Position != from+uint64(len(run)) || bytes > mostBytes {
			break
		}
		run, bytes = append(run, row), bytes+len(row.Bytes)
	}
	if len(run) == 0 {
		return nil, &MissingRowError{Position: from}
	}
	return RecordsOf(run), nil
}

// Lookup returns, for each key, the records that it finds, in position order.
// It takes two round trips, and makes a view a source for replay.
func (v *View) Lookup(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return v.LookupWith(ctx, keys, Records{})
}

// LookupWith is [View.Lookup], which reads only the records that known lacks, and adds them to it.
func (v *View) LookupWith(ctx context.Context, keys []schema.Key, known Records) ([][]*schema.Record, error) {
	hashed := pluck(keys, v.HashKey)
	found, err := v.Find(ctx, hashed, known)
	if err != nil {
		return nil, err
	}
	results := make([][]*schema.Record, len(keys))
	for i, key := range keys {
		results[i] = known.Having(key, found[hashed[i]])
	}
	return results, nil
}

// Find is [View.Positions], and also adds to known the records at those positions that it lacks.
func (v *View) Find(ctx context.Context, hashed []uint64, known Records) (map[uint64][]uint64, error) {
	found, err := v.Positions(ctx, hashed)
	if err != nil {
		return nil, err
	}
	return found, v.Read(ctx, found, known)
}

// Records holds parsed records by position.
type Records map[uint64]*schema.Record

// Having returns those that a key finds, given the positions that its hash does.
func (r Records) Having(key schema.Key, positions []uint64) (records []*schema.Record) {
	var room [16]schema.Key
	for _, position := range positions {
		// Keys can share a hash, so a record's own keys have the last word.
		// A tombstone has none left.
		record := r[position]
		if record.Erased == schema.WhollyErased || slices.Contains(AppendKeys(room[:0], record), key) && Finds(key, record) {
			records = append(records, record)
		}
	}
	return records
}

// Finds reports whether replay is given a record for one of its keys: an id finds only valid events.
func Finds(key schema.Key, record *schema.Record) bool {
	return record.Event != nil || key.Kind != schema.ByID
}

// Read adds to known the records that it lacks, of those that [View.Positions] has found.
func (v *View) Read(ctx context.Context, found map[uint64][]uint64, known Records) error {
	var wanted []uint64
	for _, positions := range found {
		for _, position := range positions {
			if known[position] == nil {
				wanted = append(wanted, position)
			}
		}
	}
	slices.Sort(wanted)
	rows, err := v.atWithActivations(ctx, slices.Compact(wanted), found[v.HashKey(activationsKey)])
	for _, record := range RecordsOf(slices.Collect(maps.Values(rows))) {
		known[record.Position] = record
	}
	return err
}

// OperationsOf returns the hashed keys of the operations that valid events name, or named before they were wholly erased.
func (v *View) OperationsOf(ctx context.Context, records []*schema.Record) ([]uint64, error) {
	var keys, tombstones []uint64
	for _, record := range records {
		if record.Erased == schema.WhollyErased {
			tombstones = append(tombstones, record.Position)
		} else if record.Event != nil && record.Event.Common().OperationID != "" {
			keys = append(keys, v.HashKey(schema.Key{Kind: schema.ByOperation, Value: record.Event.Common().OperationID}))
		}
	}
	if len(tombstones) > 0 {
		valid := AllOf(AtPositions(tombstones), where("quarantine = ''"))
		erased, err := v.OperationKeys(ctx, where("position IN (SELECT position FROM events WHERE "+valid.sql+")", valid.args...))
		if err != nil {
			return nil, fmt.Errorf("find the operations of erased events: %w", err)
		}
		keys = append(keys, erased...)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// Between returns the records from one position up to, but not including,
// another, in order. It ignores what lies past the view's size.
func (v *View) Between(ctx context.Context, from, to uint64) ([]*schema.Record, error) {
	var records []*schema.Record
	next := from
	for row, err := range v.Events(ctx, InRange(from, to), OldestFirst) {
		if err != nil {
			return nil, err
		}
		if row.Position != next {
			break
		}
		if v.cache != nil {
			row = cmp.Or(v.cache[next], row)
			v.cache[next] = row
		}
		records, next = append(records, row.Record()), next+1
	}
	if next < min(to, v.size) {
		return nil, &MissingRowError{next}
	}
	return records, nil
}
