package store

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/schema"
)

// PeriodTotals says how complete a period's record is.
type PeriodTotals struct {
	Events, Quarantined, Late uint64
	// EventsErased includes Undated: those that were received at another time, and lost their own.
	PayloadsErased, EventsErased, Undated uint64
	Operations, WithGaps                  uint64
	Executed, Blocked                     uint64
	// First and Last are the times of the period's events. FirstReceived is the ledger's.
	First, Last, FirstReceived time.Time
	// Earliest is the time of the ledger's oldest event.
	Earliest time.Time
}

// PeriodTotals returns those of a period.
func (v *View) PeriodTotals(ctx context.Context, period Period) (t PeriodTotals, err error) {
	within := period.Contains("time")
	for _, q := range []struct {
		into func(scanner) error
		sql  string
	}{
		{scanTo(&t.Events, &t.Late, &t.First, &t.Last),
			"count(), countIf(received > time + INTERVAL 1 DAY), min(time), max(time) FROM events WHERE " + reported + " AND " + within},
		{scanTo(&t.PayloadsErased, &t.EventsErased, &t.Undated),
			"countIf(erased = 1), countIf(erased = 2), countIf(NOT " + within + ") FROM events WHERE " + erasedOf(period)},
		{scanTo(&t.FirstReceived, &t.Earliest), "min(received), min(time) FROM events"},
		{scanTo(&t.Operations, &t.WithGaps, &t.Executed, &t.Blocked),
			"count(), countIf(gaps > 0), countIf(executed), countIf(blocked) FROM verdicts WHERE " + within},
	} {
		if err := v.query(ctx, q.into, "SELECT "+q.sql); err != nil {
			return t, err
		}
	}
	t.Quarantined, err = v.QuarantinedIn(ctx, period)
	return t, err
}

// erasedOf returns the condition on the erased rows that are, or may be, of a period. One
// whose order kept no times stands at its time of receipt. It may have come any time late, but
// is taken to have been dated at most an hour ahead.
func erasedOf(period Period) string {
	const undated = "erased = 2 AND erased_by NOT IN (SELECT position FROM events WHERE role = 'system' AND event = '" +
		string(order.TypeErasure) + "' AND JSONLength(raw, 'times') > 0)"
	var received Period
	if !period.Since.IsZero() {
		received.Since = period.Since.Add(-time.Hour)
	}
	return fmt.Sprintf("(erased > 0 AND role != 'system' AND (%s OR %s AND %s))",
		period.Contains("time"), undated, received.Contains("received"))
}

// MayHaveErased chooses the orders that have erased an event which is, or may be, of a period.
func MayHaveErased(period Period) Condition {
	return where("position IN (SELECT erased_by FROM events WHERE " + erasedOf(period) + ")")
}

// IsOwn chooses Backtrail's own events of some types.
func IsOwn(types []schema.Type) Condition {
	return where("role = 'system' AND event IN types", stringSet("types", pluck(types, func(t schema.Type) string { return string(t) })))
}

// IsApproval chooses the reviewers' answers.
func IsApproval() Condition { return where(approvalEvent) }

const approvalEvent = "event = 'approval' AND role = 'control'"

// LatestEvents streams up to limit of the events that meet a condition, the latest in time first.
func (v *View) LatestEvents(ctx context.Context, c Condition, limit int) iter.Seq2[*Row, error] {
	return v.entries(ctx, firstRows("events", c, newestByTime, limit), c.args...)
}

// EachActiveDay visits, in order, the times of the first and last reported event of each day in a period that has one.
func (v *View) EachActiveDay(ctx context.Context, period Period, visit func(first, last time.Time)) error {
	return v.query(ctx, pairs(visit), "SELECT min(time) AS earliest, max(time) FROM events WHERE "+reported+
		" AND "+period.Contains("time")+" GROUP BY toDate32(time) ORDER BY earliest")
}

// CountByInterval visits the number of a period's reported events in each interval that has any.
// The intervals are numbered from 0 at start. start and step are in seconds.
func (v *View) CountByInterval(ctx context.Context, period Period, start, step int64, visit func(index int64, events uint64)) error {
	return v.query(ctx, pairs(visit), fmt.Sprintf(`SELECT toInt64(intDiv(toUnixTimestamp64Milli(time) - (%d), %d)) AS bar, count()
		FROM events WHERE %s AND %s GROUP BY bar`, start*1000, step*1000, reported, period.Contains("time")))
}
