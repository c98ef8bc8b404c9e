package assess

import (
	"context"
	"errors"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
)

// retryEvery is the pause between tries at the verdicts that a limit of the machine cut short.
const retryEvery = 10 * time.Minute

func (a *Assessor) keepRetrying(ctx context.Context) {
	for ctx.Err() == nil {
		if err := a.retryProvisional(ctx); err != nil && ctx.Err() == nil {
			a.options.Log.Warn("provisional verdicts were not judged again", "cause", err)
		}
		pause, cancel := context.WithTimeout(ctx, retryEvery)
		<-pause.Done()
		cancel()
	}
}

// retryProvisional judges each provisional verdict again. One that is cut short again stays as it is.
func (a *Assessor) retryProvisional(ctx context.Context) error {
	a.options.Replay.Policies.ForgetInterrupted()
	provisional, err := a.store.ProvisionalVerdicts(ctx)
	if err != nil {
		return err
	}
	for tenant, positions := range provisional {
		for _, position := range positions {
			if failure := a.retry(ctx, tenant, position); failure != nil {
				if !errors.Is(failure, errLater) {
					err = errors.Join(err, failure)
				}
				break
			}
		}
	}
	return err
}

// retry replaces the provisional verdict at a position. It does not claim the tenant, so that
// a slow policy holds up no new event: a step's verdict is on a larger ledger, and wins.
func (a *Assessor) retry(ctx context.Context, tenant string, position uint64) error {
	mark, view, assessed, err := a.open(ctx, tenant)
	if err != nil || position >= assessed {
		return err
	}
	if view, err = view.AsOf(assessed); err != nil {
		return err
	}
	one := store.Rejudging{Rules: replay.RulesVersion, Reached: position, Size: position + 1}
	slice := &store.Assessment{Tenant: tenant, After: position}
	if err := a.fillSlice(ctx, view, one, slice); err != nil {
		return err
	}
	if len(slice.Verdicts) == 0 || slice.Verdicts[0].Rules == store.Provisional {
		return nil
	}
	return a.store.ReplaceVerdicts(ctx, mark, slice.Verdicts)
}
