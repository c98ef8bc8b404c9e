package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// group is the cells that share their labels.
type group struct {
	labels []string
	cells  []*cell
	figure api.Figure
}

func (m *measurement) addGroups(metric *api.Metric, cells []*cell) error {
	groups := m.groupsOf(cells, len(metric.By))
	if m.top > 0 && len(groups) > m.top {
		groups, metric.MoreGroups = groups[:m.top], len(groups)-m.top
	}
	if len(groups)*len(m.starts) > maxCells {
		return m.tooMany()
	}
	metric.Groups = make([]api.Group, len(groups))
	for i, g := range groups {
		out := api.Group{Labels: map[string]string{}, Figure: g.figure, Series: m.series(g.cells)}
		for i, dimension := range metric.By {
			out.Labels[dimension] = g.labels[i]
		}
		if slices.ContainsFunc(metric.By, store.OfFinding) {
			// A gap belongs to no one finding.
			out.Gaps = nil
			for i := range out.Series {
				out.Series[i].Gaps = nil
			}
		}
		metric.Groups[i] = out
	}
	return nil
}

// groupsOf gathers cells by their first labels, and returns the groups that have something to say, largest first.
func (m *measurement) groupsOf(cells []*cell, labels int) []*group {
	var groups []*group
	byLabels := map[string]*group{}
	for _, c := range cells {
		key := fmt.Sprintf("%q", c.Labels[:labels])
		if byLabels[key] == nil {
			byLabels[key] = &group{labels: c.Labels[:labels]}
			groups = append(groups, byLabels[key])
		}
		byLabels[key].cells = append(byLabels[key].cells, c)
	}
	for _, g := range groups {
		g.figure = m.total(g.cells)
	}
	groups = slices.DeleteFunc(groups, func(g *group) bool {
		if m.Kind == store.MetricCount {
			return *g.figure.Value == 0 && (m.OfFindings() || orZero(g.figure.Gaps) == 0)
		}
		return g.figure.Value == nil && orZero(g.figure.Gaps)+orZero(g.figure.NeverEnding) == 0
	})
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(m.size(b.figure), m.size(a.figure)),
			cmp.Compare(orZero(b.figure.Denominator), orZero(a.figure.Denominator)), slices.Compare(a.labels, b.labels))
	})
	return groups
}

// size ranks a rate by its numerator, since one of one says less than ninety of a hundred.
func (m *measurement) size(figure api.Figure) float64 {
	if m.unit() == api.UnitRatio {
		return orZero(figure.Numerator)
	}
	return orZero(figure.Value)
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
