package assess

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/internal/store"
)

// Pending returns how many of the view's positions the verdicts do not yet take into account.
func (a *Assessor) Pending(ctx context.Context, view *store.View) (uint64, error) {
	if _, err := a.recovered(ctx); err != nil {
		return 0, err
	}
	assessed, err := view.Assessed(ctx)
	return view.Size() - assessed, err
}

// Await waits until the verdicts take all of the view into account. It gives up
// if the assessor cannot read the tenant's ledger.
func (a *Assessor) Await(ctx context.Context, view *store.View) error {
	for began := time.Now(); ; {
		advanced := a.nextAdvance(view.Tenant())
		pending, err := a.Pending(ctx, view)
		if err == nil && pending == 0 {
			return nil
		}
		// A failure from before the call may have been mended since.
		if failure := a.Err(view.Tenant()); errors.As(failure, new(*store.MissingRowError)) && time.Since(began) > pollEvery {
			return fmt.Errorf("assess the new events: %w", failure)
		}
		if a.pause(ctx, view.Tenant(), advanced); ctx.Err() != nil {
			return errors.Join(ctx.Err(), err, a.Err(view.Tenant()))
		}
	}
}

// nextAdvance returns a channel that is closed when this assessor next stores a step or a slice of a tenant.
func (a *Assessor) nextAdvance(tenant string) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.advanced[tenant] == nil {
		a.advanced[tenant] = make(chan struct{})
	}
	return a.advanced[tenant]
}

func (a *Assessor) tellAdvance(tenant string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if waiting := a.advanced[tenant]; waiting != nil {
		close(waiting)
		delete(a.advanced, tenant)
	}
}

// pause waits until it is worth asking again how far the verdicts reach. An assessor in another process tells nobody.
func (a *Assessor) pause(ctx context.Context, tenant string, advanced <-chan struct{}) {
	most := pollEvery / 8
	if a.running.Load() {
		most = pollEvery
	}
	if _, underWay := a.busy.Load(tenant); !underWay {
		a.Wake()
	}
	await(ctx, advanced, most)
}
