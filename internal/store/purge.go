package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/backtrail/backtrail/schema"
)

// textTables are the tables that hold recorded text.
var textTables = []string{"events", "verdicts"}

// TenantsWith returns the tenants in whose ledger a key finds something.
func (s *Store) TenantsWith(ctx context.Context, key schema.Key) ([]string, error) {
	sizes, err := s.Sizes(ctx)
	if err != nil || len(sizes) == 0 {
		return nil, err
	}
	var all, found []string
	var keys []uint64
	for tenant := range sizes {
		all, keys = append(all, tenant), append(keys, s.secret.HashKey(tenant, key))
	}
	err = s.each(ctx, collect(&found), "SELECT DISTINCT tenant FROM lookup WHERE tenant IN tenants AND key IN wanted", stringSet("tenants", all), numberSet("wanted", keys))
	return found, err
}

// Outranked returns the partitions in which a row lies under a more erased one.
func (v *View) Outranked(ctx context.Context) (partitions []uint64, err error) {
	err = v.store.each(v.scope(ctx, false), collect(&partitions), `SELECT DISTINCT intDiv(position, ?) FROM (
		SELECT position FROM events WHERE position <= (SELECT max(position) FROM events WHERE erased > 0)
		GROUP BY tenant, position HAVING min(erased) < max(erased)) SETTINGS optimize_aggregation_in_order = 1`, partitionSize)
	return partitions, err
}

// MergeVerdicts rewrites the verdicts, for all tenants, without those that have been replaced.
func (s *Store) MergeVerdicts(ctx context.Context) error {
	var parts uint64
	if err := s.each(ctx, scanTo(&parts), "SELECT count() FROM "+ownParts+" AND active AND table = 'verdicts'"); err != nil || parts == 0 {
		return err
	}
	return s.merge(ctx, "verdicts")
}

const ownParts = "system.parts WHERE database = currentDatabase()"

// RemoveOldParts waits until ClickHouse has removed the files of the parts that
// merges have replaced by now, and returns how many are left when patience ends.
// A query that is still reading a part keeps it.
func (s *Store) RemoveOldParts(ctx context.Context, patience time.Duration) (left int, err error) {
	// Naming _state makes the parts that are being deleted show too.
	const old = "SELECT concat(table, '/', name) AS part FROM " + ownParts + " AND table IN ? AND _state IN ('Outdated', 'Deleting', 'DeleteOnDestroy')"
	var parts []string
	if err := s.each(ctx, collect(&parts), old, textTables); err != nil || len(parts) == 0 {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.keepOldParts(context.WithoutCancel(ctx), 60)) }()
	if err := s.keepOldParts(ctx, 0); err != nil {
		return len(parts), err
	}
	for deadline := time.Now().Add(patience); len(parts) > 0 && time.Now().Before(deadline); {
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return len(parts), ctx.Err()
		}
		waited := stringSet("waited", parts)
		parts = nil
		if err := s.each(ctx, collect(&parts), old+" AND part IN waited", textTables, waited); err != nil {
			return 0, err
		}
	}
	return len(parts), nil
}

// keepOldParts sets for how many seconds a replaced part stays.
func (s *Store) keepOldParts(ctx context.Context, seconds int) error {
	for _, table := range textTables {
		if err := s.conn.Exec(ctx, "ALTER TABLE "+table+" MODIFY SETTING old_parts_lifetime = ?", seconds); err != nil {
			return fmt.Errorf("set how long ClickHouse keeps old parts: %w", err)
		}
	}
	return nil
}

// RemoveDetachedParts removes the parts that ClickHouse set aside as broken
// after a crash, provided that no committed row is missing. It returns how many
// are left. Those that an operator detached always are.
func (s *Store) RemoveDetachedParts(ctx context.Context) (left int, err error) {
	var broken [][2]string
	err = s.each(ctx, func(row scanner) error {
		var table, name, reason string
		err := row.Scan(&table, &name, &reason)
		if left++; reason != "" {
			broken = append(broken, [2]string{table, name})
		}
		return err
	}, "SELECT table, name, ifNull(reason, '') FROM system.detached_parts WHERE database = currentDatabase() AND table IN ?", textTables)
	if err != nil || len(broken) == 0 {
		return left, err
	}
	heads, err := s.heads(ctx, "tenant != ''")
	if err != nil {
		return left, err
	}
	if whole, err := s.IsWhole(ctx, nil, heads); !whole || err != nil {
		return left, err
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"allow_drop_detached": 1}))
	for _, part := range broken {
		if err := s.conn.Exec(ctx, "ALTER TABLE "+part[0]+" DROP DETACHED PART ?", part[1]); err != nil {
			return left, fmt.Errorf("remove a broken part: %w", err)
		}
		left--
	}
	return left, nil
}
