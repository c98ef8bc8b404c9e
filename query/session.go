package query

import (
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/internal/erased"
	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// Session returns the timeline of an agent session, payloads included, or [replay.ErrUnknownSession].
func (r *Replayers) Session(ctx context.Context, view *store.View, id string) (*api.Session, error) {
	replayer := r.For(view)
	t, err := replayer.Session(ctx, id)
	if err != nil {
		return nil, err
	}
	s := &api.Session{
		SessionID: id, AsOf: view.Size(), Gaps: t.Gaps, Conversation: t.Conversation, Erased: t.Erased,
		UntrustedInput: t.UntrustedInput, SensitiveData: t.SensitiveData, StateChange: t.StateChange,
	}
	var (
		operations []string
		held       replay.RuleOfTwo
	)
	listed := map[replay.Optional]bool{"": true}
	for _, step := range t.Steps {
		s.Steps = append(s.Steps, api.SessionStep{Step: step, Summary: summaryOf(step.Record, true), Gained: gained(held, step.Held)})
		if held = step.Held; !listed[step.OperationID] {
			listed[step.OperationID], operations = true, append(operations, string(step.OperationID))
		}
	}
	if s.Erasures, err = erased.Of(ctx, view, erasedPositions(t)); err != nil {
		return nil, err
	}
	if err := replayer.Prefetch(ctx, operations...); err != nil {
		return nil, err
	}
	judged := map[string]bool{}
	for _, operation := range operations {
		if operation, err = replayer.OperationOf(ctx, operation); err != nil {
			return nil, err
		} else if judged[operation] {
			continue
		}
		judged[operation] = true
		outcome, err := outcomeOf(ctx, replayer, operation)
		if err != nil {
			return nil, err
		}
		s.Operations = append(s.Operations, outcome)
	}
	return s, nil
}

func erasedPositions(t *replay.Timeline) (positions []uint64) {
	for _, tombstone := range t.Erased {
		positions = append(positions, tombstone.Position)
	}
	for _, step := range t.Steps {
		if step.Record.Erased != schema.Intact {
			positions = append(positions, step.Position)
		}
	}
	return positions
}

func gained(before, now replay.RuleOfTwo) []string {
	var names []string
	if now.UntrustedInput && !before.UntrustedInput {
		names = append(names, "untrusted_input")
	}
	if now.SensitiveData && !before.SensitiveData {
		names = append(names, "sensitive_data")
	}
	if now.StateChange && !before.StateChange {
		names = append(names, "state_change")
	}
	return names
}

func outcomeOf(ctx context.Context, replayer *replay.Replayer, operation string) (api.Outcome, error) {
	replayed, err := replayer.Verdict(ctx, operation)
	if err != nil {
		return api.Outcome{}, err
	}
	row, err := verdict.Row(replayed)
	if err != nil {
		return api.Outcome{}, err
	}
	return verdict.Outcome(row), nil
}
