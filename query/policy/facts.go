package policy

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/query/internal/source"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// addFacts puts what replay knows into each request. A session's decisions
// share a replayer, and all sessions share their round trips.
func (t *trial) addFacts(ctx context.Context, records []*schema.Record, answers []answer) error {
	sessions := map[string][]*answer{}
	for i := range answers {
		if a := &answers[i]; a.failure == nil {
			session := cmp.Or(a.event.SessionID, a.event.OperationID)
			sessions[session] = append(sessions[session], a)
		}
	}
	var jobs []source.Job
	for _, session := range sessions {
		jobs = append(jobs, func(from replay.Skimmer) error { return addSessionFacts(ctx, replay.New(from, t.options), session) })
	}
	return source.New(t.view, records...).Together(ctx, jobs)
}

func addSessionFacts(ctx context.Context, replayer *replay.Replayer, answers []*answer) error {
	operations := make([]string, len(answers))
	for i, a := range answers {
		operations[i] = a.event.OperationID
	}
	if err := replayer.Prefetch(ctx, operations...); err != nil {
		return err
	}
	for _, a := range answers {
		facts, err := replayer.Facts(ctx, a.Record)
		if err != nil {
			return err
		}
		if a.request.Facts, err = json.Marshal(facts); err != nil {
			return err
		}
		a.incomplete = !facts.Complete
	}
	return nil
}
