package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/dashboards/internal/model"
	"github.com/backtrail/backtrail/query/api"
)

var (
	benchEvents = flag.Uint64("events", 10_000_000, "the events that BenchmarkPanels reads")
	benchDays   = flag.Int("days", 30, "how many of its 30 days of events BenchmarkPanels asks about")
)

// BenchmarkPanels times the query of each panel, through the plugin. It leaves
// out those that walk lineage, since the copies have no look-up rows.
func BenchmarkPanels(b *testing.B) {
	const day = 24 * time.Hour
	server, now := served.Start(b), time.Now()
	publishDemo(b, server, now)
	options, err := clickhouse.ParseDSN(server.Config.ClickHouse.URL)
	check(b, err)
	options.ReadTimeout = time.Hour
	conn, err := clickhouse.Open(options)
	check(b, err)
	defer conn.Close()
	multiply(b, server, conn, now.Add(-30*day), 30*day)
	g := startPlugin(b).with(server.URL, server.Token(b, "large", api.ScopeRead), "{}")
	g.span = api.Range{Since: now.Add(-time.Duration(*benchDays) * day), Until: now}

	values := variables{"principal": model.All, "capability": model.All, "metric": "false_authorization_rate", "part": "numerator"}
	for uid, d := range dashboards(b) {
		for _, p := range d.Panels {
			q := values.fill(b, d, p.Targets[0])
			if uid == "backtrail-incident" || q.Type == model.Boundaries {
				continue
			}
			b.Run(strings.TrimPrefix(uid, "backtrail-")+"/"+p.Title, func(b *testing.B) {
				before := databaseCPU(b, conn)
				for b.Loop() {
					check(b, g.ask(b, q).Error)
				}
				b.ReportMetric((databaseCPU(b, conn)-before)/float64(b.N), "clickhouse-cpu-ms/op")
			})
		}
	}
}

// databaseCPU returns the milliseconds of CPU that ClickHouse has used.
func databaseCPU(b *testing.B, conn clickhouse.Conn) (used float64) {
	check(b, conn.QueryRow(b.Context(), "SELECT sum(value) / 1000 FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')").Scan(&used))
	return used
}

// multiply fills the tenant "large" with copies of the demo's rows, spread evenly over a span of time.
func multiply(b *testing.B, server *served.Backtrail, conn clickhouse.Conn, start time.Time, span time.Duration) {
	view, err := server.Store.View(b.Context(), "default")
	check(b, err)
	size, copies := view.Size(), *benchEvents/view.Size()+1
	moved := fmt.Sprintf("(position + copy * %d)", size)
	at := fmt.Sprintf("fromUnixTimestamp64Nano(toInt64(%d + %s * %d))", start.UnixNano(), moved, uint64(span)/(size*copies))
	replace := map[string]string{
		"events":   at + " AS received, if(link = 0, 0, bitXor(link, 2 * cityHash64(copy))) AS link, if(expires = 0, 0, toUnixTimestamp64Milli(" + at + ") + 600000) AS expires",
		"verdicts": "concat(operation_id, '-', toString(copy)) AS operation_id",
	}
	var statements []string
	for table, more := range replace {
		statements = append(statements, fmt.Sprintf(`INSERT INTO %[1]s SELECT * EXCEPT copy REPLACE ('large' AS tenant, %[2]s AS position, %[3]s AS time, %[4]s)
			FROM (SELECT number AS copy FROM numbers(%[5]d)) AS c CROSS JOIN (SELECT * FROM %[1]s FINAL WHERE tenant = 'default' AND position < %[6]d) AS t
			SETTINGS prefer_column_name_to_alias = 1`, table, moved, at, more, copies, size))
	}
	for _, statement := range slices.Concat(statements, []string{
		"INSERT INTO rejudgings (tenant, pass, rules) SELECT 'large', 1, max(rules) FROM rejudgings",
		fmt.Sprintf("INSERT INTO assessments (tenant, reached) VALUES ('large', %d)", size*copies),
		fmt.Sprintf("INSERT INTO commits (tenant, size) VALUES ('large', %d)", size*copies),
	}) {
		check(b, conn.Exec(b.Context(), statement))
	}
	for merging := uint64(1); merging > 0; time.Sleep(time.Second) {
		check(b, conn.QueryRow(b.Context(), "SELECT count() FROM system.merges").Scan(&merging))
	}
	var operations uint64
	check(b, conn.QueryRow(b.Context(), "SELECT count() FROM verdicts FINAL WHERE tenant = 'large'").Scan(&operations))
	b.Logf("%d events and %d operations", size*copies, operations)
}
