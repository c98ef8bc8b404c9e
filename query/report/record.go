package report

import (
	"context"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/internal/ledger/bundle"
	orders "github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// record says how complete the period's record is.
type record struct {
	Events, Quarantined, Late uint64
	// EventsErased includes Undated: those that were received at another time, and lost their own.
	PayloadsErased, EventsErased, Undated uint64
	Operations, WithGaps                  uint64
	Executed, Blocked                     uint64
	// First and Last are the times of the period's events. FirstReceived is the ledger's.
	First, Last, FirstReceived time.Time
	// Earliest is the time of the ledger's oldest event.
	Earliest time.Time
	// Losses are those of all time: a loss is recorded later than what it lost.
	Losses []*schema.Record
}

// mayBeErased returns the condition on the erased rows that are, or may be, of the period. One
// whose order kept no times stands at its time of receipt. It may have come any time late, but
// is taken to have been dated at most an hour ahead.
func (r *report) mayBeErased() string {
	const undated = "erased = 2 AND erased_by NOT IN (SELECT position FROM events WHERE role = 'system' AND event = '" +
		string(orders.TypeErasure) + "' AND JSONLength(raw, 'times') > 0)"
	var received api.Range
	if !r.Period.Since.IsZero() {
		received.Since = r.Period.Since.Add(-time.Hour)
	}
	return fmt.Sprintf("(erased > 0 AND role != 'system' AND (%s OR %s AND %s))",
		query.Within("time", r.Period), undated, query.Within("received", received))
}

func (r *report) readRecord(ctx context.Context, view *store.View) error {
	c, within := &r.Record, query.Within("time", r.Period)
	err := view.Query(ctx, store.Into(&c.Events, &c.Late, &c.First, &c.Last),
		"SELECT count(), countIf(received > time + INTERVAL 1 DAY), min(time), max(time) FROM events WHERE "+store.Reported+" AND "+within)
	if err == nil {
		c.Quarantined, err = view.QuarantinedIn(ctx, store.Period(r.Period))
	}
	if err == nil {
		err = view.Query(ctx, store.Into(&c.PayloadsErased, &c.EventsErased, &c.Undated),
			"SELECT countIf(erased = 1), countIf(erased = 2), countIf(NOT "+within+") FROM events WHERE "+r.mayBeErased())
	}
	if err == nil {
		err = view.Query(ctx, store.Into(&c.FirstReceived, &c.Earliest), "SELECT min(received), min(time) FROM events")
	}
	if err == nil {
		err = view.Query(ctx, store.Into(&c.Operations, &c.WithGaps, &c.Executed, &c.Blocked),
			"SELECT count(), countIf(gaps > 0), countIf(executed), countIf(blocked) FROM verdicts WHERE "+within)
	}
	if err != nil {
		return err
	}
	return eachOwn(ctx, view, bundle.GapTypes(), "true", func(loss *schema.Record) error {
		c.Losses = append(c.Losses, loss)
		return nil
	})
}

// eachOwn visits Backtrail's own records of some types that meet a condition, oldest first.
func eachOwn(ctx context.Context, view *store.View, types []schema.Type, condition string, visit func(*schema.Record) error) error {
	names := make([]string, len(types))
	for i, name := range types {
		names[i] = string(name)
	}
	for row, err := range view.Entries(ctx, "WHERE role = 'system' AND event IN types AND "+condition+" ORDER BY position", store.Strings("types", names)) {
		if err != nil {
			return err
		}
		// One that was damaged is the verification's to report.
		if record := row.Record(); record.Event != nil {
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}

// Doubts returns a sentence for each reason that the figures may not tell the whole story.
func (r *report) Doubts() []string {
	var doubts []string
	say := func(count uint64, sentence string) {
		if count > 0 {
			doubts = append(doubts, fmt.Sprintf("%s: %s.", sentence, words.Number(count)))
		}
	}
	for _, notice := range r.Notices {
		doubts = append(doubts, notice.Message)
	}
	if r.Period.Until.After(r.Now) {
		doubts = append(doubts, "The period is not over, and the report covers it only until "+r.Now.UTC().Format(time.DateTime)+".")
	}
	if r.Record.Events == 0 && r.Record.EventsErased > 0 {
		doubts = append(doubts, "No event is left for this period, so the report shows nothing about it.")
	} else if r.Record.Events == 0 {
		doubts = append(doubts, "No event was recorded for this period, so the report shows nothing about it.")
	} else if since := r.Period.Since; !since.IsZero() && r.Record.Earliest.Sub(since) > 24*time.Hour {
		doubts = append(doubts, "The record starts only on "+r.Record.Earliest.UTC().Format(time.DateOnly)+", later than the period.")
	}
	say(r.Silences.Total, "Stretches of a day or more with no event")
	say(uint64(len(r.Record.Losses)), "Times that events may have been lost for good")
	say(r.Record.WithGaps, "Operations whose records are incomplete, and may hide a finding")
	say(r.Record.Quarantined, "Messages that were not valid events, and count in no figure")
	say(r.Record.EventsErased, "Events that are erased whole, and were or may have been of the period")
	say(r.Record.PayloadsErased, "Events whose payload is erased")
	say(r.ErasedChanges, "Policy changes that are erased, so that what was in force is not certain")
	say(r.Unassessed, "Events that are stored and not yet assessed")
	say(r.Unstored, "Messages that are received and not yet stored")
	return doubts
}
