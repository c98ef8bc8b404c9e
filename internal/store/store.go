// Package store keeps the ledger in ClickHouse: its tables, their migrations,
// and the ways to write and read them.
//
// Writes are idempotent, and count only once a commit names them. Reads go
// through a [View], which sees one tenant, up to one committed size.
//
// All of the product's SQL is here, and no exported function takes any. Callers
// choose rows with a [Condition], which only this package can make.
package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/internal/ledger"
)

// DefaultDatabase is used when the URL names none.
const DefaultDatabase = "backtrail"

// ErrWrongSecret means that the store was written under another permanent secret.
var ErrWrongSecret = errors.New("this ClickHouse database was written under another permanent secret: " +
	"restore the keys folder that belongs to it, or name that folder in keys.dir")

// Store is one ClickHouse database. It is safe for concurrent use.
type Store struct {
	conn       driver.Conn
	database   string
	replicated bool
	secret     *ledger.Secret
	// scoped lists the tables that have a tenant column.
	scoped []scopedTable
	// committed is sent after each commit.
	committed signal

	activations *lru.Cache[rowName, *Row]
	// proved holds hashes that have led to a checkpoint's root.
	proved *lru.Cache[hashName, tlog.Hash]
	// raises wakes those who wait for [Store.NextRaise].
	raises signal
}

// Open connects to the ClickHouse at a clickhouse:// URL, and creates or
// upgrades the tables. It refuses a store from a newer Backtrail.
func Open(ctx context.Context, url string, secret *ledger.Secret) (*Store, error) {
	options, err := clickhouse.ParseDSN(url)
	if err != nil {
		// The parser's error repeats the URL, password and all.
		return nil, errors.New("clickhouse.url is not valid: write it as clickhouse://user:password@host:9000/database")
	}
	tune(options)
	s := &Store{database: options.Auth.Database, secret: secret}
	// Only a size below one fails.
	s.activations, _ = lru.New[rowName, *Row](activationsKept)
	s.proved, _ = lru.New[hashName, tlog.Hash](hashesKept)
	if err := s.connect(ctx, options, oldestServer); err != nil {
		return nil, fmt.Errorf("connect to ClickHouse at %s: %w", options.Addr[0], err)
	}
	for _, step := range []func(context.Context) error{s.migrate, s.checkSecret, s.findScopedTables} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.conn.Close())
		}
	}
	return s, nil
}

func tune(options *clickhouse.Options) {
	if options.Auth.Database == "" {
		options.Auth.Database = DefaultDatabase
	}
	if options.MaxOpenConns == 0 {
		options.MaxOpenConns, options.MaxIdleConns = 64, 16
	}
	if options.DialTimeout == 0 {
		options.DialTimeout = 10 * time.Second
	}
	if options.ReadTimeout == 0 {
		options.ReadTimeout = time.Hour // contexts bound the queries
	}
	if options.TLS == nil && options.Protocol == clickhouse.Native {
		options.DialContext = dialGently(options.DialTimeout)
	}
	options.FreeBufOnConnRelease = true
	if options.Settings == nil {
		options.Settings = clickhouse.Settings{}
	}
	maps.Copy(options.Settings, clickhouse.Settings{
		"async_insert": 0,
		// A deduplication token can outlive its rows, and then a retry stores nothing.
		"deduplicate_insert": "disable",
		// The server builds dictionaries much faster than the driver.
		"low_cardinality_allow_in_native_format": 0,
		// Queries hold recorded text, which must not outlive an erasure in a log.
		"log_queries": 0,
		// Each is a good part of a short query's time.
		"send_profile_events": 0, "query_profiler_real_time_period_ns": 0, "query_profiler_cpu_time_period_ns": 0, "memory_profiler_step": 0,
		"local_filesystem_read_method": "pread",
	})
}

// connect opens the database, and creates it if it is not there. It asks before
// it logs in to it, because the embedded engine exits on a failed login.
func (s *Store) connect(ctx context.Context, options *clickhouse.Options, oldest release) error {
	anywhere := *options
	// An old server would refuse the settings before it could tell its version.
	anywhere.Auth.Database, anywhere.Settings = "", nil
	conn, err := clickhouse.Open(&anywhere)
	if err != nil {
		return err
	}
	name, engine := clickhouse.Named("name", s.database), ""
	if err = checkRelease(ctx, conn, oldest); err == nil {
		err = conn.QueryRow(ctx, "SELECT any(engine) FROM system.databases WHERE name = {name:String}", name).Scan(&engine)
	}
	if err == nil && engine == "" {
		err = conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS {name:Identifier} ENGINE = Atomic", name)
	}
	if err := errors.Join(err, conn.Close()); err != nil {
		return err
	}
	if s.replicated = engine == replicatedEngine; s.replicated {
		maps.Copy(options.Settings, quorum)
	}
	s.conn, err = clickhouse.Open(options)
	return err
}

// release is a version of ClickHouse.
type release struct{ year, month int }

// oldestServer is the first release that has all the settings which the store uses.
var oldestServer = release{26, 2}

func checkRelease(ctx context.Context, conn driver.Conn, oldest release) error {
	var version string
	if err := conn.QueryRow(ctx, "SELECT version()").Scan(&version); err != nil {
		return err
	}
	var have release
	if _, err := fmt.Sscanf(version, "%d.%d", &have.year, &have.month); err != nil {
		return fmt.Errorf("its version %q cannot be read: %w", version, err)
	}
	if have.year < oldest.year || have.year == oldest.year && have.month < oldest.month {
		return fmt.Errorf("it is version %s, and Backtrail needs %d.%d or later, whose settings keep a repeated insert from being dropped: "+
			"upgrade it, or leave clickhouse.url out to use the embedded one", version, oldest.year, oldest.month)
	}
	return nil
}

// ID names the installation. It is public, and follows from the permanent secret.
func (s *Store) ID() string {
	sum := s.secret.MAC("identity")
	return hex.EncodeToString(sum[:8])
}

func (s *Store) checkSecret(ctx context.Context) error {
	const first = "SELECT argMin(fingerprint, created) FROM identity"
	var owner string
	err := s.each(ctx, scanTo(&owner), first)
	if err == nil && owner == "" {
		if err = s.insert(ctx, "identity (fingerprint)", []string{s.ID()}); err == nil {
			err = s.each(ctx, scanTo(&owner), first)
		}
	}
	if err != nil {
		return fmt.Errorf("read the store's identity: %w", err)
	}
	if owner != s.ID() {
		return ErrWrongSecret
	}
	return nil
}

// Secret returns the permanent secret that the store was opened with.
func (s *Store) Secret() *ledger.Secret { return s.secret }

// Ping reports whether ClickHouse answers.
func (s *Store) Ping(ctx context.Context) error { return s.conn.Ping(ctx) }

// Close closes the connections.
func (s *Store) Close() error { return s.conn.Close() }
