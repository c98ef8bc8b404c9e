package store

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"

	"github.com/backtrail/backtrail/schema"
)

// ErrRestarted means that ClickHouse has restarted, and may have lost its newest rows.
var ErrRestarted = errors.New("ClickHouse has restarted")

// Writer marks one run of ClickHouse. The driver reconnects silently, so a
// writer that builds on what it wrote before needs this to notice a restart.
type Writer uint64

// NewWriter marks the present run of ClickHouse.
func (s *Store) NewWriter(ctx context.Context) (Writer, error) {
	token := rand.Uint64()
	if s.replicated {
		err := s.each(ctx, scanTo(&token), "SELECT toUInt64("+nowMicros+")")
		return Writer(token), err
	}
	return Writer(token), s.insert(ctx, "writers (token)", []uint64{token})
}

const nowMicros = "toUnixTimestamp64Micro(now64(6))"

// inThisRun returns the condition that a writer was made in the present run of
// ClickHouse. A Memory table is one replica's alone, so with replicas a writer
// is a time, and holds for each replica that has been up since.
func (s *Store) inThisRun(writer string) string {
	if s.replicated {
		return writer + " > " + nowMicros + " - toInt64(uptime()) * 1000000"
	}
	return writer + " IN (SELECT token FROM writers)"
}

// CheckWriter returns [ErrRestarted] if ClickHouse has restarted since writer was made.
func (s *Store) CheckWriter(ctx context.Context, writer Writer) error {
	return s.ReadBack(ctx, writer, &Batch{})
}

// KeyedRow is a row, without its derived columns, and the key that found it.
type KeyedRow struct {
	*Row
	Key uint64
}

// RowsByKey returns the rows that the hashed keys find in the tenants, whether
// committed or not. A row may come more than once.
func (s *Store) RowsByKey(ctx context.Context, tenants []string, keys []uint64) iter.Seq2[KeyedRow, error] {
	const found = "FROM lookup WHERE tenant IN wanted_tenants AND key IN wanted_keys"
	return sequence(func(from scanner) (keyed KeyedRow, err error) {
		keyed.Row, err = scanInto(from, new(Row), &keyed.Key)
		return keyed, err
	}, func(read func(scanner) error) error {
		sets := []any{stringSet("wanted_tenants", tenants), numberSet("wanted_keys", keys)}
		var hits uint64
		if err := s.each(ctx, scanTo(&hits), "SELECT count() "+found, sets...); err != nil || hits == 0 {
			return err
		}
		return s.each(ctx, read, "SELECT "+entryColumns+", key FROM (SELECT "+entryColumns+
			" FROM events WHERE (tenant, position) IN (SELECT tenant, position "+found+")) AS earlier"+
			" JOIN (SELECT tenant, position, key "+found+") AS named USING (tenant, position)", sets...)
	})
}

// AddIDKeys adds the hashed id of every row, in all tenants, to a filter.
func (s *Store) AddIDKeys(ctx context.Context, to *KeyFilter) error {
	return s.each(ctx, to.addRows(), "SELECT key FROM lookup WHERE key < ?", FirstKey(schema.ByID+1))
}
