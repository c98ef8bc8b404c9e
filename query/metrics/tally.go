package metrics

import (
	"context"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// maxCells is the most combinations of a group and an interval in one metric.
const maxCells = 250_000

// cell is the tally of one group in one interval.
type cell = store.MetricCell

// sum adds up the tallies of cells.
func sum(cells []*cell) *cell {
	t := new(cell)
	for _, c := range cells {
		t.Numerator += c.Numerator
		t.Denominator += c.Denominator
		t.Gaps += c.Gaps
		t.Excluded += c.Excluded
		t.Waits, t.Hours = append(t.Waits, c.Waits...), append(t.Hours, c.Hours...)
	}
	return t
}

// cells counts a metric in one scan.
func (m *measurement) cells(ctx context.Context, view *store.View, by []string) ([]*cell, error) {
	cells, err := view.MetricCells(ctx, m.Metric, m.MetricSelection, by, m.step, maxCells+1)
	if err == nil && len(cells) > maxCells {
		return nil, m.tooMany()
	}
	return cells, err
}

func (m *measurement) tooMany() error {
	return refusef("%s would have over %d figures: take a shorter range, a longer interval or a coarser split", m.Name, maxCells)
}

// figure works out any kind of metric but a silence.
func (d *definition) figure(t *cell) api.Figure {
	figure := api.Figure{Numerator: new(t.Numerator)}
	if d.OfVerdicts() {
		figure.Gaps = new(t.Gaps)
	}
	if d.Kind == store.MetricCount {
		figure.Value = new(t.Numerator)
		return figure
	}
	if figure.Denominator = new(t.Denominator); t.Denominator > 0 {
		figure.Value = new(t.Numerator / float64(t.Denominator))
	}
	switch {
	case d.Kind == store.MetricLifetime:
		figure.NeverEnding = new(t.Excluded)
	case d.Excludes():
		figure.Uncertain = new(t.Excluded)
	case d.Kind == store.MetricFatigue && t.Denominator > 0:
		hours := slices.Compact(slices.Sorted(slices.Values(t.Hours)))
		figure.PerHour, figure.MedianSeconds = new(float64(t.Denominator)/float64(len(hours))), median(t.Waits)
	}
	return figure
}

func median(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return new((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}
