package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/backtrail/backtrail/cmd/internal/audit/erasure"
	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/query/api"
)

func (s *Server) addErasure() {
	listing := func(pattern, id, summary string) route {
		return route{Pattern: pattern, ID: id, Summary: summary, Scope: api.ScopeAdmin}
	}
	// Orders are ledger events of their own, which name the caller.
	change := func(pattern, id, summary string) route {
		return route{Pattern: pattern, ID: id, Summary: summary, Scope: api.ScopeAdmin, RecordsItself: true, Lengthy: true}
	}
	handle(s, change("POST /v1/erasures", "erase", "Erase events for good"), s.erase)
	stream(s, listing("GET /v1/erasures", "list-erasures", "List the erasures"), s.listErasures)
	handle(s, change("POST /v1/erasures/receipt", "erasure-receipt", "Finish an erasure as far as possible, and say how it stands"), s.erasureReceipt)
	handle(s, change("POST /v1/holds", "add-hold", "Keep events from erasure and retention"), s.addHold)
	stream(s, listing("GET /v1/holds", "list-holds", "List the holds"), s.listHolds)
	handle(s, change("POST /v1/holds/release", "release-hold", "End a hold"), s.releaseHold)
}

func (s *Server) erase(ctx context.Context, c *call, in *body[api.EraseRequest]) (*api.Erasure, error) {
	if len(in.Body.Texts) > 0 && !c.Can(api.ScopePayloads) {
		return nil, refuse(http.StatusForbidden, "erasing by text tells what payloads hold, so it needs a token with the scope %s too", api.ScopePayloads)
	}
	receipt, err := s.Eraser.Erase(ctx, c.Tenant, c.Principal(), in.Body)
	if err == nil && receipt.ID == "" {
		err = c.record(ctx, access{})
	}
	return receipt, erasureRefusal(err)
}

func (s *Server) erasureReceipt(ctx context.Context, c *call, in *body[api.ReceiptRequest]) (*api.Erasure, error) {
	receipt, err := s.Eraser.Receipt(ctx, c.Tenant, in.Body.ID)
	if err != nil {
		return nil, erasureRefusal(err)
	}
	// It is recorded last, so as not to put a message into a stream that has just run empty.
	return receipt, errors.Join(c.record(ctx, access{}), c.withholdReason(ctx, receipt))
}

func (s *Server) listErasures(ctx context.Context, c *call, _ *api.None, send func(*api.Erasure) error) error {
	receipts, err := s.Eraser.Erasures(ctx, c.View)
	for i := 0; i < len(receipts) && err == nil; i++ {
		if err = c.withholdReason(ctx, receipts[i]); err == nil {
			err = send(receipts[i])
		}
	}
	return err
}

func (s *Server) addHold(ctx context.Context, c *call, in *body[api.HoldRequest]) (*api.Hold, error) {
	hold, err := s.Eraser.AddHold(ctx, c.Tenant, c.Principal(), in.Body)
	return hold, erasureRefusal(err)
}

func (s *Server) releaseHold(ctx context.Context, c *call, in *body[api.ReleaseRequest]) (*api.Hold, error) {
	hold, err := s.Eraser.ReleaseHold(ctx, c.Tenant, c.Principal(), in.Body)
	if err != nil {
		return nil, erasureRefusal(err)
	}
	return hold, c.withholdScope(ctx, hold)
}

func (s *Server) listHolds(ctx context.Context, c *call, in *api.HoldsRequest, send func(*api.Hold) error) error {
	holds, err := s.Eraser.Holds(ctx, c.View, in.All)
	for i := 0; i < len(holds) && err == nil; i++ {
		if err = c.withholdScope(ctx, holds[i]); err == nil {
			err = send(holds[i])
		}
	}
	return err
}

// withholdReason and withholdScope leave out what is in an order's "content", unless the caller may see it.
func (c *call) withholdReason(ctx context.Context, receipt *api.Erasure) error {
	allowed, err := c.payloads(ctx)
	if !allowed {
		receipt.Reason, receipt.PayloadsWithheld = "", true
	}
	return err
}

func (c *call) withholdScope(ctx context.Context, hold *api.Hold) error {
	allowed, err := c.payloads(ctx)
	if !allowed {
		hold.Reason, hold.Scope, hold.PayloadsWithheld = "", nil, true
	}
	return err
}

func erasureRefusal(err error) error {
	switch {
	case errors.As(err, new(erasure.RequestError)):
		return invalid(err)
	case errors.As(err, new(erasure.UnknownError)):
		return refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, ingest.ErrNotWhole):
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return err
}
