package store

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"
)

// ReviewProgress is what reviews make of a period's verdicts. It knows an operation by its position.
type ReviewProgress struct {
	// Settled holds the flagged operations in which nothing is left to review.
	Settled map[uint64]bool
	// Incidents holds one operation of each session that is an incident.
	Incidents []uint64
	// Reviewed holds one flagged operation of each reviewed session, and when it was first reviewed.
	Reviewed map[uint64]time.Time
}

// FlaggedOrNamed streams, in the ledger's order, the verdicts of a period that reach a score, or
// are of some sessions or operations. Each has only what reviews are matched with, and its scores.
func (v *View) FlaggedOrNamed(ctx context.Context, period Period, flag int, sessions, operations []string) iter.Seq2[*Verdict, error] {
	return sequence(func(row Scanner) (*Verdict, error) {
		verdict := new(Verdict)
		return verdict, row.ScanStruct(verdict)
	}, func(read func(Scanner) error) error {
		return v.Query(ctx, read, `SELECT position, operation_id, time, session_id, principal, operation, resource,
				codes, blocked, score, hijack_score
			FROM verdicts WHERE (score >= ? OR session_id IN sessions OR operation_id IN operations) AND `+period.Contains("time")+`
			ORDER BY position`, flag, Strings("sessions", sessions), Strings("operations", operations))
	})
}

// The SQL of the queue's metrics. A query that has any must be given [View.QueueSets].
const (
	// StandsForOpenSession and StandsForIncident hold for one verdict of each such session.
	StandsForOpenSession = "position IN open_sessions"
	StandsForIncident    = "position IN incidents"
	// ReviewWaits is a table of one verdict for each reviewed session, with the seconds that it waited.
	ReviewWaits = `(SELECT * FROM verdicts INNER JOIN (
		SELECT toUInt64(splitByChar(' ', value)[1]) AS waited, toFloat64(splitByChar(' ', value)[2]) AS seconds
		FROM review_waits) AS waits ON position = waited)`
)

// QueueSets returns the arguments of [StandsForOpenSession], [StandsForIncident] and [ReviewWaits].
// A wait starts when the operation's first event was received.
func (v *View) QueueSets(ctx context.Context, period Period, flag int, p *ReviewProgress) ([]any, error) {
	var open []uint64
	for session, err := range v.SessionsByScore(ctx, Ranking{Period: period, Flag: flag, Settled: p.Settled}) {
		if err != nil {
			return nil, err
		}
		open = append(open, session.Top.Position)
	}
	var waits []string
	err := v.Query(ctx, func(row Scanner) error {
		var position uint64
		var received time.Time
		err := row.Scan(&position, &received)
		waits = append(waits, fmt.Sprintf("%d %.3f", position, max(p.Reviewed[position].Sub(received), 0).Seconds()))
		return err
	}, "SELECT position, received FROM events WHERE position IN reviewed", Numbers("reviewed", slices.Collect(maps.Keys(p.Reviewed))))
	return []any{Numbers("open_sessions", open), Numbers("incidents", p.Incidents), Strings("review_waits", waits)}, err
}
