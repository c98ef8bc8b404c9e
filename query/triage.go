package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/review"
	"github.com/backtrail/backtrail/replay"
)

// Queue returns the sessions that a request asks for, in the order of their stored scores, and
// under the reviews in force now. They have no reasons until [Replayers.AddEvidence] replays them.
func Queue(ctx context.Context, view *store.View, now time.Time, which api.TriageRequest) ([]*api.TriagedSession, error) {
	reviews, ranking, err := rankingOf(ctx, view, now, which)
	if err != nil {
		return nil, err
	}
	if which.Limit > 0 {
		ranking.First = max(which.Offset+which.Limit, 0)
	}
	sessions, err := view.SessionsByScore(ctx, ranking)
	if err != nil {
		return nil, fmt.Errorf("rank the sessions: %w", err)
	}
	var lines []*api.TriagedSession
	for _, s := range sessions[min(max(which.Offset, 0), len(sessions)):] {
		top := &s.Top
		lines = append(lines, &api.TriagedSession{
			SessionID: replay.Optional(top.SessionID), Triage: replay.Triage{Score: int(top.Score)},
			OperationID: top.OperationID, Time: top.Time.UTC(),
			Principal: replay.Optional(top.Principal), Operation: replay.Optional(top.Operation),
			Executed: top.Executed, Blocked: top.Blocked, OutcomeUnknown: top.OutcomeUnknown,
			Review: reviews.Beside(top), Operations: s.Operations, ToReview: s.Open, WithGaps: s.WithGaps,
		})
		if len(lines) == which.Limit {
			break
		}
	}
	return lines, nil
}

// QueueLength counts the sessions of a range that [Queue] lists by default.
func QueueLength(ctx context.Context, view *store.View, now time.Time, span api.Range) (int, error) {
	_, ranking, err := rankingOf(ctx, view, now, api.TriageRequest{Range: span})
	if err != nil {
		return 0, err
	}
	open, err := view.OpenSessions(ctx, ranking)
	return len(open), err
}

func rankingOf(ctx context.Context, view *store.View, now time.Time, which api.TriageRequest) (*review.Set, store.Ranking, error) {
	ranking := store.Ranking{Period: store.Period(which.Range), Flag: replay.ReviewScore, All: which.All}
	reviews, err := review.InForce(ctx, view, now)
	if err != nil {
		return nil, ranking, err
	}
	progress, err := reviews.Progress(ctx, view, ranking.Period)
	if err == nil {
		ranking.Settled = progress.Settled
	}
	return reviews, ranking, err
}

// AddEvidence replays the operation of each line that has a score. Quoted text is never
// stored with a verdict, so what has been erased cannot show here. It returns the
// explanations whose payloads the lines show, which is none unless payloads is set.
func (r *Replayers) AddEvidence(ctx context.Context, view *store.View, lines []*api.TriagedSession, payloads bool) (shown []*replay.Explanation, _ error) {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line *api.TriagedSession) bool { return line.Score == 0 })
	operations := make([]string, len(lines))
	for i, line := range lines {
		operations[i] = line.OperationID
	}
	replayer := r.For(view)
	if err := replayer.Prefetch(ctx, operations...); err != nil {
		return nil, err
	}
	for _, line := range lines {
		e, err := replayer.Explain(ctx, line.OperationID)
		if errors.Is(err, replay.ErrUnknownOperation) {
			continue // it was erased after it was judged
		} else if err != nil {
			return nil, err
		}
		if !payloads {
			line.PayloadsWithheld = ShowsPayloads(e)
			WithholdPayloads(e)
		} else if ShowsPayloads(e) {
			shown = append(shown, e)
		}
		line.Triage, line.Call = e.Triage, triagedCall(e)
		line.Executed, line.Blocked, line.OutcomeUnknown = e.Executed, e.Blocked, e.OutcomeUnknown
	}
	return shown, nil
}

func triagedCall(e *replay.Explanation) *api.TriagedCall {
	call := &api.TriagedCall{
		Request: e.Request, RequestID: e.RequestID, Resource: e.Resource,
		Arguments: e.Arguments, Destinations: e.Destinations, Refusal: e.Refusal,
		Failed: len(e.Executions) > 0 && e.Executions[len(e.Executions)-1].Status == "failed",
	}
	for _, source := range e.Sources {
		if e.Source != nil && source.ID == e.Source.ID {
			call.Read = source.Call
		}
	}
	return call
}

// Unscored returns a sentence that says why scores may be too low, or "" if nothing is missing.
func Unscored(c store.Coverage) string {
	var missing []string
	say := func(count uint64, what string) {
		if count > 0 {
			missing = append(missing, what+": "+words.Number(count))
		}
	}
	say(c.WithGaps, "operations with gaps in their records")
	say(c.Quarantined, "quarantined messages")
	say(c.Erased, "events erased whole")
	if len(missing) == 0 {
		return ""
	}
	return "A session may score too low, or be left out, because of " + strings.Join(missing, "; ") + "."
}
