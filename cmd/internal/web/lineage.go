package web

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/graph"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// What the operation's page shows of a list, and of the arguments in characters.
const (
	mostListed      = 20
	argumentsLength = 3000
)

type operationData struct {
	*api.Explanation
	// Answer is "yes", "no" or "unsettled": whether it should have been allowed.
	Answer string
	Graph  template.HTML
	// Arguments is the start of the action's arguments, indented, and ArgumentsCut is set if there is more.
	Arguments    string
	ArgumentsCut bool
	// Destinations are the first of the action's, and MoreDestinations counts the others.
	Destinations     []string
	MoreDestinations int
	// TopSources are the first of Sources, and MoreSources counts the others.
	TopSources  []replay.Origin
	MoreSources int
}

func operation(ctx context.Context, v *visit) (any, error) {
	e, err := v.Explain(ctx, api.ExplainRequest{Operation: v.query.Get("id"), Pin: v.pin()})
	if err != nil {
		return nil, err
	}
	d := operationData{Explanation: e, Answer: "unsettled", TopSources: topSources(e.Sources)}
	d.Destinations = e.Destinations[:min(len(e.Destinations), mostListed)]
	d.MoreDestinations = len(e.Destinations) - len(d.Destinations)
	if arguments := e.Arguments.Clone(); arguments.Kind() != 'n' && arguments.Indent(jsontext.WithIndent("  ")) == nil {
		d.Arguments = fmt.Sprintf("%.*s", argumentsLength, []byte(arguments))
		d.ArgumentsCut = len(d.Arguments) < len(arguments)
	}
	d.MoreSources = len(e.Sources) - len(d.TopSources)
	if should := e.Judgement.ShouldAllow; should != nil {
		d.Answer = map[bool]string{true: "yes", false: "no"}[*should]
	}
	g := graph.Lineage(&e.Explanation)
	for i, node := range g.Nodes {
		if node.Tone != graph.Missing {
			g.Nodes[i].Link = link("/event", "id", node.ID)
		}
	}
	d.Graph = drawing(g)
	return d, nil
}

// topSources returns the first sources, and the first sensitive ones among the rest.
func topSources(all []replay.Origin) []replay.Origin {
	top := slices.Clone(all[:min(len(all), mostListed)])
	for _, source := range all[len(top):] {
		if schema.DataClass(source.DataClass).Sensitive() && len(top) < 2*mostListed {
			top = append(top, source)
		}
	}
	return top
}

type impactData struct {
	*api.ImpactSummary
	Outcomes []*api.Outcome
	Kept     []*api.StoredNode
	Missing  []*replay.Gap
}

func impact(ctx context.Context, v *visit) (any, error) {
	var d impactData
	span, err := v.span()
	if err != nil || v.query.Get("value") == "" {
		return d, err
	}
	from := cmp.Or(api.ImpactStart(v.query.Get("from")), api.FromNode)
	for line, err := range v.Impact(ctx, api.ImpactRequest{From: from, Value: v.query.Get("value"), PolicyID: v.query.Get("policy"), Range: span}) {
		if err != nil {
			return nil, err
		}
		d.ImpactSummary = cmp.Or(d.ImpactSummary, line.Summary)
		d.Outcomes, d.Kept, d.Missing = addRow(d.Outcomes, line.Operation), addRow(d.Kept, line.Stored), addRow(d.Missing, line.Gap)
	}
	return d, nil
}

func addRow[T any](rows []*T, row *T) []*T {
	if row == nil || len(rows) == mostRows {
		return rows
	}
	return append(rows, row)
}

type boundariesData struct {
	*api.Boundaries
	Graph template.HTML
}

func boundaries(ctx context.Context, v *visit) (any, error) {
	span, err := v.span()
	if err != nil {
		return nil, err
	}
	b, err := v.Boundaries(ctx, api.BoundariesRequest{Capability: strings.TrimSpace(v.query.Get("capability")), Range: span})
	if err != nil {
		return nil, err
	}
	return boundariesData{b, drawing(graph.Boundaries(b))}, nil
}
