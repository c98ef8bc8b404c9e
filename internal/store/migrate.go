package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A migration is a file named NNN_subject.sql, whose statements each end a line
// with a semicolon. ClickHouse has no transactions, so each must be safe to
// run again.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

const createMigrations = `CREATE TABLE IF NOT EXISTS migrations (version UInt32, applied DateTime('UTC') DEFAULT now())
	ENGINE = ReplacingMergeTree ORDER BY version`

var createsTable = regexp.MustCompile(`(?m)^CREATE TABLE IF NOT EXISTS (\w+)`)

// migrate runs no DDL on a store that is up to date. It makes a lost table
// again, empty, so that what it held is reported or rebuilt like any lost rows.
func (s *Store) migrate(ctx context.Context) error {
	var tables []string
	if err := s.each(ctx, collect(&tables), "SELECT name FROM system.tables WHERE database = currentDatabase()"); err != nil {
		return fmt.Errorf("list the store's tables: %w", err)
	}
	if !slices.Contains(tables, "migrations") {
		if err := s.conn.Exec(ctx, s.forDatabase(createMigrations)); err != nil {
			return fmt.Errorf("create the migrations table: %w", err)
		}
	}
	var applied []uint32
	if err := s.each(ctx, scanTo(&applied), "SELECT groupUniqArray(version) FROM migrations"); err != nil {
		return fmt.Errorf("read the store's version: %w", err)
	}
	names, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		return err
	}
	if newest := versionOf(names[len(names)-1]); len(applied) > 0 && slices.Max(applied) > newest {
		return fmt.Errorf("the store has format version %d, and this Backtrail knows only up to %d: upgrade Backtrail", slices.Max(applied), newest)
	}
	lost := false // from then on all are run, since a later one may alter the table
	for _, name := range names {
		text, err := migrationFiles.ReadFile(name)
		if err != nil {
			return err
		}
		for _, match := range createsTable.FindAllSubmatch(text, -1) {
			lost = lost || !slices.Contains(tables, string(match[1]))
		}
		if !lost && slices.Contains(applied, versionOf(name)) {
			continue
		}
		if err := s.apply(ctx, versionOf(name), string(text)); err != nil {
			return fmt.Errorf("apply %s: %w", name, err)
		}
	}
	return nil
}

func versionOf(name string) uint32 {
	digits, _, _ := strings.Cut(path.Base(name), "_")
	version, _ := strconv.ParseUint(digits, 10, 32) // the names are ours, and tested
	return uint32(version)
}

func (s *Store) apply(ctx context.Context, version uint32, text string) error {
	for statement := range strings.SplitSeq(strings.TrimSpace(text), ";\n") {
		if err := s.conn.Exec(ctx, s.forDatabase(statement)); err != nil {
			return err
		}
	}
	return s.insert(ctx, "migrations (version)", []uint32{version})
}
