package ingest

import (
	"context"
	"time"
)

// Watch is [Ingester.Run] for a process that leaves ingest to another. Until ctx
// ends, it keeps [Ingester.State] in step with what that one has found.
func (in *Ingester) Watch(ctx context.Context) {
	in.watching.Store(true)
	defer in.watching.Store(false)
	for tick := time.Tick(250 * time.Millisecond); ctx.Err() == nil; {
		if state := in.observe(ctx); ctx.Err() == nil {
			in.setState(state)
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (in *Ingester) observe(ctx context.Context) State {
	found, err := in.store.LastInspection(ctx)
	if found.Whole || err != nil {
		return State{Whole: found.Whole, Err: err}
	}
	backlog, err := NewIntake(in.stream, in.store).Backlog(ctx)
	if backlog.Break != nil {
		err = backlog.Break
	}
	return State{Err: err}
}
