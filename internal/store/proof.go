package store

import (
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/internal/ledger"
)

// Under is [View.At] for rows that must be proved to be under a checkpoint. If
// they are not, the error wraps [ledger.ErrNotProved] or [ErrMissing].
func (v *View) Under(ctx context.Context, checkpoint ledger.Checkpoint, positions []uint64) (map[uint64]*Row, error) {
	rows, err := v.At(ctx, positions)
	if err != nil {
		return nil, err
	}
	leaves := make(map[uint64]tlog.Hash, len(rows))
	for position, row := range rows {
		leaves[position] = v.Leaf(row)
	}
	if v.cache != nil && v.checkWithKeptHashes(ctx, leaves, checkpoint) == nil {
		return rows, nil
	}
	return rows, ledger.CheckLeaves(v.Hashes(ctx), leaves, checkpoint)
}

// hashesKept is how many the store keeps. Answers share the proofs of the
// policy's activations, and the top of the tree.
const hashesKept = 32768

type hashName struct {
	tenant string
	index  int64
}

// checkWithKeptHashes is [ledger.CheckLeaves]. Its failure may be the fault of
// a kept hash, so it forgets those that it used.
func (v *View) checkWithKeptHashes(ctx context.Context, leaves map[uint64]tlog.Hash, checkpoint ledger.Checkpoint) error {
	used := map[int64]tlog.Hash{}
	err := ledger.CheckLeaves(tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		var lacking []int64
		for _, index := range indexes {
			var kept bool
			if used[index], kept = v.store.proved.Get(hashName{v.tenant, index}); !kept {
				lacking = append(lacking, index)
			}
		}
		hashes, err := v.Hashes(ctx).ReadHashes(lacking)
		for i, hash := range hashes {
			used[lacking[i]] = hash
		}
		return pluck(indexes, func(index int64) tlog.Hash { return used[index] }), err
	}), leaves, checkpoint)
	for index, hash := range used {
		if err == nil {
			v.store.proved.Add(hashName{v.tenant, index}, hash)
		} else {
			v.store.proved.Remove(hashName{v.tenant, index})
		}
	}
	return err
}

// Proved is [View.Under] for a tenant's authentic head. The error may also be a [*ForgedHeadError].
func (s *Store) Proved(ctx context.Context, tenant string, positions []uint64) (map[uint64]*Row, error) {
	head, err := s.Head(ctx, tenant)
	if err != nil {
		return nil, err
	}
	view, err := s.View(ctx, tenant)
	if err != nil {
		return nil, err
	}
	return view.Under(ctx, head.Tree.Checkpoint(ledger.Origin{}), positions)
}
