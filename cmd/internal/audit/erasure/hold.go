package erasure

import (
	"context"
	"fmt"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// AddHold returns once the hold is in force.
func (e *Eraser) AddHold(ctx context.Context, tenant, askedBy string, request api.HoldRequest) (*api.Hold, error) {
	if err := checkReason(request.Reason); err != nil {
		return nil, err
	}
	if scope := request.Scope; !scope.Until.IsZero() && !scope.Since.Before(scope.Until) {
		return nil, RequestError("the hold ends before it starts, so it would keep nothing")
	}
	e.ordering.Lock()
	defer e.ordering.Unlock()
	placed := order.Hold{ID: newID("hold"), AskedBy: askedBy, Reason: request.Reason, Scope: new(order.Scope(request.Scope))}
	return e.changeHold(ctx, tenant, placed.ID, placed.Event)
}

// ReleaseHold ends a hold.
func (e *Eraser) ReleaseHold(ctx context.Context, tenant, askedBy string, request api.ReleaseRequest) (*api.Hold, error) {
	if err := checkReason(request.Reason); err != nil {
		return nil, err
	}
	e.ordering.Lock()
	defer e.ordering.Unlock()
	_, known, err := e.current(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if found := known.hold(request.ID); found == nil || found.released != nil {
		return nil, UnknownError(fmt.Sprintf(`no hold %q is in force: "backtrail hold list" shows those that are`, request.ID))
	}
	return e.changeHold(ctx, tenant, request.ID, order.Release{HoldID: request.ID, AskedBy: askedBy, Reason: request.Reason}.Event)
}

// changeHold records an event, and returns the hold as the ledger then has it.
func (e *Eraser) changeHold(ctx context.Context, tenant, id string, change func() (schema.Event, error)) (*api.Hold, error) {
	event, err := change()
	if err == nil {
		err = e.record(ctx, tenant, event)
	}
	if err != nil {
		return nil, err
	}
	_, known, err := e.current(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if known.hold(id) == nil {
		return nil, fmt.Errorf(`the hold %s was recorded, but cannot be found: run "backtrail verify"`, id)
	}
	return known.hold(id).describe(), nil
}

// Holds returns a view's holds, oldest first: those in force, or all.
func (e *Eraser) Holds(ctx context.Context, view *store.View, all bool) ([]*api.Hold, error) {
	known, err := e.readOrders(ctx, view)
	if err != nil {
		return nil, err
	}
	var holds []*api.Hold
	for _, h := range known.holds {
		if all || h.released == nil {
			holds = append(holds, h.describe())
		}
	}
	return holds, nil
}

func (h *hold) describe() *api.Hold {
	return &api.Hold{ID: h.ID, Time: h.placed, AskedBy: h.AskedBy, Scope: (*api.HoldScope)(h.Scope), Reason: h.Reason, Released: h.released}
}
