package export

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/backtrail/backtrail/internal/bundle"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/store"
)

const (
	batchRows  = 2048
	batchBytes = 2 << 20
	// A query covers at most this many positions, so that none holds old parts for long.
	windowPositions = 1 << 18
)

// batch is a stretch of the ledger: some rows, and the subtrees that stand for the positions left out.
type batch struct {
	rows    []*store.Row
	skipped []ledger.Node
	bytes   int
	// items has one for each row, once they are hashed.
	items []bundle.Item
}

var spareBatches = sync.Pool{New: func() any { return new(batch) }}

// recycle lets a later batch use the slices of one that has been written.
func (b *batch) recycle() {
	clear(b.rows)
	clear(b.items)
	*b = batch{rows: b.rows[:0], items: b.items[:0]}
	spareBatches.Put(b)
}

func (b *batch) addTo(tally *bundle.Tally) error {
	for items, skipped := b.items, b.skipped; len(items)+len(skipped) > 0; {
		var err error
		if len(skipped) > 0 && skipped[0].First() == tally.Next() {
			err, skipped = tally.Skip(skipped[0]), skipped[1:]
		} else {
			err, items = tally.Add(&items[0]), items[1:]
		}
		if err != nil {
			return fmt.Errorf("%w: %s", err, damagedStore)
		}
	}
	return nil
}

// read cuts the whole ledger into batches, in order.
func (r *run) read(ctx context.Context, next func(*batch)) error {
	b, reached := new(batch), uint64(0)
	for _, window := range r.windows() {
		for row, err := range r.View.Sealed(ctx, window) {
			if err != nil {
				return err
			}
			if err := r.skip(b, reached, row.Position); err != nil {
				return err
			}
			b.rows, b.bytes, reached = append(b.rows, row), b.bytes+len(row.Bytes), row.Position+1
			if len(b.rows) == batchRows || b.bytes >= batchBytes || len(b.skipped) >= batchRows/2 {
				next(b)
				b = spareBatches.Get().(*batch)
			}
		}
	}
	if err := r.skip(b, reached, r.View.Size()); err != nil {
		return err
	}
	next(b)
	return nil
}

// skip leaves some positions out, unless one of them was asked for by position.
func (r *run) skip(b *batch, from, to uint64) error {
	if from == to {
		return nil
	}
	if first := max(from, r.scope.From); r.scope.Complete && first < min(to, r.scope.To) {
		return &store.MissingRowError{Position: first}
	}
	for _, wanted := range [][]uint64{r.chosen, r.context} {
		if at, _ := slices.BinarySearch(wanted, from); at < len(wanted) && wanted[at] < to {
			return &store.MissingRowError{Position: wanted[at]}
		}
	}
	b.skipped = ledger.Cover(b.skipped, from, to)
	return nil
}

// windows returns conditions that together find the selection and its context, each row once and in order.
func (s *selection) windows() []store.Condition {
	var windows []store.Condition
	list := func(positions []uint64) {
		for some := range slices.Chunk(positions, windowPositions) {
			windows = append(windows, store.AtPositions(some))
		}
	}
	if s.listed {
		list(sortedSet(slices.Concat(s.chosen, s.context)))
		return windows
	}
	context := s.context
	before := func(end uint64) (taken []uint64) {
		at, _ := slices.BinarySearch(context, end)
		taken, context = context[:at], context[at:]
		return taken
	}
	list(before(s.scope.From))
	for from := s.scope.From; from < s.scope.To; from += windowPositions {
		to := min(from+windowPositions, s.scope.To)
		w := store.InRange(from, to)
		if wanted := before(to); !s.scope.Complete {
			w = store.AllOf(w, store.AnyOf(s.condition(), store.AtPositions(wanted)))
		}
		windows = append(windows, w)
	}
	list(context)
	return windows
}
