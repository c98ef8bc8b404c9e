package store

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/backtrail/backtrail/internal/ledger"
)

// Batch is what one step of the write path adds to the ledger's tables.
type Batch struct {
	Rows []*Row

	keys struct {
		tenant        []string
		key, position []uint64
	}
	nodeTenants []string
	nodes       []ledger.Node
}

// AddKeys adds the look-up rows of one position.
func (b *Batch) AddKeys(tenant string, position uint64, keys []uint64) {
	b.keys.key = append(b.keys.key, keys...)
	for range keys {
		b.keys.tenant, b.keys.position = append(b.keys.tenant, tenant), append(b.keys.position, position)
	}
}

// AddNodes adds nodes of a tenant's tree.
func (b *Batch) AddNodes(tenant string, nodes []ledger.Node) {
	b.nodes = append(b.nodes, nodes...)
	for range nodes {
		b.nodeTenants = append(b.nodeTenants, tenant)
	}
}

// Insert writes a batch. After an error any part of it may have been stored,
// and it is safe to write it again.
func (s *Store) Insert(ctx context.Context, b *Batch) error {
	var group errgroup.Group
	group.Go(func() error { return s.InsertRows(ctx, b.Rows) })
	if len(b.keys.key) > 0 {
		group.Go(func() error {
			return s.insert(ctx, "lookup (tenant, key, position)", b.keys.tenant, b.keys.key, b.keys.position)
		})
	}
	if len(b.nodes) > 0 {
		group.Go(func() error {
			return s.insert(ctx, "tree (tenant, position, level, hash)", b.nodeTenants, pluck(b.nodes, ledger.Node.Last),
				pluck(b.nodes, func(n ledger.Node) uint8 { return n.Level }),
				pluck(b.nodes, func(n ledger.Node) string { return string(n.Hash[:]) }))
		})
	}
	return group.Wait()
}

// ReadBack checks that the last row of each of a batch's inserts can be read,
// and that ClickHouse has not restarted since writer was made.
func (s *Store) ReadBack(ctx context.Context, writer Writer, b *Batch) error {
	found, args := "1", []any{}
	probe := func(query string, values ...any) {
		found += " AND (SELECT count() FROM " + query + ") > 0"
		args = append(args, values...)
	}
	if last := len(b.Rows) - 1; last >= 0 {
		probe("events WHERE tenant = ? AND position = ? AND seal = ?", b.Rows[last].Tenant, b.Rows[last].Position, b.Rows[last].Seal)
	}
	if last := len(b.keys.key) - 1; last >= 0 {
		probe("lookup WHERE tenant = ? AND key = ? AND position = ?", b.keys.tenant[last], b.keys.key[last], b.keys.position[last])
	}
	if last := len(b.nodes) - 1; last >= 0 {
		probe("tree WHERE tenant = ? AND position = ?", b.nodeTenants[last], b.nodes[last].Last())
	}
	var stored, sameRun bool
	query := "SELECT toBool(" + found + "), toBool(" + s.inThisRun("toUInt64(?)") + ")" + briefly
	switch err := s.each(ctx, scanTo(&stored, &sameRun), query, append(args, uint64(writer))...); {
	case err != nil:
		return fmt.Errorf("read a batch back: %w", err)
	case !sameRun:
		return ErrRestarted
	case !stored:
		return errors.New("ClickHouse acknowledged a batch, but does not have it")
	}
	return nil
}
