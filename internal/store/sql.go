package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// scanner reads the columns of one result row.
type scanner interface {
	Scan(into ...any) error
	// ScanStruct matches columns to fields by their ch tags.
	ScanStruct(into any) error
}

// namedSet is a list that travels beside a query, whose own text is capped at
// 256 KiB. Pass it among the arguments, and write "x IN name".
type namedSet struct {
	name   string
	kind   column.Type
	values any
	// tenants, if set, makes it a set of pairs: each value with the tenant at its index.
	tenants []string
}

// numberSet returns a set of integers.
func numberSet(name string, values []uint64) namedSet {
	return namedSet{name: name, kind: "UInt64", values: values}
}

// stringSet returns a set of strings.
func stringSet(name string, values []string) namedSet {
	return namedSet{name: name, kind: "String", values: values}
}

// pairSet returns a table of each tenant with the value at its index.
func pairSet(name string, tenants []string, values []uint64) namedSet {
	return namedSet{name: name, kind: "UInt64", values: values, tenants: tenants}
}

// unplanned ends a query that reads by primary key or from a small table, where looking for a better plan takes longer than the read.
// briefly also spares it the start of more threads.
const (
	unplanned = " SETTINGS optimize_use_projections = 0, use_skip_indexes = 0, use_query_condition_cache = 0"
	briefly   = unplanned + ", max_threads = 1"
)

// among completes a query that ends in IN, and reads by primary key. For a few
// values, many threads would cost more than the read itself.
func among(query string, values []uint64) (string, any) {
	name, set := listed("wanted", values)
	if query += " " + name; len(values) <= fewValues {
		query += fmt.Sprintf("%s, max_threads = %d, merge_tree_coarse_index_granularity = 4", unplanned, min(1+len(values)/32, 2))
	}
	return query, set
}

// fewValues is how many are cheaper to send as text than as a table.
const fewValues = 256

// listed returns what to write after IN for some values, and the argument that goes with it.
func listed(name string, values []uint64) (string, any) {
	if len(values) > fewValues {
		return name, numberSet(name, values)
	}
	return "?", clickhouse.GroupSet{Value: pluck(values, func(value uint64) any { return value })}
}

// attachSets moves the sets from args to the context.
func attachSets(ctx context.Context, args []any) (context.Context, []any, error) {
	var rest []any
	named := map[string]bool{}
	for _, arg := range args {
		set, ok := arg.(namedSet)
		if !ok {
			rest = append(rest, arg)
			continue
		}
		if named[set.name] { // ClickHouse would join the two
			return nil, nil, fmt.Errorf("a query has two sets named %s", set.name)
		}
		named[set.name] = true
		columns, values := []func(*ext.Table) error{ext.Column("value", set.kind)}, []any{set.values}
		if set.tenants != nil {
			columns, values = append([]func(*ext.Table) error{ext.Column("tenant", "String")}, columns...), []any{set.tenants, set.values}
		}
		table, err := ext.NewTable(set.name, columns...)
		for i := 0; i < len(values) && err == nil; i++ {
			_, err = table.Block().Columns[i].Append(values[i])
		}
		if err != nil {
			return nil, nil, fmt.Errorf("send the set %s: %w", set.name, err)
		}
		ctx = clickhouse.Context(ctx, clickhouse.WithExternalTable(table))
	}
	return ctx, rest, nil
}

// each runs a query, and calls read for each row until it fails. It is not
// scoped to a tenant.
func (s *Store) each(ctx context.Context, read func(scanner) error, query string, args ...any) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ctx, bound, err := attachSets(ctx, args)
	if err != nil {
		return err
	}
	var rows driver.Rows
	var more bool
	err = retryOn(ctx, replicaIsNotInQuorum, func() (err error) {
		if rows, err = s.start(ctx, query, bound); err != nil {
			return err
		}
		if more = rows.Next(); !more {
			return rows.Err() // Next has closed them
		}
		return nil
	})
	if err != nil {
		return queryError(err, len(args) > 0)
	}
	defer func() { _ = rows.Close() }() // Err has reported what Close would
	for ; more; more = rows.Next() {
		if err := read(rows); err != nil {
			cancel() // or Close would read the rest
			return err
		}
	}
	if err := errors.Join(rows.Err(), ctx.Err()); err != nil {
		return queryError(err, len(args) > 0)
	}
	return nil
}

