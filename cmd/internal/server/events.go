package server

import (
	"context"
	"net/http"
	"strconv"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

func (s *Server) addEvents() {
	stream(s, route{Pattern: "GET /v1/events", ID: "events", Summary: "Read the event at a position, or those with an id", Scope: api.ScopeRead}, events)
	stream(s, route{Pattern: "GET /v1/quarantine", ID: "quarantine", Summary: "List what was received but is not a valid event", Scope: api.ScopeRead}, quarantine)
}

func events(ctx context.Context, c *call, in *api.EventRequest, send func(*api.Event) error) error {
	records, err := findEvents(ctx, c.View, in)
	if err != nil {
		return err
	}
	var withPayload []uint64
	for _, record := range records {
		if query.HasPayload(record) {
			withPayload = append(withPayload, record.Position)
		}
	}
	payloads := true
	if len(withPayload) > 0 {
		if payloads, err = c.payloads(ctx, withPayload[:min(len(withPayload), explainAtOnce)]...); err != nil {
			return err
		}
	}
	for _, record := range records {
		if err := send(new(query.EventOf(record, payloads))); err != nil {
			return err
		}
	}
	return nil
}

func findEvents(ctx context.Context, view *store.View, which *api.EventRequest) ([]*schema.Record, error) {
	if (which.Position == "") == (which.ID == "") {
		return nil, refuse(http.StatusBadRequest, "name the event by either position or id")
	}
	if which.ID != "" {
		return eventsWithID(ctx, view, which.ID)
	}
	position, err := strconv.ParseUint(which.Position, 10, 64)
	if err != nil || position >= view.Size() {
		return nil, refuse(http.StatusNotFound, "there is no position %s: the ledger of the tenant %s has %d, counted from 0", which.Position, view.Tenant(), view.Size())
	}
	rows, err := view.At(ctx, []uint64{position})
	if err != nil {
		return nil, err
	}
	return []*schema.Record{rows[position].Record()}, nil
}

func eventsWithID(ctx context.Context, view *store.View, id string) ([]*schema.Record, error) {
	found, err := view.Lookup(ctx, []schema.Key{{Kind: schema.ByID, Value: id}})
	if err != nil {
		return nil, err
	}
	if len(found[0]) == 0 {
		return nil, refuse(http.StatusNotFound, "no valid event of the tenant %s has the id %q", view.Tenant(), id)
	}
	return found[0], nil
}

func quarantine(ctx context.Context, c *call, in *api.QuarantineRequest, send func(*api.Event) error) error {
	for row, err := range query.Quarantined(ctx, c.View, *in) {
		if err != nil {
			return err
		}
		payloads, err := c.payloads(ctx)
		if err != nil {
			return err
		}
		event := query.EventOf(row.Record(), payloads)
		if row.Erased == schema.WhollyErased {
			event.Reason = order.WasQuarantined
		}
		if err := send(&event); err != nil {
			return err
		}
	}
	return nil
}
