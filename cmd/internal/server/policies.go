package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/policy"
	"github.com/backtrail/backtrail/schema"
)

func (s *Server) addPolicies() {
	stream(s, route{Pattern: "GET /v1/policies/history", ID: "policy-history", Summary: "List publications and activations", Scope: api.ScopeRead}, policyHistory)
	stream(s, route{Pattern: "GET /v1/policies/at", ID: "policies-at", Summary: "List what was in force at a time", Scope: api.ScopeRead}, policiesAt)
	handle(s, route{Pattern: "GET /v1/policies/version", ID: "policy-version", Summary: "Get the text of a version", Scope: api.ScopeRead}, policyVersion)
	handle(s, route{Pattern: "GET /v1/policies/diff", ID: "policy-diff", Summary: "Compare two versions", Scope: api.ScopeRead}, policyDiff)
	handle(s, route{
		Pattern: "POST /v1/policies/whatif", ID: "policy-whatif", Summary: "Run a candidate policy over recorded decisions",
		Scope: api.ScopeRead, Lengthy: true, Accepts: []string{"application/json"},
	}, s.whatIf)
	handle(s, route{
		Pattern: "POST /v1/policies/publish", ID: "policy-publish", Summary: "Check a policy_published event, and publish it",
		Scope: api.ScopePublish, Lengthy: true, Accepts: []string{"application/json"},
	}, s.publishPolicy)
	handle(s, route{
		Pattern: "POST /v1/policies/activate", ID: "policy-activate", Summary: "Check a policy_activated event, and publish it",
		Scope: api.ScopePublish, Lengthy: true, Accepts: []string{"application/json"},
	}, s.activatePolicy)
}

func policyHistory(ctx context.Context, c *call, in *api.PolicyHistoryRequest, send func(*api.PolicyChange) error) error {
	changes, err := policy.History(ctx, c.View, *in)
	for i := 0; i < len(changes) && err == nil; i++ {
		err = send(&changes[i])
	}
	return err
}

func policiesAt(ctx context.Context, c *call, in *api.PoliciesAtRequest, send func(*api.PolicyInForce) error) error {
	inForce, err := policy.At(ctx, c.View, in.PolicyID, cmp.Or(in.Time, time.Now()))
	for i := 0; i < len(inForce) && err == nil; i++ {
		err = send(&inForce[i])
	}
	return err
}

func policyVersion(ctx context.Context, c *call, in *api.PolicyVersionRequest) (*api.PolicyVersion, error) {
	version, _, err := policy.Published(ctx, c.View, in.PolicyID, in.Version)
	return version, policyRefusal(err)
}

func policyDiff(ctx context.Context, c *call, in *api.PolicyDiffRequest) (*api.PolicyDiff, error) {
	diff, err := policy.Diff(ctx, c.View, *in)
	return diff, policyRefusal(err)
}

// whatIf needs the payloads scope, because a candidate can ask any question about the inputs.
func (s *Server) whatIf(ctx context.Context, c *call, in *api.WhatIfRequest) (*api.WhatIf, error) {
	if allowed, err := c.payloads(ctx); err != nil {
		return nil, err
	} else if !allowed {
		return nil, refuse(http.StatusForbidden, "a candidate policy reads the decisions' inputs, so this needs a token with the scopes read and payloads")
	}
	candidate := new(schema.PolicyPublished)
	if err := c.readEvent(candidate); err != nil {
		return nil, err
	}
	result, err := policy.WhatIf(ctx, c.View, s.Replayers, candidate, *in)
	return result, policyRefusal(err)
}

// policyRefusal blames the request for the errors that are its fault.
func policyRefusal(err error) error {
	switch {
	case errors.Is(err, policy.ErrUnpublished):
		return refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, policy.ErrUnusable):
		return invalid(err)
	}
	return err
}
