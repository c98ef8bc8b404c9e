package assess

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// tenantsAtOnce keeps a tenant whose steps take long from holding up the others.
const tenantsAtOnce = 3

// gatherFor is how long events gather unless someone is waiting, because an
// agent session that is still growing is replayed whole each time.
const gatherFor = time.Second

// Wake tells the assessor that someone is waiting for it. It does not block.
func (a *Assessor) Wake() { signal(a.wake) }

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Run assesses until ctx ends.
func (a *Assessor) Run(ctx context.Context) {
	var workers errgroup.Group
	workers.SetLimit(tenantsAtOnce)
	defer workers.Wait() //nolint:errcheck // failures are noted for each tenant
	retried := make(chan struct{})
	go func() {
		defer close(retried)
		a.keepRetrying(ctx)
	}()
	defer func() { <-retried }()
	stepped := make(chan struct{}, 1)
	for ctx.Err() == nil {
		a.forgetIdleKeys()
		behind, err := a.behind(ctx)
		var outdated string
		if err == nil {
			outdated, err = a.toRejudge(ctx)
		}
		if ctx.Err() == nil {
			a.note("", err)
		}
		if outdated != "" && !slices.Contains(behind, outdated) {
			behind = append(behind, outdated)
		}
		for _, tenant := range behind {
			if ctx.Err() == nil && a.claim(tenant) {
				if tenant == outdated {
					a.slicing.Store(true)
				}
				workers.Go(func() error {
					a.advance(ctx, tenant, tenant == outdated)
					signal(stepped)
					return nil
				})
			}
		}
		// Those who wait wake the assessor often, which is of no use during a step.
		gathered, cancel := context.WithTimeout(ctx, gatherFor)
		if len(behind) > 0 {
			await(gathered, stepped)
		}
		await(gathered, a.wake)
		cancel()
	}
}

func await(ctx context.Context, from <-chan struct{}) {
	select {
	case <-from:
	case <-ctx.Done():
	}
}

// behind lists the tenants that need a step.
func (a *Assessor) behind(ctx context.Context) (tenants []string, err error) {
	if _, err := a.recovered(ctx); err != nil {
		return nil, err
	}
	sizes, err := a.store.Sizes(ctx)
	if err != nil {
		return nil, err
	}
	assessed, err := a.store.AllAssessed(ctx)
	for tenant, size := range sizes {
		if err == nil && assessed[tenant] != size {
			tenants = append(tenants, tenant)
		}
	}
	return tenants, err
}

// advance takes one step in a claimed tenant and then, if asked to, one slice of its pass.
func (a *Assessor) advance(ctx context.Context, tenant string, slice bool) {
	more, err := a.step(ctx, tenant)
	if slice {
		if err == nil {
			err = a.rejudge(ctx, tenant)
			if more = more || err == nil; errors.Is(err, errLater) {
				err = nil
			}
		}
		a.slicing.Store(false)
	}
	if a.release(tenant); ctx.Err() == nil {
		a.note(tenant, err)
	}
	if more && err == nil {
		a.Wake()
	}
}

func (a *Assessor) claim(tenant string) bool {
	_, taken := a.busy.LoadOrStore(tenant, true)
	return !taken
}

func (a *Assessor) release(tenant string) { a.busy.Delete(tenant) }
