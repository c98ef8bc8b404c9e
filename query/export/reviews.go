package export

import (
	"maps"
	"slices"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/query/review"
	"github.com/backtrail/backtrail/replay"
)

func operationOf(v *verdict.Exported) review.Operation {
	return review.Operation{
		ID: v.OperationID, SessionID: v.SessionID, Time: v.Time, Name: v.Operation, Resource: v.Resource, Principal: v.Principal,
	}
}

// addReviews gives a verdict the reviews of its operation and of its findings.
func (r *run) addReviews(v *verdict.Exported) {
	o := operationOf(v)
	v.Review = r.bundled(r.reviews.Of(o))
	for code, covering := range r.reviews.OfFindings(o, review.Codes(v.Findings)) {
		if v.FindingReviews == nil {
			v.FindingReviews = map[replay.Code]*verdict.Review{}
		}
		v.FindingReviews[code] = r.bundled(covering)
	}
}

func (r *run) bundled(from *api.Review) *verdict.Review {
	if from == nil {
		return nil
	}
	if !r.Payloads {
		review.WithholdNote(from)
	}
	return &verdict.Review{
		ID: from.ID, Position: from.Position, Time: from.Time, As: from.As,
		Author: from.Author, AuthorName: string(from.AuthorName), Expires: from.Expires, Note: string(from.Note),
	}
}

// reviewPositions returns the positions of the reviews that show beside an explanation.
func (s *selection) reviewPositions(explanation *replay.Explanation) (positions []uint64) {
	e := api.Explanation{Explanation: *explanation}
	s.reviews.Annotate(&e)
	for _, r := range append(slices.Collect(maps.Values(e.FindingReviews)), e.Review) {
		if r != nil {
			positions = append(positions, r.Position)
		}
	}
	return positions
}
