package store

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/backtrail/backtrail/schema"
)

// reported is the condition on the events table for what producers reported:
// neither quarantined, nor wholly erased, nor Backtrail's own.
const reported = "(event != '' AND role != 'system')"

// View is one tenant's ledger at one size. It is the only way to read.
//
// ClickHouse itself adds the tenant to every read of a table that has a tenant
// column, and the size to every read of one that also has a position column.
// So a query that forgets them, or is tricked out of them, sees no more.
type View struct {
	store  *Store
	tenant string
	size   uint64
	// cache, if set, holds the rows that At and Between have read.
	cache map[uint64]*Row
	// pool, if set, makes its small reads by key and by position, each paired with the tenant.
	pool *Pool
}

type scopedTable struct {
	name       string
	positioned bool
}

func (s *Store) findScopedTables(ctx context.Context) error {
	return s.each(ctx, func(row scanner) error {
		var table scopedTable
		err := row.Scan(&table.name, &table.positioned)
		s.scoped = append(s.scoped, table)
		return err
	}, `SELECT table, toBool(countIf(name = 'position') > 0) FROM system.columns
		WHERE database = currentDatabase() GROUP BY table HAVING countIf(name = 'tenant') > 0 ORDER BY table`)
}

// View returns a tenant's ledger as it is committed now.
func (s *Store) View(ctx context.Context, tenant string) (*View, error) {
	// A valid name is also one that needs no escaping in scope.
	if err := schema.CheckName("tenant", tenant); err != nil {
		return nil, err
	}
	view := &View{store: s, tenant: tenant}
	if err := s.each(ctx, scanTo(&view.size), "SELECT max(size) FROM commits PREWHERE tenant = ?"+briefly, tenant); err != nil {
		return nil, fmt.Errorf("read the ledger's size: %w", err)
	}
	return view, nil
}

// Tenant returns the view's tenant.
func (v *View) Tenant() string { return v.tenant }

// Size is the number of positions that the view sees.
func (v *View) Size() uint64 { return v.size }

// AsOf returns the view as it was at an earlier size, less what has been erased since.
func (v *View) AsOf(size uint64) (*View, error) {
	if size > v.size {
		return nil, fmt.Errorf("the ledger has only %d events, so there is no answer as of %d", v.size, size)
	}
	return &View{store: v.store, tenant: v.tenant, size: size, pool: v.pool}, nil
}

// WithCache returns a view that reads each row once, so that a proof covers the very
// bytes that an answer was made from. It is for one answer, and not safe for concurrent use.
func (v *View) WithCache() *View {
	return &View{store: v.store, tenant: v.tenant, size: v.size, cache: map[uint64]*Row{}}
}

// AtLeast returns the view if it has some size, or else the ledger as it is now, with the same cache.
func (v *View) AtLeast(ctx context.Context, size uint64) (*View, error) {
	if v.size >= size {
		return v, nil
	}
	now, err := v.store.View(ctx, v.tenant)
	if err == nil {
		now.cache = v.cache
	}
	return now, err
}

func (v *View) scope(ctx context.Context, final bool) context.Context {
	filters := make([]string, len(v.store.scoped))
	for i, table := range v.store.scoped {
		filter := fmt.Sprintf("tenant = ''%s''", v.tenant)
		if table.positioned {
			filter += fmt.Sprintf(" AND position < %d", v.size)
		}
		filters[i] = fmt.Sprintf("'%s': '%s'", table.name, filter)
	}
	return clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"additional_table_filters": "{" + strings.Join(filters, ", ") + "}",
		"final":                    final,
	}))
}

// query runs SQL over the view, and calls read for each row until it fails.
// Each table is read as if with FINAL, so a repeated insert counts once.
//
// Each ? takes the next argument that is not a [namedSet]. Pass times as
// fromUnixTimestamp64Nano(?), since the driver cuts a time.Time to seconds.
func (v *View) query(ctx context.Context, read func(scanner) error, query string, args ...any) error {
	return v.store.each(v.scope(ctx, true), read, query, args...)
}

// one returns the single value that a query selects, or the zero value if it has no row.
func one[T any](ctx context.Context, v *View, query string, args ...any) (value T, err error) {
	err = v.query(ctx, scanTo(&value), query, args...)
	return value, err
}

// list returns the single column that a query selects.
func list[T any](ctx context.Context, v *View, query string, args ...any) (values []T, err error) {
	err = v.query(ctx, collect(&values), query, args...)
	return values, err
}

// stream returns a query's rows as an iterator.
func stream[T any](ctx context.Context, v *View, scan func(scanner) (T, error), query string, args ...any) iter.Seq2[T, error] {
	return sequence(scan, func(read func(scanner) error) error { return v.query(ctx, read, query, args...) })
}

// Rows streams, in order, the events that meet a condition, with their derived columns.
func (v *View) Rows(ctx context.Context, c Condition) iter.Seq2[*Row, error] {
	return stream(ctx, v, scanRow, "SELECT "+allColumns+" FROM events WHERE "+c.sql+" ORDER BY position", c.args...)
}

// entries streams events without their derived columns. clauses is the SQL after FROM events.
func (v *View) entries(ctx context.Context, clauses string, args ...any) iter.Seq2[*Row, error] {
	return stream(ctx, v, scanEntry, "SELECT "+entryColumns+" FROM events "+clauses, args...)
}
