package query

import (
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/internal/erased"
	"github.com/backtrail/backtrail/replay"
)

// Erasures returns the orders that left an explanation with gaps, oldest first.
func Erasures(ctx context.Context, view *store.View, e *replay.Explanation) ([]api.ErasureRef, error) {
	if !erased.InGaps(e.Gaps) {
		return nil, nil
	}
	return erased.Of(ctx, view, e.Positions)
}
