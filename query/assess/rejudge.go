package assess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
)

// slicesInAStep makes a slice shorter than a step, because new events may wait for one slice.
const slicesInAStep = 4

// Outdated returns how many of the view's stored verdicts are still to be judged again.
func (a *Assessor) Outdated(ctx context.Context, view *store.View) (uint64, error) {
	return view.Outdated(ctx, replay.RulesVersion)
}

// Rebuild judges a tenant's history again, and waits until that is done. Each
// verdict stays readable until it is replaced, and the work outlasts ctx and a restart.
func (a *Assessor) Rebuild(ctx context.Context, view *store.View) error {
	if err := a.store.DropForgedVerdicts(ctx, view.Tenant()); err != nil {
		return err
	}
	now, err := a.store.View(ctx, view.Tenant())
	if err != nil {
		return err
	}
	if _, err := now.BeginRejudging(ctx, replay.RulesVersion, now.Size()); err != nil {
		return err
	}
	a.filters.Delete(view.Tenant())
	a.live.drop(view.Tenant())
	a.note(view.Tenant(), nil)
	return a.AwaitRejudged(ctx, now)
}

// AwaitRejudged waits until none of the tenant's verdicts is outdated. It gives
// up when the work stands still, and soon if it knows why.
func (a *Assessor) AwaitRejudged(ctx context.Context, view *store.View) error {
	const patience, patienceWithCause = 2 * time.Minute, 3 * time.Second
	a.awaited.Store(new(view.Tenant()))
	var before [2]uint64
	moved := time.Now()
	for {
		advanced := a.nextAdvance(view.Tenant())
		pending, err := a.Pending(ctx, view)
		if err != nil {
			return err
		}
		pass, err := view.Rejudging(ctx, replay.RulesVersion)
		if err != nil || pass.Done() {
			return err
		}
		if now := [2]uint64{pending, pass.Reached}; now != before {
			before, moved = now, time.Now()
		}
		if still := time.Since(moved); still > patienceWithCause {
			if cause := cmp.Or(a.Err(view.Tenant()), a.whole(ctx)); cause != nil {
				return fmt.Errorf("judge the stored verdicts again: %w", cause)
			} else if still > patience {
				return errors.New("no assessor of this version is judging the stored verdicts again")
			}
		}
		if a.pause(ctx, view.Tenant(), advanced); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// toRejudge returns which of the tenants with outdated verdicts gets the next slice, or "". There is
// one slice at a time, so that new events come first.
func (a *Assessor) toRejudge(tenants []string) string {
	if a.slicing.Load() || len(tenants) == 0 {
		return ""
	}
	if awaited := a.awaited.Load(); awaited != nil && slices.Contains(tenants, *awaited) && a.Err(*awaited) == nil {
		return *awaited
	}
	return tenants[rand.IntN(len(tenants))]
}

// open returns a tenant's ledger and how much of it is assessed, if verdicts may be written now.
func (a *Assessor) open(ctx context.Context, tenant string) (mark store.Writer, view *store.View, assessed uint64, err error) {
	pool, err := a.recovered(ctx)
	if err != nil {
		return 0, nil, 0, err
	}
	if err := a.whole(ctx); err != nil {
		return 0, nil, 0, errors.Join(errLater, err)
	}
	if view, err = a.store.View(ctx, tenant); err == nil {
		assessed, err = view.Assessed(ctx)
	}
	return pool.Writer(), view, assessed, err
}

// rejudge replaces the outdated verdicts of the next slice of a tenant's pass.
func (a *Assessor) rejudge(ctx context.Context, tenant string) error {
	mark, view, assessed, err := a.open(ctx, tenant)
	if err != nil {
		return err
	}
	pass, err := view.Rejudging(ctx, replay.RulesVersion)
	if err != nil || pass.Done() || pass.Pass == 0 {
		return err
	}
	slice := &store.Assessment{Tenant: tenant, After: pass.Reached, Reached: pass.Size}
	// A ledger that was restored from a backup may be shorter than the pass.
	end := min(pass.Size, view.Size())
	if assessed < end {
		return errLater // only a verdict on at least as large a ledger replaces a stored one
	}
	if pass.Reached < end {
		if view, err = view.AsOf(assessed); err != nil {
			return err
		}
		if err := a.fillSlice(ctx, view, pass, slice); err != nil {
			return err
		}
	}
	if kept, ok := a.filters.Load(tenant); ok {
		kept.(*earlierKeys).addReadings(slice.Readings)
	}
	return a.store.SaveRejudged(ctx, mark, pass, slice)
}

// fillSlice judges the operations that start in the next positions of a pass.
func (a *Assessor) fillSlice(ctx context.Context, view *store.View, pass store.Rejudging, slice *store.Assessment) error {
	records, err := view.Run(ctx, pass.Reached, min(pass.Reached+max(a.stride/slicesInAStep, 1), pass.Size), stepBytes)
	if err != nil {
		return err
	}
	s := a.newStep(view, records)
	verdicts, readings, err := s.verdictsFrom(ctx, records)
	if err != nil {
		return err
	}
	slice.Reached, slice.Readings = pass.Reached+uint64(len(records)), readings
	for stored, err := range view.Verdicts(ctx, store.InRange(slice.After, slice.Reached)) {
		switch {
		case err != nil:
			return err
		case !pass.Awaits(stored):
			delete(verdicts, stored.Position) // new events have brought it up to date
		case verdicts[stored.Position] == nil:
			slice.Verdicts = append(slice.Verdicts, s.withdrawal(stored.Position))
		default:
			verdicts[stored.Position].RejudgedFrom = cmp.Or(stored.RejudgedFrom, stored.AsOf)
		}
	}
	for position, verdict := range verdicts {
		verdict.RejudgedFrom = cmp.Or(verdict.RejudgedFrom, position+1)
		slice.Verdicts = append(slice.Verdicts, verdict)
	}
	return nil
}
