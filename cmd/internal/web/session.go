package web

import (
	"context"
	"slices"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
)

type sessionData struct {
	*api.Session
	Rows    []sessionRow
	Omitted int
}

// sessionRow is a turn of the conversation or, without one, a step.
type sessionRow struct {
	api.SessionStep
	Turn replay.Turn
	// Outcome is set on the first row of an operation.
	Outcome *api.Outcome
}

func session(ctx context.Context, v *visit) (any, error) {
	const mostTurns = 5000
	s, err := v.Session(ctx, api.SessionRequest{Session: v.query.Get("id"), Pin: v.pin()})
	if err != nil {
		return nil, err
	}
	turns := s.Conversation
	if len(turns) == 0 {
		for i := range s.Steps {
			turns = append(turns, replay.Turn{Step: i, Type: "event"})
		}
	}
	outcomes := map[replay.Optional]*api.Outcome{}
	for i, outcome := range s.Operations {
		outcomes[replay.Optional(outcome.OperationID)] = &s.Operations[i]
	}
	d := sessionData{Session: s, Omitted: max(len(turns)-mostTurns, 0)}
	for _, turn := range turns[:len(turns)-d.Omitted] {
		row := sessionRow{SessionStep: s.Steps[turn.Step], Turn: turn}
		for _, i := range turn.Merged {
			row.Gained = slices.Concat(row.Gained, s.Steps[i].Gained)
		}
		row.Outcome = outcomes[row.OperationID]
		delete(outcomes, row.OperationID)
		if turn.Type != "agent" || turn.Text != "" || len(row.Gained) > 0 || row.Outcome != nil {
			d.Rows = append(d.Rows, row)
		}
	}
	return d, nil
}
