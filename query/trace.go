package query

import (
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/internal/boundaries"
	"github.com/backtrail/backtrail/query/internal/impact"
)

// ErrUnknownStart is wrapped by the error for an impact of something that nothing recorded names.
var ErrUnknownStart = impact.ErrUnknownStart

// ErrWhichPolicy is wrapped by the error for an impact of a version that several policies have.
var ErrWhichPolicy = impact.ErrWhichPolicy

// Impact sends what something went on to influence. The stored verdicts must cover the view.
// The impact of a secret searches payloads, and shows some.
func (r *Replayers) Impact(ctx context.Context, view *store.View, which api.ImpactRequest, send func(*api.ImpactLine) error) error {
	if which.From != api.FromSecret {
		return impact.Trace(ctx, view, r.For(view), which, impact.Holders{}, send)
	}
	search, err := findSecret(ctx, view, which.Value)
	if err != nil {
		return err
	}
	which.Value = "" // so that no message can quote it
	return impact.Trace(ctx, view, r.For(view), which, search.Holders, func(line *api.ImpactLine) error {
		return send(search.annotate(line))
	})
}

// Boundaries returns the observed graph of components. The stored verdicts must cover the view.
func (r *Replayers) Boundaries(ctx context.Context, view *store.View, which api.BoundariesRequest) (*api.Boundaries, error) {
	return boundaries.Map(ctx, view, r.Options(view), which)
}
