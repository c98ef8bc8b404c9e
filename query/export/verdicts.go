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
	condition, args := r.verdictCondition()
	err = r.View.Query(ctx, func(row store.Scanner) error {
		var v verdict.Exported
		var asOf uint64
		var rules uint32
		var findings string
		err := row.Scan(&v.OperationID, &v.Position, &v.Time, &v.SessionID, &v.Principal, &v.Operation, &v.Resource,
			&v.Decision, &v.PolicyVersion, &v.Executed, &v.Blocked, &v.OutcomeUnknown, &v.Trust, &v.Gaps, &v.Score, &findings, &asOf, &rules)
		if err == nil && findings != "[]" {
			err = json.Unmarshal([]byte(findings), &v.Findings)
		}
		if err != nil {
			return fmt.Errorf("read the verdict at position %d: %w", v.Position, err)
		}
		if asOf > r.View.Size() || rules != replay.RulesVersion || pass.Awaits(&store.Verdict{Position: v.Position, AsOf: asOf, Rules: rules}) {
			overtaken = append(overtaken, len(verdicts))
		}
		if verdicts = append(verdicts, v); len(verdicts) == batchRows {
			flush()
		}
		return nil
	}, `SELECT operation_id, position, time, session_id, principal, operation, resource, decision, policy_version, executed, blocked, outcome_unknown, trust, gaps,
		score, findings, as_of, rules
		FROM verdicts WHERE `+condition+" ORDER BY position SETTINGS max_block_size = 2048, max_threads = 1", args...)
	if err == nil {
		flush()
	}
	return cmp.Or(writing.Wait(), err)
}

func (r *run) verdictCondition() (string, []any) {
	switch {
	case r.listed:
		return "operation_id IN operations", []any{store.Strings("operations", r.operations)}
	case r.After != nil:
		// History may have been judged again after the checkpoint, and before the ledger grew.
		reviewed, accepted := r.reviews.ChangedSince(r.After.Size, r.previousTime)
		return "(as_of > ? OR as_of = ? AND rejudged_from > 0 OR operation_id IN reviewed OR arrayExists(code -> code IN accepted, codes))",
			[]any{r.After.Size, r.After.Size, store.Strings("reviewed", reviewed), store.Strings("accepted", accepted)}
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
