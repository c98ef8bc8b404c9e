package report

import (
	"context"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/internal/bundle"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/schema"
)

// record says how complete the period's record is.
type record struct {
	store.PeriodTotals
	// Losses are those of all time: a loss is recorded later than what it lost.
	Losses []*schema.Record
}

func (r *report) readRecord(ctx context.Context, view *store.View) (err error) {
	if r.Record.PeriodTotals, err = view.PeriodTotals(ctx, store.Period(r.Period)); err != nil {
		return err
	}
	return eachOwn(ctx, view, bundle.GapTypes(), store.AllOf(), func(loss *schema.Record) error {
		r.Record.Losses = append(r.Record.Losses, loss)
		return nil
	})
}

// eachOwn visits Backtrail's own records of some types that meet a condition, oldest first.
func eachOwn(ctx context.Context, view *store.View, types []schema.Type, c store.Condition, visit func(*schema.Record) error) error {
	for row, err := range view.Events(ctx, store.AllOf(store.IsOwn(types), c), store.OldestFirst) {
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
	for _, notice := range *r.Notices {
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
