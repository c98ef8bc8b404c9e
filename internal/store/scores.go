package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// ScoredSession is an agent session, as its verdicts of one period have it. An operation
// that has a score and no session stands for itself.
type ScoredSession struct {
	// Top is the operation that scored highest. Among equals it is one that was executed, and then
	// the first. It has only its position, id, time, session, principal, operation, resource, outcome, codes and score.
	Top Verdict
	// Operations counts them all, Open those that are to review, and WithGaps those with gaps.
	Operations, Open, WithGaps uint64
}

// Ranking says which sessions to rank.
type Ranking struct {
	Period
	// An operation is to review if it reaches the score Flag, unless its position is in Settled.
	Flag    int
	Settled map[uint64]bool
	// All includes the sessions that have none to review. Without it, Top is always one to review.
	All bool
	// First, unless it is 0, is how many of the highest are needed. Their equals come too.
	First int
}

// The SQL for what makes a session, and for the order of its operations after their scores.
const (
	sessionKey  = "session_id, if(session_id = '', position, 0)"
	amongEquals = "NOT executed, time, operation_id"
)

// open returns the SQL for an operation that is to review, and its argument.
func (r Ranking) open() (string, any) {
	return fmt.Sprintf("(score >= %d AND position NOT IN settled)", r.Flag), numberSet("settled", slices.Collect(maps.Keys(r.Settled)))
}

// OpenSessions returns the position of the top operation of each session that has one to review.
func (v *View) OpenSessions(ctx context.Context, r Ranking) ([]uint64, error) {
	open, settled := r.open()
	return list[uint64](ctx, v, "SELECT position FROM verdicts WHERE "+open+" AND "+r.Contains("time")+
		" ORDER BY -score, "+amongEquals+" LIMIT 1 BY "+sessionKey, settled)
}

// highest chooses the verdicts of the sessions that a ranking needs, and counts those. It reads only a few narrow columns.
func (v *View) highest(ctx context.Context, r Ranking) (Condition, int, error) {
	// The packed number orders as (-score, NOT executed, time) does, and much faster.
	const rank = "-2 * score - executed"
	const order = " ORDER BY min(" + rank + "), min(bitShiftLeft(toInt128(" + rank + "), 64) + toUnixTimestamp64Nano(time)) DESC"
	rows, settled := r.open()
	if r.All {
		rows = "(session_id != '' OR score > 0)"
	}
	query := "SELECT " + sessionKey + " FROM verdicts WHERE " + rows + " AND " + r.Contains("time") + " GROUP BY " + sessionKey
	if r.First > 0 {
		query += order + limitTo(r.First) + " WITH TIES"
	}
	var sessions []string
	var alone []uint64
	err := v.query(ctx, pairs(func(session string, position uint64) {
		if session != "" {
			sessions = append(sessions, session)
		} else {
			alone = append(alone, position)
		}
	}), query, settled)
	chosen := where("session_id IN highest OR session_id = '' AND position IN alone", stringSet("highest", sessions), numberSet("alone", alone))
	return chosen, len(sessions) + len(alone), err
}

// SessionsByScore returns sessions, the highest score first. Among equals, those whose
// operation was executed lead, and then the newest.
func (v *View) SessionsByScore(ctx context.Context, r Ranking) ([]*ScoredSession, error) {
	// A step of the assessor may take a chosen session away, and a short page would pass for the last.
	for tries := 1; ; tries++ {
		chosen, count, err := v.highest(ctx, r)
		if err != nil {
			return nil, err
		}
		sessions, err := v.scoredSessions(ctx, r, chosen)
		if err != nil || len(sessions) >= min(count, r.First) || tries == 3 {
			return sessions, err
		}
	}
}

