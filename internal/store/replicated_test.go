package store

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/backtrail/backtrail/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// The embedded engine cannot run replicated tables, but it knows their syntax, engines and settings.
func TestClickHouseParsesTheReplicatedTables(t *testing.T) {
	options, err := clickhouse.ParseDSN(testrig.ClickHouse(t))
	if err != nil {
		t.Fatal(err)
	}
	options.Auth.Database, options.Settings = "", quorum
	conn, err := clickhouse.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql")
	for _, name := range names {
		text, _ := migrationFiles.ReadFile(name)
		for statement := range strings.SplitSeq(strings.TrimSpace(string(text)), ";\n") {
			var engine string
			var known uint8
			err := conn.QueryRow(t.Context(), `SELECT extract(formatQuery(?), 'ENGINE = (\\w+)') AS engine,
				engine IN (SELECT name FROM system.table_engines WHERE supports_replication OR name = 'Memory')`,
				(&Store{replicated: true}).forDatabase(statement)).Scan(&engine, &known)
			if err != nil || known == 0 && !strings.Contains(statement, "ALTER TABLE") {
				t.Errorf("%s: the engine is %q (%v) in\n%s", name, engine, err, statement)
			}
		}
	}
}
