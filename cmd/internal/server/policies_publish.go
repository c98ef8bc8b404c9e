package server

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/policy"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// policyEvent is a valid event on its way to the ledger. Nothing in a ledger can
// be taken back, so the routes look for mistakes in view before they send it.
type policyEvent struct {
	channel schema.Channel
	bytes   []byte
	parsed  schema.Event
	view    *store.View
}

func (s *Server) publishPolicy(ctx context.Context, c *call, in *api.Sender) (*api.PolicyPublication, error) {
	e, err := c.readPolicyEvent(ctx, *in, &schema.PolicyPublished{Envelope: schema.Envelope{Type: schema.TypePolicyPublished}})
	if err != nil {
		return nil, err
	}
	text := e.parsed.(*schema.PolicyPublished)
	if _, err := policy.Compile(ctx, text); err != nil {
		return nil, policyRefusal(err)
	}
	outcome := &api.PolicyPublication{PolicyID: text.PolicyID, Version: text.PolicyVersion, Language: text.Language, Digest: replay.Digest(text)}
	earlier, _, err := policy.Published(ctx, e.view, text.PolicyID, text.PolicyVersion)
	switch {
	case errors.Is(err, policy.ErrUnpublished):
	case err != nil:
		return nil, err
	case string(earlier.Digest) != outcome.Digest:
		return nil, refuse(http.StatusConflict, "the version %q of the policy %q was published with another text: give this one a version of its own", text.PolicyVersion, text.PolicyID)
	case string(earlier.ReleaseID) == text.ReleaseID && string(earlier.IncidentID) == text.IncidentID:
		return outcome, nil
	}
	sent, err := s.deliver(ctx, e.channel, [][]byte{e.bytes}, true)
	if err != nil {
		return nil, err
	}
	outcome.Stored = *sent.Stored > 0
	return outcome, nil
}

func (s *Server) activatePolicy(ctx context.Context, c *call, in *api.ActivationRequest) (*api.Published, error) {
	e, err := c.readPolicyEvent(ctx, in.Sender, &schema.PolicyActivated{Envelope: schema.Envelope{Type: schema.TypePolicyActivated}})
	if err != nil {
		return nil, err
	}
	if activation := e.parsed.(*schema.PolicyActivated); !in.Unpublished {
		if _, _, err := policy.Published(ctx, e.view, activation.PolicyID, activation.PolicyVersion); err != nil {
			return nil, policyRefusal(err)
		}
	}
	return s.deliver(ctx, e.channel, [][]byte{e.bytes}, true)
}

// readPolicyEvent reads the body into event, whose type it keeps.
func (c *call) readPolicyEvent(ctx context.Context, sender api.Sender, event schema.Event) (e policyEvent, err error) {
	if e.channel, err = c.channelOr(sender, api.Sender{Producer: "policy"}); err != nil {
		return e, err
	}
	if e.channel.Role != schema.Control {
		return e, refuse(http.StatusForbidden, `a policy has authority only from the role control: make a token with "backtrail token create --scope publish --role control"`)
	}
	kind := event.Common().Type
	if err := c.readEvent(event); err != nil {
		return e, err
	}
	event.Common().Type = kind
	if e.bytes, err = schema.Marshal(event); err == nil {
		e.parsed, err = e.channel.Parse(e.bytes)
	}
	if err != nil {
		return e, invalid(err)
	}
	if err := c.server.awaitWhole(ctx); err != nil {
		return e, err
	}
	e.view, err = c.server.Store.View(ctx, c.Tenant)
	return e, err
}

// readEvent reads a body that may lack an event's required fields.
func (c *call) readEvent(into schema.Event) error {
	content, err := c.readBody()
	if err != nil {
		return err
	}
	if len(content) > schema.MaxEventBytes {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes for one event", schema.MaxEventBytes)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), into); err != nil {
		return unreadable(err)
	}
	return nil
}
