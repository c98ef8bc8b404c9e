package query

import (
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// Tools visits the operations that actions name, sorted. The names of their
// arguments come from payloads, so they are read only if asked for.
func Tools(ctx context.Context, view *store.View, span api.Range, arguments bool, visit func(*api.Tool) error) error {
	for t, err := range view.Tools(ctx, store.Period(span), arguments) {
		if err == nil {
			err = visit(&api.Tool{Name: t.Name, Calls: t.Calls, Classed: t.Classed, Arguments: t.Arguments, PayloadsWithheld: !arguments})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
