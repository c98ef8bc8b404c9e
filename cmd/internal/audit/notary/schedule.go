package notary

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/backtrail/backtrail/ingest"
)

// Run calls [Notary.SignChanged] now and at every interval, until ctx ends.
func (n *Notary) Run(ctx context.Context, interval time.Duration) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for {
		if err := n.SignChanged(ctx); err != nil && ctx.Err() == nil {
			n.options.Log.Warn("checkpoints are delayed", "cause", err)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
}

// SignChanged signs for each tenant whose ledger is not the size of its last
// checkpoint. A refusal is not an error here: it is logged, and kept for [Notary.Refusal].
func (n *Notary) SignChanged(ctx context.Context) error {
	failures := []error{n.recordRotations(ctx)}
	sizes, err := n.sizes(ctx)
	if err != nil {
		return err
	}
	for tenant, size := range sizes {
		if !n.options.Intake.Takes(tenant) {
			continue // its own shard signs for it
		}
		kept, err := n.folder.sizes(tenant)
		if err == nil && (len(kept) == 0 || slices.Max(kept) != size || n.Refusal(tenant) != nil) {
			_, err = n.Sign(ctx, tenant)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.As(err, new(*RefusedError)) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// Tenants lists the tenants that have a ledger, or had one when a checkpoint was kept.
func (n *Notary) Tenants(ctx context.Context) ([]string, error) {
	sizes, err := n.sizes(ctx)
	return slices.Sorted(maps.Keys(sizes)), err
}

func (n *Notary) sizes(ctx context.Context) (map[string]uint64, error) {
	signed, err := n.folder.tenants()
	if err != nil {
		return nil, err
	}
	sizes, err := n.options.Store.Sizes(ctx)
	if err != nil {
		return nil, err
	}
	for _, tenant := range signed {
		if _, stored := sizes[tenant]; !stored {
			sizes[tenant] = 0
		}
	}
	return sizes, nil
}

// Settle waits until the store has all that the stream has now, or until ingest
// stops gaining on it. What is missing after that is not on its way. It returns
// the break in the stream, if there is one.
func (n *Notary) Settle(ctx context.Context) (*ingest.BreakError, error) {
	const patience = 10 * time.Second
	var reached uint64
	for first := true; ; first = false {
		broken, err := n.drain(ctx, patience)
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return broken, err
		}
		backlog, err := n.options.Intake.Backlog(ctx)
		if err != nil {
			return nil, err
		}
		if !first && backlog.Stored == reached {
			return nil, nil
		}
		reached = backlog.Stored
	}
}

func (n *Notary) drain(ctx context.Context, patience time.Duration) (*ingest.BreakError, error) {
	if err := n.awaitRewrite(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := n.options.Intake.Drain(ctx)
	if broken, is := errors.AsType[*ingest.BreakError](err); is {
		return broken, nil
	}
	return nil, err
}

// awaitRewrite waits while the ingester checks the store, or fills holes in it.
// One that keeps failing is not waited for.
func (n *Notary) awaitRewrite(ctx context.Context) error {
	const patience = 5 * time.Second
	for healthy := time.Now(); n.options.Ingester != nil && time.Since(healthy) < patience; {
		state := n.options.Ingester.State()
		if state.Whole || errors.As(state.Err, new(*ingest.BreakError)) {
			return nil
		}
		if state.Err == nil {
			healthy = time.Now()
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
