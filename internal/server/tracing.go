package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
)

func (s *Server) addTracing() {
	handle(s, route{Pattern: "GET /v1/session", ID: "session", Summary: "Lay out an agent session as a timeline", Scope: api.ScopeRead}, s.session)
	stream(s, route{Pattern: "GET /v1/impact", ID: "impact", Summary: "List what something went on to influence", Scope: api.ScopeRead, Assessed: true}, s.impact)
	handle(s, route{Pattern: "GET /v1/boundaries", ID: "boundaries", Summary: "Map the components, and where trust changes between them", Scope: api.ScopeRead, Assessed: true},
		func(ctx context.Context, c *call, in *api.BoundariesRequest) (*api.Boundaries, error) {
			return s.Replayers.Boundaries(ctx, c.View, *in)
		})
}

func (s *Server) session(ctx context.Context, c *call, in *api.SessionRequest) (*api.Session, error) {
	session, err := s.Replayers.Session(ctx, c.View, in.Session)
	if errors.Is(err, replay.ErrUnknownSession) {
		return nil, refuse(http.StatusNotFound, "no event of the tenant %s names the session %q", c.Tenant, in.Session)
	} else if err != nil {
		return nil, err
	}
	if shown := query.SessionPayloads(session); !c.Can(api.ScopePayloads) {
		session.PayloadsWithheld = len(shown) > 0
		query.WithholdSession(session)
	} else if len(shown) > 0 {
		_, err = c.payloads(ctx, shown[:min(len(shown), explainAtOnce)]...)
	}
	return session, err
}

func (s *Server) impact(ctx context.Context, c *call, in *api.ImpactRequest, send func(*api.ImpactLine) error) error {
	err := s.Replayers.Impact(ctx, c.View, *in, send)
	if errors.Is(err, query.ErrUnknownStart) {
		return refuse(http.StatusNotFound, "in the tenant %s, %v: check the spelling, or search for it", c.Tenant, err)
	}
	return err
}
