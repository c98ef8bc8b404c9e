package server

import (
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

func (s *Server) addVerify() {
	// They are needed most when the ingester cannot vouch for the store.
	handle(s, route{Pattern: "POST /v1/verify", ID: "verify", Summary: "Check the ledger, and all that is derived from it", Scope: api.ScopeRead, Anytime: true, Lengthy: true},
		func(ctx context.Context, c *call, in *body[*api.VerifyRequest]) (*api.Verification, error) {
			if _, err := c.noteOutdated(ctx, c.View); err != nil {
				return nil, err
			}
			if in.Body == nil {
				return s.Verifier.Verify(ctx, c.Tenant)
			}
			return s.Verifier.Verify(ctx, c.Tenant, in.Body.Against...)
		})
	handle(s, route{Pattern: "POST /v1/repair", ID: "repair", Summary: "Work out again what is derived from the ledger", Scope: api.ScopeAdmin, Anytime: true, Lengthy: true},
		func(ctx context.Context, c *call, _ *api.None) (*api.Repair, error) {
			return s.Verifier.Repair(ctx, c.Tenant)
		})
}

// addEvidence says of each explanation whether its records are proved.
func (s *Server) addEvidence(ctx context.Context, view *store.View, answers []api.Explained) error {
	lists := make([][]uint64, len(answers))
	for i, answer := range answers {
		if answer.Explanation != nil {
			lists[i] = answer.Explanation.Positions
		}
	}
	evidence, err := s.Verifier.Evidence(ctx, view, lists)
	for i, answer := range answers {
		if answer.Explanation != nil {
			answer.Explanation.Evidence = evidence[i]
		}
	}
	return err
}

// noteEvidence adds to a status what is known of the ledger's soundness.
func (s *Server) noteEvidence(status *api.Status, runs []store.Runs) {
	if signed, err := s.Notary.Latest(status.Tenant); err != nil {
		status.Problems = append(status.Problems, err.Error())
	} else if signed != nil {
		status.Signed = signed.Size
	}
	if refusal := s.Notary.Refusal(status.Tenant); refusal != nil {
		status.Problems = append(status.Problems, refusal.Error())
	}
	for _, task := range runs {
		switch {
		case task.Task != store.TaskVerify:
		case task.Failing():
			status.Verified = &api.Verified{Time: task.LastFailure}
		default:
			status.Verified = &api.Verified{OK: true, Time: task.LastSuccess}
		}
	}
}
