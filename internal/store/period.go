package store

import (
	"fmt"
	"time"
)

// Period is the time from Since up to, and without, Until. A zero end is open.
type Period struct{ Since, Until time.Time }

// Contains returns the SQL condition that a column of times is in the period.
func (p Period) Contains(column string) string {
	condition := "true"
	if !p.Since.IsZero() {
		condition += fmt.Sprintf(" AND %s >= %s", column, instant(p.Since))
	}
	if !p.Until.IsZero() {
		condition += fmt.Sprintf(" AND %s < %s", column, instant(p.Until))
	}
	return "(" + condition + ")"
}

// Has reports whether a time is in the period.
func (p Period) Has(t time.Time) bool {
	return !t.Before(p.Since) && (p.Until.IsZero() || t.Before(p.Until))
}

// instant writes a time in SQL, held to the years that ClickHouse has.
func instant(t time.Time) string {
	if first := time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC); t.Before(first) {
		t = first
	} else if last := time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC); t.After(last) {
		t = last
	}
	return fmt.Sprintf("fromUnixTimestamp64Nano(toInt64(%d), 'UTC')", t.UnixNano())
}
