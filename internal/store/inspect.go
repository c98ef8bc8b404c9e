package store

import (
	"context"
	"iter"
	"math"
)

// Versions streams, in position order, every row that ClickHouse holds from one
// position up to another. Unlike [View.Rows] it keeps those that are outranked.
func (v *View) Versions(ctx context.Context, from, to uint64) iter.Seq2[*Row, error] {
	return sequence(scanRow, func(read func(scanner) error) error {
		return v.store.each(v.scope(ctx, false), read,
			"SELECT "+allColumns+" FROM events WHERE position >= ? AND position < ? ORDER BY position", from, to)
	})
}

// Beyond streams the tenant's rows past the view's size, committed or not.
func (v *View) Beyond(ctx context.Context) iter.Seq2[*Row, error] {
	all := View{store: v.store, tenant: v.tenant, size: math.MaxUint64}
	return all.Versions(ctx, v.size, all.size)
}

// NodeAt names a row of the tree table.
type NodeAt struct {
	Position uint64
	Level    uint8
}

// Nodes returns the stored nodes that the positions from one up to another complete.
func (v *View) Nodes(ctx context.Context, from, to uint64) (map[NodeAt]string, error) {
	nodes := map[NodeAt]string{}
	err := v.query(ctx, func(row scanner) error {
		var at NodeAt
		var hash string
		err := row.Scan(&at.Position, &at.Level, &hash)
		nodes[at] = hash
		return err
	}, "SELECT position, level, hash FROM tree WHERE position >= ? AND position < ?", from, to)
	return nodes, err
}
