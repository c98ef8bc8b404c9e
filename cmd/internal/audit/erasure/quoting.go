package erasure

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/internal/ledger/arguments"
	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// quotes gathers the envelopes that quote the arguments of a chosen call: those of the chosen
// results, and of the chosen actions' results, which need not be chosen themselves.
type quotes struct {
	positions []uint64
	// children holds the hashed keys that find the chosen actions' results.
	children []uint64
}

func (q *quotes) add(view *store.View, record *schema.Record) {
	switch node, ok := record.Event.(*schema.Provenance); {
	case !ok:
	case arguments.Quoted(node.SourceID):
		q.positions = append(q.positions, record.Position)
	case node.Kind == schema.KindAction:
		q.children = append(q.children, view.HashKey(schema.Key{Kind: schema.ByParent, Value: record.ID}))
	}
}

// left returns those that are not among the positions erased whole.
func (q *quotes) left(ctx context.Context, view *store.View, whole order.Ranges) (left order.Ranges, _ error) {
	for keys := range slices.Chunk(q.children, positionsAtOnce) {
		found, err := view.Positions(ctx, keys)
		if err == nil && len(found) > 0 {
			err = view.EachSourceID(ctx, slices.Concat(slices.Collect(maps.Values(found))...), q.addIfQuoted)
		}
		if err != nil {
			return nil, fmt.Errorf("find the envelopes that quote arguments: %w", err)
		}
	}
	slices.Sort(q.positions)
	for _, position := range slices.Compact(q.positions) {
		if !whole.Has(position) {
			left.Add(position)
		}
	}
	return left, nil
}

func (q *quotes) addIfQuoted(position uint64, sourceID string) {
	if arguments.Quoted(sourceID) {
		q.positions = append(q.positions, position)
	}
}
