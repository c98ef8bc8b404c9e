package metrics

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// maxCells is the most combinations of a group and an interval in one metric.
const maxCells = 250_000

// tally is what figures are made of. Tallies of different rows add up.
type tally struct {
	numerator                 float64
	denominator, gaps, asides uint64
	// last is the latest row's time in Unix milliseconds, for a silence.
	last int64
	// waits holds the seconds that answers took, and hours names each reviewer's hours of work.
	waits []float64
	hours []uint64
}

func (t *tally) add(other *tally) {
	t.numerator += other.numerator
	t.denominator += other.denominator
	t.gaps += other.gaps
	t.asides += other.asides
	t.waits, t.hours = append(t.waits, other.waits...), append(t.hours, other.hours...)
}

// cell is the tally of one group in one interval.
type cell struct {
	labels []string
	// start is the interval's, in Unix milliseconds.
	start int64
	tally
}

// cells counts a metric in one scan.
func (m *measurement) cells(ctx context.Context, view *store.View, by []string) ([]*cell, error) {
	d := m.definition
	var keys []string
	for _, dimension := range by {
		keys = append(keys, d.source.dimensions[dimension])
	}
	if m.step > 0 {
		keys = append(keys, m.intervalStart())
	}
	clauses, args := m.clauses(d)
	var names []string
	for i := range keys {
		names = append(names, fmt.Sprint("key_", i))
		keys[i] += " AS " + names[i]
	}
	if len(names) > 0 {
		clauses += " GROUP BY " + strings.Join(names, ", ")
	}
	sql := fmt.Sprintf("SELECT %s %s LIMIT %d", strings.Join(slices.Concat(keys, m.aggregates()), ", "), clauses, maxCells+1)

	var cells []*cell
	err := view.Query(ctx, func(row store.Scanner) error {
		c := &cell{labels: make([]string, len(by))}
		var into []any
		for i := range by {
			into = append(into, &c.labels[i])
		}
		if m.step > 0 {
			into = append(into, &c.start)
		}
		cells = append(cells, c)
		return row.Scan(append(into, &c.numerator, &c.denominator, &c.gaps, &c.asides, &c.last, &c.waits, &c.hours)...)
	}, sql, args...)
	if err == nil && len(cells) > maxCells {
		return nil, m.tooMany()
	}
	return cells, err
}

func (m *measurement) tooMany() error {
	return refusef("%s would have over %d figures: take a shorter range, a longer interval or a coarser split", m.name, maxCells)
}

// intervalStart is SQL that agrees with [time.Time.Truncate], so that days
// start at midnight in UTC and weeks on Monday.
func (m *measurement) intervalStart() string {
	at := fmt.Sprintf("toUnixTimestamp64Milli(%s)", m.source.time)
	if m.kind == silence && !m.Since.IsZero() {
		// All that came before the range falls in the interval before it.
		at = fmt.Sprintf("greatest(%s, %d)", at, m.Since.Truncate(m.step).UnixMilli()-1)
	}
	return fmt.Sprintf("toInt64(intDiv(%[1]s + %[2]d, %[3]d) * %[3]d - %[2]d)", at, -time.Time{}.UnixMilli(), m.step.Milliseconds())
}

// aggregates is the SQL for the fields of a tally.
func (m *measurement) aggregates() []string {
	d := m.definition
	numerator, denominator := countIf(m.counting(d)), countIf(d.inDenominator())
	last, waits, hours := "toInt64(0)", "emptyArrayFloat64()", "emptyArrayUInt64()"
	switch d.kind {
	case lifetime, wait:
		numerator = "sum(seconds)"
	case silence:
		numerator, denominator = "0", countIf("")
		last = fmt.Sprintf("toUnixTimestamp64Milli(max(%s))", d.source.time)
	case fatigue:
		waits = "groupArrayIf((toUnixTimestamp64Milli(time) - toUnixTimestamp64Milli(asked)) / 1000, asked_link != 0)"
		hours = "groupUniqArray(sipHash64(principal, intDiv(toUnixTimestamp64Milli(time), 3600000)))"
	}
	return []string{"toFloat64(" + numerator + ")", denominator, countIf(d.source.gaps), countIf(d.aside), last, waits, hours}
}

// countIf counts no rows for an empty condition.
func countIf(condition string) string {
	switch condition {
	case "":
		return "toUInt64(0)"
	case always:
		return "count()"
	}
	return "countIf(" + condition + ")"
}

// figure works out any kind of metric but a silence.
func (d *definition) figure(t *tally) api.Figure {
	figure := api.Figure{Numerator: new(t.numerator)}
	if d.source.gaps != "" {
		figure.Gaps = new(t.gaps)
	}
	if d.kind == count {
		figure.Value = new(t.numerator)
		return figure
	}
	if figure.Denominator = new(t.denominator); t.denominator > 0 {
		figure.Value = new(t.numerator / float64(t.denominator))
	}
	switch {
	case d.kind == lifetime:
		figure.NeverEnding = new(t.asides)
	case d.aside != "":
		figure.Uncertain = new(t.asides)
	case d.kind == fatigue && t.denominator > 0:
		hours := slices.Compact(slices.Sorted(slices.Values(t.hours)))
		figure.PerHour, figure.MedianSeconds = new(float64(t.denominator)/float64(len(hours))), median(t.waits)
	}
	return figure
}

func median(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return new((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}
