package report

import (
	"context"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/internal/bundle"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/schema"
)

// record says how complete the period's record is.
type record struct {
	Events, Quarantined, Late    uint64
	PayloadsErased, EventsErased uint64
	Operations, WithGaps         uint64
	Executed, Blocked            uint64
	// First and Last are the times of the period's events. FirstReceived is the ledger's.
	First, Last, FirstReceived time.Time
	// Earliest is the time of the ledger's oldest event.
	Earliest time.Time
	// Losses are those of all time: a loss is recorded later than what it lost.
	Losses []*schema.Record
}

func (r *report) readRecord(ctx context.Context, view *store.View) error {
	c, within := &r.Record, query.Within("time", r.Period)
	err := view.Query(ctx, store.Into(&c.Events, &c.Quarantined, &c.Late, &c.PayloadsErased, &c.EventsErased, &c.First, &c.Last), fmt.Sprintf(
		`SELECT countIf(%[1]s), countIf(quarantine != ''), countIf(%[1]s AND received > time + INTERVAL 1 DAY),
			countIf(erased = 1 AND role != 'system'), countIf(erased = 2), minIf(time, %[1]s), maxIf(time, %[1]s) FROM events WHERE %[2]s`, store.Reported, within))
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
			doubts = append(doubts, fmt.Sprintf("%s: %s.", sentence, number(count)))
		}
	}
	for _, notice := range r.Notices {
		doubts = append(doubts, notice.Message)
	}
	if r.Record.Events == 0 {
		doubts = append(doubts, "No event was recorded for this period, so the report shows nothing about it.")
	} else if since := r.Period.Since; !since.IsZero() && r.Record.Earliest.Sub(since) > 24*time.Hour {
		doubts = append(doubts, "The record starts only on "+r.Record.Earliest.UTC().Format(time.DateOnly)+", later than the period.")
	}
	say(uint64(len(r.Record.Losses)), "Times that events may have been lost for good")
	say(r.Record.WithGaps, "Operations whose records are incomplete, and may hide a finding")
	say(r.Record.Quarantined, "Messages that were not valid events, and count in no figure")
	say(r.Record.EventsErased, "Events of the period that are erased whole")
	say(r.Unassessed, "Events that are stored and not yet assessed")
	say(r.Unstored, "Messages that are received and not yet stored")
	return doubts
}
