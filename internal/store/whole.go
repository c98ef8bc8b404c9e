package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/ledger"
)

// tenantsPerQuery is how many tenants one query names, each with its own positions.
const tenantsPerQuery = 100

// growth is what a tenant's ledger gained between two heads.
type growth struct{ from, to *Head }

// IsWhole reports whether the events, look-up and tree tables each have all the
// rows that were committed after the heads from, up to the heads to.
func (s *Store) IsWhole(ctx context.Context, from, to map[string]*Head) (bool, error) {
	var grown []growth
	for tenant, head := range to {
		before, known := from[tenant]
		if !known {
			before = &Head{}
		}
		if head.Tree.Size() > before.Tree.Size() {
			grown = append(grown, growth{before, head})
		}
	}
	// Neighbours share granules, so each query then reads only its own part of a table.
	slices.SortFunc(grown, func(a, b growth) int { return strings.Compare(a.to.Tenant, b.to.Tenant) })
	for some := range slices.Chunk(grown, tenantsPerQuery) {
		if whole, err := s.hasAllRows(ctx, some); !whole || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (s *Store) hasAllRows(ctx context.Context, grown []growth) (bool, error) {
	var args []any
	var events, keys, nodes uint64
	for _, g := range grown {
		from, to := g.from.Tree.Size(), g.to.Tree.Size()
		args = append(args, g.to.Tenant, from, to)
		events += to - from
		keys += g.to.Keys - g.from.Keys
		nodes += storedNodes(to) - storedNodes(from)
	}
	where := strings.Join(slices.Repeat([]string{"(tenant = ? AND position >= ? AND position < ?)"}, len(grown)), " OR ")
	for table, want := range map[string]uint64{"events": events, "lookup": keys, "tree": nodes} {
		var have uint64
		if err := s.each(ctx, scanTo(&have), "SELECT count() FROM "+table+" FINAL WHERE "+where, args...); err != nil {
			return false, fmt.Errorf("count the rows of %s: %w", table, err)
		}
		if have < want {
			return false, nil
		}
	}
	return true, nil
}

// storedNodes counts the tree table's rows for a ledger of some size.
func storedNodes(size uint64) uint64 {
	var count uint64
	for size >>= ledger.StoredLevel; size > 0; size >>= 1 {
		count += size
	}
	return count
}

// DropUncommitted removes the rows past each tenant's head. They can be written
// again only from the messages that they came from, so it is for when those are lost.
func (s *Store) DropUncommitted(ctx context.Context, stream string) error {
	const past = ` DELETE WHERE (tenant, position) IN (
		SELECT tenant, position FROM %s LEFT JOIN (SELECT tenant, max(size) AS size FROM commits GROUP BY tenant) AS heads USING tenant
		WHERE position >= size AND tenant NOT IN (SELECT tenant FROM commits WHERE stream != ?))
		SETTINGS allow_nondeterministic_mutations = 1, mutations_sync = 1`
	for _, table := range []string{"lookup", "tree", "events"} {
		if err := s.conn.Exec(ctx, "ALTER TABLE "+table+fmt.Sprintf(past, table), stream); err != nil {
			return fmt.Errorf("drop the uncommitted rows of %s: %w", table, err)
		}
	}
	return nil
}
