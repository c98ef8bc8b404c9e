package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/backtrail/backtrail/cmd/internal/server/token"
	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/internal/embedded/broker"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

func (s *Server) addAdmin() {
	listing := func(pattern, id, summary string) route {
		return route{Pattern: pattern, ID: id, Summary: summary, Scope: api.ScopeAdmin, Anytime: true}
	}
	change := func(pattern, id, summary string) route {
		r := listing(pattern, id, summary)
		r.RecordsItself = true
		return r
	}
	handle(s, change("POST /v1/tokens", "create-token", "Issue a token"), s.createToken)
	stream(s, listing("GET /v1/tokens", "list-tokens", "List the tokens"), s.listTokens)
	handle(s, change("DELETE /v1/tokens", "revoke-token", "Revoke a token"), s.revokeToken)
	handle(s, change("POST /v1/producers", "create-producer", "Issue NATS credentials for one subject"), s.createProducer)
	stream(s, listing("GET /v1/producers", "list-producers", "List the NATS credentials"), s.listProducers)
	handle(s, change("DELETE /v1/producers", "revoke-producer", "Revoke NATS credentials"), s.revokeProducer)

	epoch := change("POST /v1/epochs", "open-epoch", "Accept that the stream has lost messages")
	epoch.OwnerOnly = true
	handle(s, epoch, s.openEpoch)
}

func (s *Server) createToken(ctx context.Context, c *call, in *body[api.TokenRequest]) (*api.IssuedToken, error) {
	draft, err := token.Draft(c.Tenant, in.Body)
	if err != nil {
		return nil, invalid(err)
	}
	grants := fmt.Sprint(draft.Scopes)
	if draft.Role != "" {
		grants += " on " + schema.Channel{Tenant: draft.Tenant, Role: draft.Role, Producer: draft.Producer}.Subject()
	}
	if err := c.record(ctx, access{Target: "token:" + draft.ID, Grants: grants}); err != nil {
		return nil, err
	}
	return s.tokens.Issue(ctx, draft)
}

func (s *Server) listTokens(ctx context.Context, c *call, _ *api.None, send func(*api.Token) error) error {
	tokens, err := s.tokens.List(ctx, c.Tenant)
	for i := 0; i < len(tokens) && err == nil; i++ {
		err = send(&tokens[i])
	}
	return err
}

func (s *Server) revokeToken(ctx context.Context, c *call, in *api.Revocation) (*api.Token, error) {
	revoked, err := s.tokens.Revoke(ctx, c.Tenant, in.ID)
	if errors.Is(err, token.ErrUnknown) {
		return nil, refuse(http.StatusNotFound, "%v", err)
	} else if err != nil {
		return nil, err
	}
	return &revoked, c.recordRevocation(ctx, "token:"+revoked.ID)
}

// recordRevocation comes after the deed, so that a producer which has filled the stream can still be shut out.
func (c *call) recordRevocation(ctx context.Context, target string) error {
	if err := c.record(ctx, access{Target: target}); err != nil {
		return fmt.Errorf("it is revoked, but %w", err)
	}
	return nil
}

func (s *Server) createProducer(ctx context.Context, c *call, in *body[api.ProducerRequest]) (*api.IssuedProducer, error) {
	channel := schema.Channel{Tenant: c.Tenant, Role: cmp.Or(in.Body.Role, schema.Runtime), Producer: in.Body.Producer}
	if err := channel.Validate(); err != nil {
		return nil, invalid(err)
	}
	credential, password, err := s.Producers.Add(channel)
	if err != nil {
		return nil, err
	}
	// Until it is recorded, nobody has the password.
	if err := c.record(ctx, access{Target: "nats:" + credential.User, Grants: "[publish] on " + channel.Subject()}); err != nil {
		return nil, errors.Join(err, s.Producers.Revoke(c.Tenant, credential.User))
	}
	return &api.IssuedProducer{
		Producer: producerOf(credential), Password: password, Address: s.NATSAddress,
		ServerConfig: broker.ServerConfig(s.Producers.List(c.Tenant)...),
	}, nil
}

func (s *Server) listProducers(_ context.Context, c *call, _ *api.None, send func(*api.Producer) error) error {
	for _, credential := range s.Producers.List(c.Tenant) {
		if err := send(new(producerOf(credential))); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) revokeProducer(ctx context.Context, c *call, in *api.Revocation) (*api.Producer, error) {
	credentials := s.Producers.List(c.Tenant)
	i := slices.IndexFunc(credentials, func(credential broker.Credential) bool { return credential.User == in.ID })
	if i < 0 {
		return nil, refuse(http.StatusNotFound, `there is no NATS user %q: "backtrail producer list" shows them`, in.ID)
	}
	if err := s.Producers.Revoke(c.Tenant, in.ID); err != nil {
		return nil, err
	}
	return new(producerOf(credentials[i])), c.recordRevocation(ctx, "nats:"+in.ID)
}

func producerOf(credential broker.Credential) api.Producer {
	return api.Producer{User: credential.User, Subject: credential.Subject(), Created: credential.Created}
}

// openEpoch needs no access record: the gap is a ledger event that names the caller.
func (s *Server) openEpoch(ctx context.Context, c *call, in *body[api.EpochRequest]) (*api.Epoch, error) {
	defer s.losses.Purge()
	gap, err := s.Intake.OpenEpoch(ctx, c.Principal(), in.Body.Reason)
	if errors.Is(err, ingest.ErrUnbroken) {
		return nil, refuse(http.StatusConflict, "%v", err)
	}
	return &api.Epoch{Stream: gap.Stream, Epoch: gap.Epoch, Cause: gap.Cause, Reason: gap.Reason}, err
}
