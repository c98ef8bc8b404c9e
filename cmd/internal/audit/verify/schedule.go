package verify

import (
	"context"
	"errors"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// Run verifies each tenant whose last result is older than interval, until ctx
// ends. It leaves a server's first minutes to its backlog.
func (v *Verifier) Run(ctx context.Context, interval time.Duration) {
	tick := time.NewTicker(min(interval, 10*time.Minute))
	defer tick.Stop()
	last := map[string]time.Time{}
	for {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		if err := v.verifyDue(ctx, interval, last); err != nil && ctx.Err() == nil {
			v.options.Log.Warn("verification is delayed", "cause", err)
		}
	}
}

// verifyDue asks ClickHouse only once when a tenant was last verified, so that
// someone who can write there cannot put the next time off for ever.
func (v *Verifier) verifyDue(ctx context.Context, interval time.Duration, last map[string]time.Time) error {
	tenants, err := v.options.Notary.Tenants(ctx)
	if err != nil {
		return err
	}
	if len(last) == 0 {
		stored, err := v.options.Store.AllRuns(ctx)
		if err != nil {
			return err
		}
		for _, runs := range stored {
			if runs.Task == store.TaskVerify && !runs.Failing() && runs.LastSuccess.Before(time.Now()) {
				last[runs.Tenant] = runs.LastSuccess
			}
		}
	}
	var failures []error
	for _, tenant := range tenants {
		if started := time.Now(); v.options.Intake.Takes(tenant) && started.Sub(last[tenant]) >= interval {
			if _, err := v.Verify(ctx, tenant); err != nil {
				failures = append(failures, err)
			} else {
				last[tenant] = started
			}
		}
	}
	return errors.Join(failures...)
}

// keep stores an outcome for status and alerts. The caller gets it even if that fails.
func (v *Verifier) keep(ctx context.Context, result *api.Verification) {
	if !result.OK {
		v.options.Log.Error("the ledger failed verification", "tenant", result.Tenant, "problem", result.Problems[0].Kind)
	} else if result.Size == 0 {
		return // a mistyped tenant leaves nothing behind
	}
	if err := v.options.Store.RecordRun(ctx, result.Tenant, store.TaskVerify, !result.OK); err != nil {
		v.options.Log.Warn("the outcome of a verification was not saved", "cause", err)
	}
}