// start sends a query, and returns at the latest when ctx ends. The driver's login heeds
// no context and must not be broken off, so it then goes on in the background.
func (s *Store) start(ctx context.Context, query string, args []any) (driver.Rows, error) {
	type outcome struct {
		rows driver.Rows
		err  error
	}
	started := make(chan outcome)
	go func() {
		rows, err := s.conn.Query(ctx, query, args...)
		select {
		case started <- outcome{rows, err}:
		case <-ctx.Done():
			if err == nil {
				_ = rows.Close() // nobody waits for them
			}
		}
	}()
	select {
	case o := <-started:
		return o.rows, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// quotation matches the rest of ClickHouse's message from where it may quote a value.
var quotation = regexp.MustCompile(`(?s)(?:'|re2:).*`)

// queryError quotes no argument. One may be a secret or text to erase, and errors are logged.
func queryError(err error, hasArguments bool) error {
	if failure, ok := errors.AsType[*clickhouse.Exception](err); ok && hasArguments {
		failure.Message = quotation.ReplaceAllString(failure.Message, "…")
		err = failure // a wrapper may have the message as it was
	}
	return fmt.Errorf("query ClickHouse: %w", err)
}

// scanTo returns a reader that scans a row into the given variables.
func scanTo(variables ...any) func(scanner) error {
	return func(row scanner) error { return row.Scan(variables...) }
}

// collect returns a reader that appends the one column of each row to a list.
func collect[T any](into *[]T) func(scanner) error {
	return func(row scanner) error {
		var value T
		err := row.Scan(&value)
		*into = append(*into, value)
		return err
	}
}

// pairs returns a reader that visits the two columns of each row.
func pairs[A, B any](visit func(A, B)) func(scanner) error {
	var a A
	var b B
	columns := []any{&a, &b}
	return func(row scanner) error {
		err := row.Scan(columns...)
		if err == nil {
			visit(a, b)
		}
		return err
	}
}

func scanStruct[T any](row scanner) (*T, error) {
	item := new(T)
	return item, row.ScanStruct(item)
}

// limitTo returns a LIMIT clause, or nothing for 0.
func limitTo(rows int) string {
	if rows <= 0 {
		return ""
	}
	return fmt.Sprintf(" LIMIT %d", rows)
}

const newestByTime = "time DESC, position DESC"

// firstRows returns the clauses for the first rows of a table that meet a condition, in an order.
// Choosing the positions first spares reading every column of all the others. A limit of 0 is none.
func firstRows(table string, c Condition, order string, limit int) string {
	clauses := "WHERE " + c.sql + " ORDER BY " + order
	if limit <= 0 {
		return clauses
	}
	return "WHERE position IN (SELECT position FROM " + table + " " + clauses + limitTo(limit) + ") ORDER BY " + order
}

var errStop = errors.New("the caller wants no more rows")

// sequence turns a run of a query into an iterator, whose last item may be an error.
func sequence[T any](scan func(scanner) (T, error), run func(read func(scanner) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := run(func(row scanner) error {
			item, err := scan(row)
			if err == nil && !yield(item, nil) {
				return errStop
			}
			return err
		})
		if err != nil && !errors.Is(err, errStop) {
			var none T
			yield(none, err)
		}
	}
}

// insert writes one block. into is a table and its column names, and each of
// columns is a slice. After an error the block may or may not have been stored.
func (s *Store) insert(ctx context.Context, into string, columns ...any) error {
	return s.insertPieces(ctx, into, 1, func(int) []any { return columns })
}

// insertPieces is insert for a block that is sent in pieces. ClickHouse makes one part of them.
func (s *Store) insertPieces(ctx context.Context, into string, pieces int, columns func(piece int) []any) error {
	return s.send(ctx, into, func(batch driver.Batch) (err error) {
		for i := 0; i < pieces && err == nil; i++ {
			if err = appendColumns(batch, columns(i)); err == nil && i < pieces-1 {
				err = batch.Flush()
			}
		}
		return err
	})
}

// send makes every insert. It may call fill again, since a replicated table takes
// one insert at a time, from all processes together, and refuses the others.
func (s *Store) send(ctx context.Context, into string, fill func(driver.Batch) error) error {
	err := retryOn(ctx, unsatisfiedQuorumForPreviousWrite, func() error {
		batch, err := s.conn.PrepareBatch(ctx, "INSERT INTO "+into)
		if err != nil {
			return err
		}
		if err := fill(batch); err != nil {
			_ = batch.Abort() // the first error is the cause
			return err
		}
		return batch.Send()
	})
	if err != nil {
		return fmt.Errorf("insert into ClickHouse: %w", err)
	}
	return nil
}

func appendColumns(batch driver.Batch, columns []any) error {
	for i, values := range columns {
		if err := batch.Column(i).Append(values); err != nil {
			return err
		}
	}
	return nil
}

// pluck makes a column of one field of each item.
func pluck[Item, Field any](items []Item, field func(Item) Field) []Field {
	values := make([]Field, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}
