package store

import (
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/backtrail/backtrail/internal/ledger"
)

// Salts returns the salts of the entry at a position.
func (v *View) Salts(position uint64) ledger.Salts { return v.store.secret.Salts(v.tenant, position) }

// Leaf computes the leaf hash of one of the view's rows from its bytes.
func (v *View) Leaf(row *Row) tlog.Hash { return row.Leaf(row.Digests(v.Salts(row.Position))) }

// Hashes reads the tenant's Merkle tree. What it returns is not to be trusted
// until it has been checked against an authentic root.
func (v *View) Hashes(ctx context.Context) tlog.HashReader {
	return tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		nodes := make([]ledger.Node, len(indexes))
		var upper, lower []*ledger.Node
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			if nodes[i] = (ledger.Node{Level: uint8(level), Index: uint64(n)}); level >= ledger.StoredLevel {
				upper = append(upper, &nodes[i])
			} else {
				lower = append(lower, &nodes[i])
			}
		}
		var group errgroup.Group
		group.Go(func() error { return v.readUpperNodes(ctx, upper) })
		group.Go(func() error { return v.computeLowerNodes(ctx, lower) })
		if err := group.Wait(); err != nil {
			return nil, err
		}
		return pluck(nodes, func(node ledger.Node) tlog.Hash { return node.Hash }), nil
	})
}

func (v *View) readUpperNodes(ctx context.Context, nodes []*ledger.Node) error {
	if len(nodes) == 0 {
		return nil
	}
	stored := map[ledger.Node]tlog.Hash{}
	query, set := among("SELECT position, level, hash FROM tree WHERE position IN", pluck(nodes, (*ledger.Node).Last))
	err := v.query(ctx, func(row scanner) error {
		var position uint64
		var level uint8
		var text string
		var hash tlog.Hash
		err := row.Scan(&position, &level, &text)
		copy(hash[:], text)
		stored[ledger.Node{Level: level, Index: position >> level}] = hash
		return err
	}, query, set)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		var found bool
		if node.Hash, found = stored[*node]; !found {
			return fmt.Errorf("the tree's hash over the positions %d to %d is %w", node.First(), node.Last(), ErrMissing)
		}
	}
	return nil
}

func (v *View) computeLowerNodes(ctx context.Context, nodes []*ledger.Node) error {
	var positions []uint64
	for _, node := range nodes {
		for p := node.First(); p <= node.Last(); p++ {
			positions = append(positions, p)
		}
	}
	rows, err := v.At(ctx, positions)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		var subtree ledger.Tree
		for p := node.First(); p <= node.Last(); p++ {
			subtree.Append(v.Leaf(rows[p]), nil)
		}
		node.Hash = subtree.Root()
	}
	return nil
}
