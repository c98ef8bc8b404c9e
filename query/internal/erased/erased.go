// Package erased says which orders erased the events behind an answer, and when.
package erased

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// InGaps reports whether an answer lacks something that was erased.
func InGaps(gaps []replay.Gap) bool {
	return slices.ContainsFunc(gaps, func(gap replay.Gap) bool { return gap.Kind == replay.GapErased })
}

// Of returns the orders that erased events at some positions, even those after the view's end.
// An order that is missing is left out: reporting that is the job of verify.
func Of(ctx context.Context, view *store.View, positions []uint64) ([]api.ErasureRef, error) {
	rows, err := view.At(ctx, positions)
	if err != nil {
		return nil, err
	}
	named := map[uint64]bool{}
	for _, row := range rows {
		if row.Erased != schema.Intact {
			named[row.ErasedBy] = true
		}
	}
	if len(named) == 0 {
		return nil, nil
	}
	places := slices.Sorted(maps.Keys(named))
	if view, err = view.AtLeast(ctx, slices.Max(places)+1); err != nil {
		return nil, err
	}
	if rows, err = view.At(ctx, places); errors.Is(err, store.ErrMissing) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	records := make([]*schema.Record, len(places))
	for i, position := range places {
		records[i] = rows[position].Record()
	}
	return ReadOrders(records).Of(positions), nil
}

// Orders are parts of erasures, oldest first.
type Orders []part

type part struct {
	*order.Erasure
	record *schema.Record
}

// ReadOrders returns the orders among records. What cannot be read orders nothing.
func ReadOrders(records []*schema.Record) (orders Orders) {
	for _, record := range records {
		if erasure, err := order.ReadErasure(record); err == nil {
			orders = append(orders, part{erasure, record})
		}
	}
	return orders
}

// Of counts each position under the first order that erased the most of it.
func (orders Orders) Of(positions []uint64) (refs []api.ErasureRef) {
	positions = slices.Compact(slices.Sorted(slices.Values(positions)))
	counts := make([][schema.WhollyErased + 1]int, len(orders))
	for _, position := range positions {
		by, most := 0, schema.Intact
		for i, p := range orders {
			if degree := p.Degree(position); degree > most {
				by, most = i, degree
			}
		}
		if most != schema.Intact {
			counts[by][most]++
		}
	}
	for i, p := range orders {
		payloads, whole := counts[i][schema.PayloadErased], counts[i][schema.WhollyErased]
		if payloads+whole == 0 {
			continue
		}
		at := slices.IndexFunc(refs, func(ref api.ErasureRef) bool { return ref.ID == p.ID })
		if at < 0 {
			at, refs = len(refs), append(refs, api.ErasureRef{ID: p.ID, Time: p.record.Received.UTC()})
		}
		refs[at].Payloads, refs[at].Whole = refs[at].Payloads+payloads, refs[at].Whole+whole
	}
	return refs
}
