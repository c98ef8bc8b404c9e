package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/replay"
)

// writeVerdicts gives the format the verdict on each operation of the selection.
// After a checkpoint, those are the operations that were judged or reviewed since.
func (r *run) writeVerdicts(ctx context.Context) error {
	if !NeedsVerdicts(r.Request.Format) {
		return nil
	}
	pass, err := r.View.Rejudging(ctx, replay.RulesVersion)
	if err != nil {
		return err
	}
	// One batch is written while the next is read.
	writing, ctx := errgroup.WithContext(ctx)
	writing.SetLimit(1)
	var verdicts []verdict.Exported
	var overtaken []int
	flush := func() {
		read, stale := verdicts, overtaken
		verdicts, overtaken = make([]verdict.Exported, 0, len(read)), nil
		writing.Go(func() error {
			settled, err := r.settle(ctx, read, stale)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			return r.format.judge(ctx, settled)
		})
	}
	for stored, err := range r.View.VerdictsToExport(ctx, r.verdictCondition()) {
		var v verdict.Exported
		if err == nil {
			v, err = exportedFrom(stored)
		}
		if err != nil {
			return cmp.Or(writing.Wait(), err)
		}
		if stored.AsOf > r.View.Size() || stored.Rules != replay.RulesVersion || pass.Awaits(stored) {
			overtaken = append(overtaken, len(verdicts))
		}
		if verdicts = append(verdicts, v); len(verdicts) == batchRows {
			flush()
		}
	}
	flush()
	return writing.Wait()
}

func exportedFrom(v *store.Verdict) (verdict.Exported, error) {
	line := verdict.Exported{
		OperationID: v.OperationID, Position: v.Position, Time: v.Time, SessionID: v.SessionID, Principal: v.Principal,
		Operation: v.Operation, Resource: v.Resource, Decision: v.Decision, PolicyVersion: v.PolicyVersion,
		Executed: v.Executed, Blocked: v.Blocked, OutcomeUnknown: v.OutcomeUnknown, Trust: v.Trust, Gaps: v.Gaps, Score: v.Score,
	}
	if v.Findings != "[]" {
		if err := json.Unmarshal([]byte(v.Findings), &line.Findings); err != nil {
			return line, fmt.Errorf("read the verdict at position %d: %w", v.Position, err)
		}
	}
	return line, nil
}

func (r *run) verdictCondition() store.Condition {
	switch {
	case r.listed:
		return store.OnOperations(r.operations)
	case r.After != nil:
		reviewed, accepted := r.reviews.ChangedSince(r.After.Size, r.previousTime)
		return store.AnyOf(store.JudgedSince(r.After.Size), store.OnOperations(reviewed), store.WithFindings(accepted))
	}
	return r.condition()
}

// settle judges again, as of the checkpoint, the verdicts that the assessor has
// since taken further, or that are outdated. The next export has them as they are then.
func (r *run) settle(ctx context.Context, verdicts []verdict.Exported, overtaken []int) ([]verdict.Exported, error) {
	ids := make([]string, len(overtaken))
	for i, at := range overtaken {
		ids[i] = verdicts[at].OperationID
	}
	replayed, err := r.judgeAll(ctx, r.View, ids)
	if err != nil {
		return nil, err
	}
	settled := verdicts[:0]
	for _, line := range verdicts {
		if v, again := replayed[line.OperationID]; again && v == nil {
			continue
		} else if again {
			line = verdict.Exported{
				OperationID: v.OperationID, Position: line.Position, Time: v.Time, SessionID: v.SessionID, Principal: v.Principal,
				Operation: v.Operation, Resource: v.Resource, Decision: string(v.Decision), PolicyVersion: v.PolicyVersion,
				Executed: v.Executed, Blocked: v.Blocked, Trust: string(v.Trust), Findings: v.Findings, Gaps: uint32(len(v.Gaps)),
				OutcomeUnknown: v.OutcomeUnknown, Score: uint8(v.Score),
			}
		}
		r.withhold(line.Findings)
		line.Time = line.Time.UTC()
		r.addReviews(&line)
		settled = append(settled, line)
	}
	return settled, nil
}

// judgeAll replays operations. The verdict on one that the view lacks is nil.
func (r *run) judgeAll(ctx context.Context, view *store.View, ids []string) (map[string]*replay.Verdict, error) {
	return verdictsOf(ctx, r.Replayers.For(view), ids)
}

func verdictsOf(ctx context.Context, replayer *replay.Replayer, ids []string) (map[string]*replay.Verdict, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if err := replayer.Prefetch(ctx, ids...); err != nil {
		return nil, err
	}
	verdicts := make(map[string]*replay.Verdict, len(ids))
	for _, id := range ids {
		verdict, err := replayer.Verdict(ctx, id)
		if err != nil && !errors.Is(err, replay.ErrUnknownOperation) {
			return nil, err
		}
		verdicts[id] = verdict
	}
	return verdicts, nil
}

func (r *run) withhold(findings []replay.Finding) {
	for i := 0; i < len(findings) && !r.Payloads; i++ {
		findings[i].Message = query.MessageWithoutPayloads(findings[i].Code, findings[i].Message)
	}
}
