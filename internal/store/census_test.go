package store

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/testrig"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAt(t *testing.T, dsn string, statements ...string) *Store {
	t.Helper()
	secret, err := ledger.NewSecret(bytes.Repeat([]byte("test"), ledger.SecretSize))
	noError(t, err)
	s, err := Open(t.Context(), dsn, secret)
	noError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	for _, statement := range statements {
		noError(t, s.conn.Exec(t.Context(), statement))
	}
	return s
}

func TestCensusIsNotMisledByRepeatedOrUncommittedRows(t *testing.T) {
	rows := func(tenant string, from, count int) string {
		return fmt.Sprintf("INSERT INTO events (tenant, position) SELECT '%s', number FROM numbers(%d, %d)", tenant, from, count)
	}
	s := openAt(t, testrig.ClickHouse(t), "SYSTEM STOP MERGES events", rows("whole", 0, 10), rows("repeated", 0, 10), rows("repeated", 5, 5),
		rows("ahead", 0, 12), rows("short", 0, 7), rows("short", 0, 5), rows("shifted", 1, 10), rows("new", 0, 2))
	heads := map[string]*Head{}
	for _, tenant := range []string{"whole", "repeated", "ahead", "short", "shifted", "gone"} {
		heads[tenant] = &Head{Tenant: tenant}
		for range 10 {
			heads[tenant].Tree.Append(tlog.Hash{}, nil)
		}
	}
	for _, exactUpTo := range []uint64{0, 1000} {
		census, err := s.census(t.Context(), heads, exactUpTo)
		noError(t, err)
		if got := fmt.Sprint(census.Events); got != "map[gone:10 shifted:1 short:3]" || len(census.Beyond) != 3 {
			t.Errorf("exact up to %d: %+v", exactUpTo, census)
		}
	}
}

func TestAnOldClickHouseIsRefused(t *testing.T) {
	options, err := clickhouse.ParseDSN(testrig.ClickHouse(t))
	noError(t, err)
	err = new(Store).connect(t.Context(), options, release{99, 2})
	if err == nil || !strings.Contains(err.Error(), "needs 99.2 or later") {
		t.Errorf("got %v", err)
	}
}
