package server

import (
	"context"

	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
)

func (s *Server) addTools() {
	stream(s, route{Pattern: "GET /v1/tools", ID: "tools", Summary: "List the tools that recorded actions have called", Scope: api.ScopeRead}, listTools)
	handle(s, route{
		Pattern: "POST /v1/tools", ID: "publish-tools", Summary: "Class the tools of imported calls, earlier ones too",
		Scope: api.ScopePublish, Accepts: []string{"application/yaml"},
	}, s.publishTools)
}

func listTools(ctx context.Context, c *call, in *api.Range, send func(*api.Tool) error) error {
	arguments, err := c.payloads(ctx)
	if err != nil {
		return err
	}
	return query.Tools(ctx, c.View, *in, arguments, send)
}
