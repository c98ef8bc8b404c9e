package report

import (
	"context"
	"errors"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
)

// mostGaps bounds the gaps that are named for one operation.
const mostGaps = 3

// incomplete is an operation with gaps.
type incomplete struct {
	*store.Verdict
	// Named has no messages, since those can quote a payload.
	Named listing[replay.Gap]
}

// readGaps lists the operations with gaps, newest first, and those that were blocked last.
// A stored verdict only counts its gaps, so each is replayed to name them.
func (r *report) readGaps(ctx context.Context, view *store.View) error {
	var operations []string
	for verdict, err := range view.VerdictsWithGaps(ctx, store.Period(r.Period), mostRows) {
		if err != nil {
			return err
		}
		r.Gaps.add(&incomplete{Verdict: verdict})
		operations = append(operations, verdict.OperationID)
	}
	if r.Gaps.Total = max(r.Gaps.Total, r.Record.WithGaps); r.Replayer == nil {
		return nil
	}
	if err := r.Replayer.Prefetch(ctx, operations...); err != nil {
		return err
	}
	for _, row := range r.Gaps.Rows {
		replayed, err := r.Replayer.Verdict(ctx, row.OperationID)
		if errors.Is(err, replay.ErrUnknownOperation) {
			continue // it was erased after it was judged
		} else if err != nil {
			return err
		}
		row.Named.Total = uint64(len(replayed.Gaps))
		for _, gap := range replayed.Gaps[:min(len(replayed.Gaps), mostGaps)] {
			row.Named.Rows = append(row.Named.Rows, replay.Gap{Kind: gap.Kind, ID: gap.ID})
		}
	}
	return nil
}
