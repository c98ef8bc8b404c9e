package erasure

import (
	"context"
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// One query reads at most so many positions, and one insert writes about so many bytes.
const (
	positionsAtOnce = 50_000
	bytesAtOnce     = 16 << 20
)

// replaceRows writes an erased row over each that a tenant's open erasures
// name, or with again any of its erasures, and returns those erasures.
func (e *Eraser) replaceRows(ctx context.Context, tenant string, again bool) (*store.View, []*erasure, error) {
	view, known, err := e.stored(ctx, tenant)
	if err != nil {
		return nil, nil, err
	}
	swept := slices.DeleteFunc(known.erasures, func(each *erasure) bool { return each.complete && !again })
	for _, each := range swept {
		for _, p := range each.parts {
			for degree, ranges := range map[schema.Erasure]order.Ranges{schema.PayloadErased: p.Payloads, schema.WhollyErased: p.Whole} {
				if err := e.replaceRanges(ctx, view, p, degree, ranges); err != nil {
					return nil, nil, fmt.Errorf("carry out %s: %w", each.id, err)
				}
			}
		}
	}
	return view, swept, nil
}

func (e *Eraser) replaceRanges(ctx context.Context, view *store.View, p part, degree schema.Erasure, ranges order.Ranges) error {
	var some []uint64
	for position := range ranges.All() {
		if some = append(some, position); len(some) == positionsAtOnce || position == ranges[len(ranges)-1][1] {
			if err := e.replace(ctx, view, p, degree, some); err != nil {
				return err
			}
			some = nil
		}
	}
	return nil
}

func (e *Eraser) replace(ctx context.Context, view *store.View, p part, degree schema.Erasure, positions []uint64) error {
	var rows []*store.Row
	size := 0
	left := store.AllOf(store.AtPositions(positions), store.ErasedLessThan(degree))
	for row, err := range view.Events(ctx, left, store.Unordered) {
		if err != nil {
			return err
		}
		row.Entry, row.ErasedBy = row.Erase(degree, view.Salts(row.Position)), p.position
		if row.Erased < degree {
			continue // it has no payload
		}
		row.ErasedTime = p.Time(row.Position)
		if row.Columns = store.ColumnsOf(row.Record()); p.Quarantined {
			row.Quarantine = order.WasQuarantined
		}
		if rows, size = append(rows, row), size+len(row.Bytes); size >= bytesAtOnce {
			if err := e.options.Store.InsertRows(ctx, rows); err != nil {
				return err
			}
			rows, size = nil, 0
		}
	}
	return e.options.Store.InsertRows(ctx, rows)
}