func (v *View) scoredSessions(ctx context.Context, r Ranking, chosen Condition) (sessions []*ScoredSession, err error) {
	open, settled := r.open()
	rank, groups := "-score", "true"
	if !r.All {
		rank, groups = "NOT "+open+", -score", "to_review > 0"
	}
	query := `SELECT untuple(top), operations, to_review, with_gaps FROM (
			SELECT argMin((score, executed, time, operation_id, position, session_id, principal, operation, resource,
					blocked, outcome_unknown, codes), (` + rank + `, ` + amongEquals + `)) AS top,
				count() AS operations, countIf` + open + ` AS to_review, countIf(gaps > 0) AS with_gaps
			FROM verdicts PREWHERE position IN (SELECT position FROM verdicts WHERE ` + chosen.sql + ` SETTINGS final = 0)
			WHERE ` + chosen.sql + ` AND ` + r.Contains("time") + ` GROUP BY ` + sessionKey + `)
		WHERE ` + groups + ` ORDER BY top.1 DESC, top.2 DESC, top.3 DESC, top.4`
	err = v.query(ctx, func(row scanner) error {
		s := new(ScoredSession)
		t := &s.Top
		sessions = append(sessions, s)
		return row.Scan(&t.Score, &t.Executed, &t.Time, &t.OperationID, &t.Position, &t.SessionID, &t.Principal, &t.Operation,
			&t.Resource, &t.Blocked, &t.OutcomeUnknown, &t.Codes, &s.Operations, &s.Open, &s.WithGaps)
	}, query, append(chosen.args, settled)...)
	return sessions, err
}

// Coverage says how much of a period could be scored.
type Coverage struct {
	// WithGaps counts the operations whose replay lacked something.
	WithGaps uint64
	// Quarantined counts the messages that are not valid events, and Erased the events that are erased whole.
	Quarantined, Erased uint64
}

// Coverage returns that of a period.
func (v *View) Coverage(ctx context.Context, period Period) (c Coverage, err error) {
	within := period.Contains("time")
	c.WithGaps, err = one[uint64](ctx, v, "SELECT count() FROM verdicts WHERE gaps > 0 AND "+within)
	if err == nil {
		c.Erased, err = one[uint64](ctx, v, "SELECT count() FROM events PREWHERE erased = 2 WHERE role != 'system' AND "+within)
	}
	if err == nil {
		c.Quarantined, err = v.QuarantinedIn(ctx, period)
	}
	if err != nil {
		return c, fmt.Errorf("count what could not be scored: %w", err)
	}
	return c, nil
}

// CountSessions counts the agent sessions that have an operation in a period, and the operations that have a score and no session.
func (v *View) CountSessions(ctx context.Context, period Period) (sessions, sessionless uint64, err error) {
	err = v.query(ctx, scanTo(&sessions, &sessionless), `SELECT uniqExactIf(session_id, session_id != ''), countIf(session_id = '' AND score > 0)
		FROM verdicts WHERE `+period.Contains("time"))
	return sessions, sessionless, err
}

// SessionsWithoutContent counts the sessions of a period in which a call that is no read has no
// arguments, or none of what was read has its text. It reads every provenance event of the period.
func (v *View) SessionsWithoutContent(ctx context.Context, period Period) (count uint64, err error) {
	err = v.query(ctx, scanTo(&count), `SELECT count() FROM (SELECT session FROM (
		SELECT JSONExtractString(raw, 'session_id') AS session, JSONExtractString(raw, 'kind') AS kind,
			JSONType(raw, 'content') != 'Null' AS has_content,
			kind = 'action' AND JSONExtractString(raw, 'effect') != 'read' AS acts,
			kind = 'source' AND JSONExtractString(raw, 'trust_class') NOT IN (?, ?) AS reads
		FROM events WHERE outline != '' AND erased = 0 AND `+period.Contains("time")+`)
		GROUP BY session HAVING max(acts AND NOT has_content) OR (max(acts) AND max(reads) AND NOT max(reads AND has_content)))`,
		string(schema.TrustAuthenticatedUser), string(schema.TrustControl))
	if err != nil {
		return 0, fmt.Errorf("count the sessions without content: %w", err)
	}
	return count, nil
}

// QuarantinedIn counts the quarantined messages that were received in a period, or state a time in it.
func (v *View) QuarantinedIn(ctx context.Context, period Period) (count uint64, err error) {
	// The message need not be JSON.
	const stated = `parseDateTime64BestEffortOrNull(extract(raw, '"time"\\s*:\\s*"([0-9]{4}-[^"]+)"'), 9, 'UTC')`
	err = v.query(ctx, scanTo(&count), "SELECT count() FROM "+rare("quarantine != ''")+" AND ("+
		period.Contains("time")+" OR "+period.Contains(stated)+")")
	return count, err
}
