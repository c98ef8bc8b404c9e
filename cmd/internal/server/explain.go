package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/sourcegraph/conc/pool"

	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
)

// explainAtOnce is how many operations share a replayer, and an access record.
const explainAtOnce = 200

func (s *Server) addExplain() {
	handle(s, route{Pattern: "GET /v1/explain", ID: "explain", Summary: "Replay an operation", Scope: api.ScopeRead}, s.explainOne)
	stream(s, route{Pattern: "POST /v1/explain", ID: "explain-many", Summary: "Replay many operations", Scope: api.ScopeRead}, s.explainMany)
}

func (s *Server) explainOne(ctx context.Context, c *call, in *api.ExplainRequest) (*api.Explanation, error) {
	answers, err := s.explain(ctx, c, []string{in.Operation})
	if err != nil {
		return nil, err
	}
	if answers[0].Explanation == nil {
		return nil, refuse(http.StatusNotFound, "no event of the tenant %s names the operation %q", c.Tenant, in.Operation)
	}
	return answers[0].Explanation, nil
}

type explainManyInput struct {
	api.Pin
	Body api.Operations
}

func (s *Server) explainMany(ctx context.Context, c *call, in *explainManyInput, send func(*api.Explained) error) error {
	for some := range slices.Chunk(in.Body.IDs, explainAtOnce) {
		answers, err := s.explain(ctx, c, some)
		if err != nil {
			return err
		}
		for i := range answers {
			if err := send(&answers[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// explain returns an answer for each operation, as the caller may see it.
func (s *Server) explain(ctx context.Context, c *call, operations []string) ([]api.Explained, error) {
	view := c.View.WithCache()
	replayer := s.Replayers.For(view)
	if err := replayer.Prefetch(ctx, operations...); err != nil {
		return nil, err
	}
	answers := make([]api.Explained, len(operations))
	var shown []uint64
	for i, id := range operations {
		answers[i].OperationID = id
		found, err := replayer.Explain(ctx, id)
		if errors.Is(err, replay.ErrUnknownOperation) {
			continue
		} else if err != nil {
			return nil, err
		}
		e := &api.Explanation{Explanation: *found}
		answers[i].Explanation = e
		if e.Erasures, err = query.Erasures(ctx, view, found); err != nil {
			return nil, err
		}
		if !c.Can(api.ScopePayloads) {
			e.PayloadsWithheld = query.ShowsPayloads(found)
			query.WithholdPayloads(&e.Explanation)
		} else if query.ShowsPayloads(found) && len(found.Positions) > 0 {
			shown = append(shown, positionOf(found))
		}
	}
	// The proof shares no state with the call, so it is made meanwhile.
	proving := pool.New().WithErrors()
	proving.Go(func() error { return s.addEvidence(ctx, view, answers) })
	var err error
	if len(shown) > 0 {
		_, err = c.payloads(ctx, shown...)
	}
	if err == nil {
		err = c.reviewExplanations(ctx, answers)
	}
	return answers, cmp.Or(proving.Wait(), err)
}

// positionOf returns a position that identifies an explained operation.
func positionOf(e *replay.Explanation) uint64 {
	for _, node := range e.Lineage.Nodes {
		if node.ID == string(e.ActionID) {
			return node.Position
		}
	}
	if len(e.Decisions) > 0 {
		return e.Decisions[0].Position
	}
	return e.Positions[len(e.Positions)-1]
}
