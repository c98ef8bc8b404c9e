package store

import (
	"context"
	"fmt"
	"iter"
	"time"
)

// ScoredSession is an agent session, as its verdicts of one period have it. An operation
// that has a score and no session stands for itself, with an empty SessionID.
type ScoredSession struct {
	SessionID string
	// Score and the fields up to Operations are those of the operation that scored highest.
	// Among equals it is one that was executed, and then the first.
	Score                             uint8
	OperationID, Principal, Operation string
	Time                              time.Time
	Executed, Blocked, OutcomeUnknown bool
	// Operations counts them all, Flagged those that reach the score asked about, and WithGaps those with gaps.
	Operations, Flagged, WithGaps uint64
}

// bySession selects a row for each [ScoredSession]. Its argument is the score that flags an operation.
func bySession(period Period) string {
	return `SELECT session_id, max(score) AS highest,
			argMin((operation_id, principal, operation, time, executed, blocked, outcome_unknown),
				(-score, NOT executed, time, operation_id)) AS top,
			count() AS operations, countIf(score >= ?) AS flagged, countIf(gaps > 0) AS with_gaps
		FROM verdicts WHERE (session_id != '' OR score > 0) AND ` + period.Contains("time") + `
		GROUP BY session_id, if(session_id = '', position, 0)`
}

// SessionsByScore streams the sessions of a period, the highest score first. Among equals,
// those whose operation was executed lead, and then the newest. Without all, it leaves out
// those in which no operation reaches the score flag.
func (v *View) SessionsByScore(ctx context.Context, period Period, flag int, all bool) iter.Seq2[*ScoredSession, error] {
	return sequence(func(row Scanner) (*ScoredSession, error) {
		s := new(ScoredSession)
		err := row.Scan(&s.SessionID, &s.Score, &s.OperationID, &s.Principal, &s.Operation, &s.Time,
			&s.Executed, &s.Blocked, &s.OutcomeUnknown, &s.Operations, &s.Flagged, &s.WithGaps)
		s.Time = s.Time.UTC()
		return s, err
	}, func(read func(Scanner) error) error {
		return v.Query(ctx, read, `SELECT session_id, highest, untuple(top), operations, flagged, with_gaps
			FROM (`+bySession(period)+`) WHERE flagged > 0 OR ?
			ORDER BY highest DESC, top.5 DESC, top.4 DESC, top.1`, flag, all)
	})
}

// Coverage says how much of a period could be scored.
type Coverage struct {
	// Sessions counts the agent sessions that have an operation.
	Sessions uint64
	// WithGaps counts the operations whose replay lacked something.
	WithGaps uint64
	// Quarantined counts the messages that are not valid events, and Erased the events that are erased whole.
	Quarantined, Erased uint64
}

// Coverage returns that of a period.
func (v *View) Coverage(ctx context.Context, period Period) (c Coverage, err error) {
	within := period.Contains("time")
	err = v.Query(ctx, Into(&c.Sessions, &c.WithGaps),
		"SELECT uniqExactIf(session_id, session_id != ''), countIf(gaps > 0) FROM verdicts WHERE "+within)
	if err == nil {
		err = v.Query(ctx, Into(&c.Erased), "SELECT count() FROM events WHERE erased = 2 AND role != 'system' AND "+within)
	}
	if err == nil {
		c.Quarantined, err = v.QuarantinedIn(ctx, period)
	}
	if err != nil {
		return c, fmt.Errorf("count what could not be scored: %w", err)
	}
	return c, nil
}

// QuarantinedIn counts the quarantined messages that were received in a period, or state a time in it.
func (v *View) QuarantinedIn(ctx context.Context, period Period) (count uint64, err error) {
	// The message need not be JSON.
	const stated = `parseDateTime64BestEffortOrNull(extract(raw, '"time"\\s*:\\s*"([0-9]{4}-[^"]+)"'), 9, 'UTC')`
	err = v.Query(ctx, Into(&count), "SELECT count() FROM events WHERE quarantine != '' AND ("+
		period.Contains("time")+" OR "+period.Contains(stated)+")")
	return count, err
}
