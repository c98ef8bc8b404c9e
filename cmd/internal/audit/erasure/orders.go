package erasure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// orders are a tenant's erasures and holds, oldest first.
type orders struct {
	erasures []*erasure
	holds    []*hold
}

type erasure struct {
	id       string
	parts    []part
	complete bool
}

type part struct {
	*order.Erasure
	position uint64
	received time.Time
}

type hold struct {
	*order.Hold
	position uint64
	placed   time.Time
	released *time.Time
}

func keyOf(kind schema.Type) schema.Key { return schema.Key{Kind: schema.ByType, Value: string(kind)} }

// readOrders proves each order first, so that a row which someone put into
// ClickHouse can neither erase anything nor release a hold.
func (e *Eraser) readOrders(ctx context.Context, view *store.View) (*orders, error) {
	var keys, found []uint64
	for _, kind := range []schema.Type{order.TypeErasure, order.TypeErasureCompleted, order.TypeHold, order.TypeHoldReleased} {
		keys = append(keys, view.HashKey(keyOf(kind)))
	}
	byKey, err := view.Positions(ctx, keys)
	if err != nil {
		return nil, err
	}
	for _, positions := range byKey {
		found = append(found, positions...)
	}
	slices.Sort(found)
	rows, err := e.options.Store.Proved(ctx, view.Tenant(), found)
	if err != nil {
		return nil, fmt.Errorf(`the ledger's erasures and holds cannot be proved (%w): run "backtrail verify"`, err)
	}
	known := new(orders)
	for _, position := range slices.Compact(found) {
		if err := known.add(rows[position].Record()); err != nil && !errors.Is(err, order.ErrOther) {
			return nil, err
		}
	}
	return known, nil
}

func (o *orders) add(record *schema.Record) error {
	if record.Event == nil {
		return order.ErrOther
	}
	switch record.Event.Common().Type {
	case order.TypeErasure:
		read, err := order.ReadErasure(record)
		if err != nil {
			return err
		}
		if o.erasure(read.ID) == nil {
			o.erasures = append(o.erasures, &erasure{id: read.ID})
		}
		whole := o.erasure(read.ID)
		whole.parts = append(whole.parts, part{read, record.Position, record.Received})
	case order.TypeErasureCompleted:
		read, err := order.ReadCompletion(record)
		if done := o.erasure(read.ErasureID); done != nil {
			done.complete = true
		}
		return err
	case order.TypeHold:
		read, err := order.ReadHold(record)
		if err != nil {
			return err
		}
		o.holds = append(o.holds, &hold{Hold: read, position: record.Position, placed: record.Received.UTC()})
	case order.TypeHoldReleased:
		read, err := order.ReadRelease(record)
		if err != nil {
			return err
		}
		if ended := o.hold(read.HoldID); ended != nil && ended.released == nil {
			ended.released = new(record.Received.UTC())
		}
	}
	return nil
}

func (o *orders) erasure(id string) *erasure {
	return find(o.erasures, func(e *erasure) bool { return e.id == id })
}

func (o *orders) hold(id string) *hold {
	return find(o.holds, func(h *hold) bool { return h.ID == id })
}

func find[T any](items []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return items[i]
	}
	return nil
}
