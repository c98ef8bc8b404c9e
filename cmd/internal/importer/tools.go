package importer

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

// ToolsIn returns the tools that the actions in some files call. It stores nothing.
func ToolsIn(ctx context.Context, options files.Options, paths []string, refused func(files.Item)) ([]toolset.Seen, error) {
	calls, arguments := map[string]int{}, map[string]map[string]bool{}
	unclassed := map[string]bool{}
	options.Unlisted = func(tool string) { unclassed[tool] = true }
	for item := range eventsOf(files.NewReader(options), paths, newStarts(nil)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if item.Err != nil {
			refused(item.Item)
			continue
		}
		event, _ := schema.Parse(item.Bytes) // the reader has reported what is not valid
		action, ok := event.(*schema.Provenance)
		if !ok || action.Operation == "" {
			continue
		}
		if calls[action.Operation]++; arguments[action.Operation] == nil {
			arguments[action.Operation] = map[string]bool{}
		}
		if !item.Classified {
			unclassed[action.Operation] = true
		}
		var members map[string]jsontext.Value
		_ = json.Unmarshal(action.Content, &members) // other content has no named arguments
		for name := range members {
			arguments[action.Operation][name] = true
		}
	}
	var seen []toolset.Seen
	for name, count := range calls {
		seen = append(seen, toolset.Seen{
			Name: name, Calls: count, Arguments: slices.Collect(maps.Keys(arguments[name])), Classed: !unclassed[name],
		})
	}
	return seen, nil
}

// ToolsStored returns the tools that the ledger's actions call, and whether their arguments were withheld.
func ToolsStored(ctx context.Context, c *client.Client) (seen []toolset.Seen, withheld bool, _ error) {
	for tool, err := range c.Tools(ctx, api.Range{}) {
		if err != nil {
			return nil, false, err
		}
		withheld = withheld || tool.PayloadsWithheld
		seen = append(seen, toolset.Seen{
			Name: tool.Name, Calls: int(tool.Calls), Arguments: tool.Arguments,
			Classed: tool.Classed && toolset.IsBuiltin(tool.Name), // a framework's tool may have such a name too
		})
	}
	return seen, withheld, nil
}
