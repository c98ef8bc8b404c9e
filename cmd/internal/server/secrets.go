package server

import (
	"context"

	"github.com/backtrail/backtrail/query/api"
)

func (s *Server) addSecrets() {
	handle(s, route{
		Pattern: "GET /v1/secrets/key", ID: "secrets-key", Scope: api.ScopePublish,
		Summary: "Get the key that the tenant's secrets are fingerprinted with",
	}, func(_ context.Context, c *call, _ *struct{}) (*api.SecretsKey, error) {
		return &api.SecretsKey{Key: c.secretsKey()}, nil
	})
}

// secretsKey returns the key of the fingerprints in the caller's tenant.
func (c *call) secretsKey() []byte {
	return c.server.Store.Secret().SecretsKey(c.Tenant)
}
