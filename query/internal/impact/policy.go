package impact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// ErrWhichPolicy means that a version's name does not say which policy's it is.
var ErrWhichPolicy = errors.New("name one with --policy")

// atPolicyVersion starts at the operations with an enforced decision under one policy's version.
// Without an id, that is the only policy which has the version, or else the default one.
func (s *start) atPolicyVersion(ctx context.Context, policyID, version string) error {
	published := keyOf(schema.ByType, string(schema.TypePolicyPublished))
	if err := s.load(ctx, []schema.Key{published}); err != nil {
		return err
	}
	// decided has each policy that has the version, and its operations.
	decided := map[string][]string{}
	events, _, _ := s.get(published)
	for _, record := range events {
		if policy, ok := record.Event.(*schema.PolicyPublished); ok && policy.PolicyVersion == version && !record.Forged() {
			decided[policy.PolicyID] = nil
		}
	}
	for row, err := range s.view.DecisionsUnder(ctx, version) {
		if err != nil {
			return err
		}
		if d, ok := row.Record().Event.(*schema.SecurityDecision); ok {
			decided[d.PolicyID] = append(decided[d.PolicyID], d.OperationID)
		}
	}
	policies := slices.Sorted(maps.Keys(decided))
	switch {
	case policyID != "":
	case len(policies) <= 1:
		policyID = cmp.Or(policies...)
	case slices.Contains(policies, schema.DefaultPolicy):
		policyID, s.otherPolicies = schema.DefaultPolicy, len(policies)-1
	default:
		const mostNamed = 10
		return fmt.Errorf("%d policies have a version %q, such as %q: %w", len(policies), version, policies[:min(len(policies), mostNamed)], ErrWhichPolicy)
	}
	s.policyID = policyID
	s.operations, s.known = decided[policyID]
	return nil
}
