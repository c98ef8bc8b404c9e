package server

import (
	"context"
	"errors"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
)

// triageAtOnce is how many sessions share a replayer, and an access record.
const triageAtOnce = 25

func (s *Server) addTriage() {
	stream(s, route{
		Pattern: "GET /v1/triage", ID: "triage", Summary: "List agent sessions, the highest score first",
		Scope: api.ScopeRead, Assessed: true,
	}, s.triage)
	handle(s, route{
		Pattern: "GET /v1/triage/summary", ID: "triage-summary", Summary: "Count the sessions to review",
		Scope: api.ScopeRead, Assessed: true,
	}, triageSummary)
}

func (s *Server) triage(ctx context.Context, c *call, in *api.TriageRequest, send func(*api.TriagedSession) error) error {
	if err := c.noteUnscored(ctx, in.Range); err != nil {
		return err
	}
	queue, err := query.Queue(ctx, c.View, c.now(), *in)
	if err != nil {
		return err
	}
	for lines := range slices.Chunk(queue, triageAtOnce) {
		if !in.Brief {
			if err := s.addTriageEvidence(ctx, c, lines); err != nil {
				return err
			}
		}
		for _, line := range lines {
			if err := c.showReviews(ctx, nil, line.Review); err != nil {
				return err
			}
			if err := send(line); err != nil {
				return err
			}
		}
		clear(lines) // they hold payloads now
	}
	return nil
}

// addTriageEvidence completes lines as the caller may see them, and records a read of payloads.
func (s *Server) addTriageEvidence(ctx context.Context, c *call, lines []*api.TriagedSession) error {
	shown, err := s.Replayers.AddEvidence(ctx, c.View, lines, c.Can(api.ScopePayloads))
	if err != nil || len(shown) == 0 {
		return err
	}
	positions := make([]uint64, len(shown))
	for i, e := range shown {
		positions[i] = positionOf(e)
	}
	_, err = c.payloads(ctx, positions...)
	return err
}

func triageSummary(ctx context.Context, c *call, in *api.Range) (*api.TriageSummary, error) {
	sessions, sessionless, err := c.View.CountSessions(ctx, store.Period(*in))
	if err := errors.Join(err, c.noteUnscored(ctx, *in)); err != nil {
		return nil, err
	}
	open, err := query.QueueLength(ctx, c.View, c.now(), *in)
	if err == nil && open == 0 { // it is costly, and only an empty queue can pass for clean
		err = errors.Join(c.noteWithoutContent(ctx, *in), c.noteUnstored(ctx))
	}
	return &api.TriageSummary{
		Sessions: sessions, Sessionless: sessionless, ToReview: uint64(open),
		Complete: c.Unassessed == 0 && len(c.notices) == 0,
	}, err
}

// noteUnstored adds a notice if the tenant's producers have sent what is not yet in the ledger.
func (c *call) noteUnstored(ctx context.Context) error {
	backlog, err := c.server.Intake.Backlog(ctx)
	if err != nil {
		return err
	}
	if waiting := c.server.Intake.Waiting(ctx, backlog, c.Tenant); waiting > 0 {
		c.notify("unstored", "Received and not yet stored, and so not scored: "+words.Count(waiting, "message")+".")
	}
	return nil
}

// noteWithoutContent adds a notice if sessions of a range lack the text that a score rests on.
func (c *call) noteWithoutContent(ctx context.Context, span api.Range) error {
	count, err := c.View.SessionsWithoutContent(ctx, store.Period(span))
	if count > 0 {
		c.notify("without_content", "A hijack or a leak cannot be seen in "+words.Count(count, "session")+
			" recorded without the arguments of calls, or without the text that was read.")
	}
	return err
}

// noteUnscored adds a notice if records of a range are missing or cannot be read.
func (c *call) noteUnscored(ctx context.Context, span api.Range) error {
	coverage, err := c.View.Coverage(ctx, store.Period(span))
	if doubt := query.Unscored(coverage); doubt != "" {
		c.notify(api.NoticeUnscored, doubt)
	}
	return err
}
