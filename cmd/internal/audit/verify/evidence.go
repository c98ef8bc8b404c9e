package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// Evidence says, for each list of a view's positions, whether its records are
// under a signed checkpoint. It signs one if none covers them yet. The answer
// does not name the checkpoint, so it stays the same as the ledger grows.
func (v *Verifier) Evidence(ctx context.Context, view *store.View, lists [][]uint64) ([]api.Evidence, error) {
	all := slices.Concat(lists...)
	together, err := v.whyNotProved(ctx, view, all)
	evidence := make([]api.Evidence, len(lists))
	for i := 0; i < len(lists) && err == nil; i++ {
		reason := together
		if reason != "" && len(lists[i]) < len(all) && v.options.Notary.Refusal(view.Tenant()) == nil {
			reason, err = v.whyNotProved(ctx, view, lists[i])
		}
		evidence[i] = api.Evidence{Proved: reason == "", Records: len(lists[i]), Reason: reason}
	}
	return evidence, err
}

func (v *Verifier) whyNotProved(ctx context.Context, view *store.View, positions []uint64) (string, error) {
	if len(positions) == 0 {
		return "", nil
	}
	rows, err := v.underCheckpoint(ctx, view, positions)
	var orders []uint64
	for _, row := range rows {
		if row.Erased != schema.Intact {
			orders = append(orders, row.ErasedBy)
		}
	}
	var orderRows map[uint64]*store.Row
	if err == nil && len(orders) > 0 {
		orderRows, err = v.underCheckpoint(ctx, view, orders)
	}
	switch refusal, refused := errors.AsType[*notary.RefusedError](err); {
	case refused:
		return "no checkpoint is signed, because " + refusal.Reason, nil
	case errors.Is(err, ledger.ErrNotProved), errors.Is(err, store.ErrMissing):
		return "the stored records do not lead to the signed checkpoint", nil
	case err != nil && ctx.Err() == nil:
		return "the proof could not be made: " + err.Error(), nil // such as a full disk, which must not stop an answer
	case err != nil:
		return "", err
	}
	erasures := map[uint64]*order.Erasure{}
	for position, row := range orderRows {
		erasures[position], _ = order.ReadErasure(row.Record()) // what cannot be read orders nothing
	}
	for _, position := range positions {
		row := rows[position]
		if erasure := erasures[row.ErasedBy]; row.Erased != schema.Intact && (erasure == nil || erasure.Degree(position) < row.Erased) {
			return fmt.Sprintf("the event at position %d has lost bytes, and no erasure ordered that", position), nil
		} else if row.Erased == schema.WhollyErased && !row.ErasedTime.Equal(erasure.Time(position)) {
			return fmt.Sprintf("the time of the erased event at position %d is not the one that the order kept", position), nil
		}
	}
	return "", nil
}

func (v *Verifier) underCheckpoint(ctx context.Context, view *store.View, positions []uint64) (map[uint64]*store.Row, error) {
	signed, err := v.options.Notary.Covering(ctx, view.Tenant(), slices.Max(positions)+1)
	if err != nil {
		return nil, err
	}
	if view, err = view.AtLeast(ctx, signed.Size); err != nil {
		return nil, err
	}
	return view.Under(ctx, signed.Checkpoint, positions)
}
