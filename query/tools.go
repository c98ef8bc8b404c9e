package query

import (
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// Tools visits the operations that actions name, sorted. The names of their
// arguments come from payloads, so they are read only if asked for.
func Tools(ctx context.Context, view *store.View, span api.Range, arguments bool, visit func(*api.Tool) error) error {
	names := "emptyArrayString()"
	if arguments {
		names = "arraySort(groupUniqArrayArray(200)(JSONExtractKeys(raw, 'content')))"
	}
	return view.Query(ctx, func(row store.Scanner) error {
		tool := &api.Tool{PayloadsWithheld: !arguments}
		if err := row.Scan(&tool.Name, &tool.Calls, &tool.Classed, &tool.Arguments); err != nil {
			return err
		}
		return visit(tool)
	}, "SELECT capability, count(), toBool(max(JSONHas(raw, 'effect'))), "+names+
		" FROM events WHERE event = 'provenance' AND capability != '' AND "+Within("time", span)+" GROUP BY capability ORDER BY capability")
}
