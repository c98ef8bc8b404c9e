package store

import (
	"context"

	"github.com/backtrail/backtrail/schema"
)

// KeysAt returns the hashed keys that find some positions. A tombstone's keys are known only this way.
func (v *View) KeysAt(ctx context.Context, positions []uint64) ([]uint64, error) {
	return v.distinctKeys(ctx, AtPositions(positions))
}

// OperationKeys returns the hashed keys of the operations that have a position which meets a condition.
func (v *View) OperationKeys(ctx context.Context, c Condition) ([]uint64, error) {
	ofOperation := where("key >= ? AND key < ?", FirstKey(schema.ByOperation), FirstKey(schema.ByOperation+1))
	return v.distinctKeys(ctx, AllOf(ofOperation, c))
}

func (v *View) distinctKeys(ctx context.Context, c Condition) ([]uint64, error) {
	return list[uint64](ctx, v, "SELECT DISTINCT key FROM lookup WHERE "+c.sql, c.args...)
}

// SomePositions returns up to limit of the positions that some hashed keys find. One may come more than once.
func (v *View) SomePositions(ctx context.Context, keys []uint64, limit int) ([]uint64, error) {
	return v.unmerged(ctx, "SELECT position FROM lookup WHERE key IN wanted"+limitTo(limit), numberSet("wanted", keys))
}

// KeysFinding returns those of some hashed keys that have at least some number of rows. A repeated row may count twice.
func (v *View) KeysFinding(ctx context.Context, keys []uint64, least int) ([]uint64, error) {
	return v.unmerged(ctx, "SELECT key FROM lookup WHERE key IN wanted GROUP BY key HAVING count() >= ?", numberSet("wanted", keys), least)
}

// unmerged returns the one column of a query, without FINAL.
func (v *View) unmerged(ctx context.Context, query string, args ...any) ([]uint64, error) {
	return one[[]uint64](ctx, v, "SELECT groupArray(*) FROM ("+query+") SETTINGS final = 0", args...)
}

// EachKey visits the rows of the look-up table whose position meets a condition.
func (v *View) EachKey(ctx context.Context, c Condition, visit func(KeyAt)) error {
	read := pairs(func(key, position uint64) { visit(KeyAt{key, position}) })
	return v.query(ctx, read, "SELECT key, position FROM lookup WHERE "+c.sql, c.args...)
}

// EachReading visits the recorded readings of some hashed keys. One may come more than once.
func (v *View) EachReading(ctx context.Context, keys []uint64, visit func(Reading)) error {
	if v.shares(keys) {
		readings, err := v.pool.readings.read(ctx, v, keys)
		for _, r := range readings {
			visit(r)
		}
		return err
	}
	var r Reading
	return v.query(ctx, func(row scanner) error {
		err := row.Scan(&r.Key, &r.Reader, &r.Horizon)
		visit(r)
		return err
	}, "SELECT key, reader, horizon FROM readers WHERE key IN changed SETTINGS final = 0", numberSet("changed", keys))
}

// ForwardOnly reports whether keys of a kind serve impact, and no verdict.
func ForwardOnly(kind schema.KeyKind) bool {
	return kind == schema.ByParent || kind == schema.ByContentHash
}

// StoredKeys returns a filter of the keys before a position, less those that are [ForwardOnly].
func (v *View) StoredKeys(ctx context.Context, before uint64) (*KeyFilter, error) {
	return v.loadFilter(ctx, "lookup WHERE position < ? AND bitShiftRight(key, 56) NOT IN (?, ?)",
		before, uint8(schema.ByParent), uint8(schema.ByContentHash))
}

// ReadKeys returns a filter of the keys that replays have read.
func (v *View) ReadKeys(ctx context.Context) (*KeyFilter, error) { return v.loadFilter(ctx, "readers") }

// loadFilter returns a filter with the keys of some rows, and room for more.
func (v *View) loadFilter(ctx context.Context, from string, args ...any) (*KeyFilter, error) {
	const leastRoom = 4 << 20
	from = " FROM " + from + " SETTINGS final = 0"
	count, err := one[uint64](ctx, v, "SELECT uniq(key)"+from, args...)
	if err != nil {
		return nil, err
	}
	filter := NewKeyFilter(count + max(count/2, leastRoom))
	return filter, v.query(ctx, filter.addRows(), "SELECT key"+from, args...)
}
