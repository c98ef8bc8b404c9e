package store

import (
	"context"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// Every replay reads all of a tenant's policy activations, and they lie far
// apart, so the store keeps the rows of so many, each of at most so many bytes.
const (
	activationsKept = 8192
	activationBytes = 2048
)

type rowName struct {
	tenant   string
	position uint64
}

var activationsKey = schema.Key{Kind: schema.ByType, Value: string(schema.TypePolicyActivated)}

// atWithActivations is [View.At] for sorted positions, some of which may be among activations.
// A row that is kept stands in for ClickHouse's as long as that has its seal and is not erased.
func (v *View) atWithActivations(ctx context.Context, positions, activations []uint64) (map[uint64]*Row, error) {
	kept := map[uint64]*Row{}
	for _, position := range activations {
		if _, wanted := slices.BinarySearch(positions, position); wanted {
			if row, ok := v.store.activations.Get(rowName{v.tenant, position}); ok {
				kept[position] = row
			}
		}
	}
	rows, err := v.at(ctx, positions, slices.Collect(maps.Values(kept)))
	for _, position := range activations {
		switch row, name := rows[position], (rowName{v.tenant, position}); {
		case row == nil || row == kept[position]:
		case row.Erased == schema.Intact && len(row.Bytes) <= activationBytes && SealOf(v.Leaf(row)) == row.Seal:
			v.store.activations.Add(name, row)
		default:
			v.store.activations.Remove(name)
		}
	}
	return rows, err
}
