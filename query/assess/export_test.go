package assess

import (
	"context"
	"sync"
)

// SetStride shortens the steps of an assessor that is not yet running.
func (a *Assessor) SetStride(events uint64) { a.stride = events }

// SetRecent keeps the short sessions that have an event among a step's last positions in memory.
func (a *Assessor) SetRecent(positions uint64) { a.recent = positions }

// SetLive keeps the sessions of more than some events in memory, up to some bytes.
func (a *Assessor) SetLive(events, bytes int) { a.short, a.live = events, newLiveSessions(bytes) }

// Advance takes one step and one slice, in an assessor that is not running.
func (a *Assessor) Advance(ctx context.Context, tenant string) {
	a.awaited.Store(&tenant)
	jobs, err := a.newPlanner().plan(ctx)
	if err != nil {
		panic(err)
	}
	for _, j := range jobs {
		if j.view.Tenant() == tenant {
			a.advance(ctx, j)
		}
	}
	a.busy.Clear()
	a.slicing.Store(false)
}

// RetryProvisional judges the provisional verdicts again.
func (a *Assessor) RetryProvisional(ctx context.Context) error { return a.retryProvisional(ctx) }

// Round takes one step in every tenant, all at once, in an assessor that is not running.
func (a *Assessor) Round(ctx context.Context) {
	jobs, err := a.newPlanner().plan(ctx)
	if err != nil {
		panic(err)
	}
	var running sync.WaitGroup
	for _, j := range jobs {
		running.Go(func() { a.advance(ctx, j) })
	}
	running.Wait()
}
