package metrics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// maxPoints is the most intervals in a series.
const maxPoints = 11_000

// Measure works out the metrics that are asked for. Silence is measured up to
// now, unless the range ends earlier. backlog counts what is not yet in the view.
func Measure(ctx context.Context, view *store.View, asked api.MetricsRequest, now time.Time, backlog uint64) ([]*api.Metric, error) {
	selected, err := parseSelection(ctx, view, asked.Selection)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(asked.Names, selected.filtered(), asked.By)
	if err == nil {
		err = selected.readReviews(ctx, view, now, chosen)
	}
	if err != nil {
		return nil, err
	}
	// Read first, so that what is assessed meanwhile is called pending rather than missed.
	assessed, err := view.Assessed(ctx)
	if err != nil {
		return nil, err
	}
	metrics := make([]*api.Metric, len(chosen))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, d := range chosen {
		metrics[i] = &api.Metric{Name: d.Name, Unit: d.unit(), By: d.split(asked.By), Pending: backlog, AsOf: view.Size()}
		if d.OfVerdicts() {
			metrics[i].Pending += view.Size() - assessed
		}
		m := &measurement{definition: d, selection: selected, step: time.Duration(asked.Interval) * time.Second, top: asked.Top, now: now}
		group.Go(func() error { return m.fill(ctx, view, metrics[i]) })
	}
	return metrics, group.Wait()
}

// split returns the dimensions that the metric has of those asked for, or else its own.
func (d *definition) split(asked []string) []string {
	var by []string
	for _, dimension := range asked {
		if d.Has(dimension) && !slices.Contains(by, dimension) {
			by = append(by, dimension)
		}
	}
	if len(by) == 0 {
		return slices.Clone(d.By)
	}
	return by
}

// measurement is the work on one metric.
type measurement struct {
	*definition
	selection
	step time.Duration
	top  int
	now  time.Time
	// starts holds the start of each interval.
	starts []time.Time
}

func (m *measurement) fill(ctx context.Context, view *store.View, metric *api.Metric) error {
	by := metric.By
	if m.Kind == store.MetricSilence {
		by = slices.Concat(by, m.By) // each producer is followed, whatever the split
	}
	version := slices.Index(by, "policy_version")
	addPolicy := version >= 0 && !slices.Contains(by, "policy_id")
	if addPolicy {
		by = append(slices.Clone(by), "policy_id")
	}
	cells, err := m.cells(ctx, view, by)
	if err != nil {
		return fmt.Errorf("measure %s: %w", m.Name, err)
	}
	if addPolicy && sharesVersion(cells, version, len(by)-1) {
		metric.By = by
	}
	if err := m.layOut(cells); err != nil {
		return err
	}
	metric.Figure, metric.Series = m.total(cells), m.series(cells)
	if len(metric.By) > 0 {
		return m.addGroups(metric, cells)
	}
	return nil
}

// sharesVersion reports whether two policies have a version of one name, given the indexes of those labels.
func sharesVersion(cells []*cell, version, policy int) bool {
	policies := map[string]string{}
	for _, c := range cells {
		name := c.Labels[version]
		if other, seen := policies[name]; seen && name != "" && other != c.Labels[policy] {
			return true
		}
		policies[name] = c.Labels[policy]
	}
	return false
}

// layOut finds the intervals. Where the range is open, they reach as far as the cells.
func (m *measurement) layOut(cells []*cell) error {
	if m.step == 0 || len(cells) == 0 && m.Since.IsZero() {
		return nil
	}
	first, last := m.Since.Truncate(m.step), m.Until.Add(-1)
	slices.SortFunc(cells, func(a, b *cell) int { return cmp.Compare(a.Start, b.Start) })
	if m.Since.IsZero() {
		first = time.UnixMilli(cells[0].Start)
	}
	if m.Until.IsZero() {
		if last = m.now; len(cells) > 0 {
			if newest := time.UnixMilli(cells[len(cells)-1].Start); m.Since.IsZero() || newest.After(last) {
				last = newest
			}
		}
	}
	for start := first.UTC(); !start.After(last); start = start.Add(m.step) {
		if m.starts = append(m.starts, start); len(m.starts) > maxPoints {
			return refusef("from %s to %s there are over %d intervals of %s: take a shorter range or a longer interval",
				first.UTC().Format(time.RFC3339), last.UTC().Format(time.RFC3339), maxPoints, m.step)
		}
	}
	return nil
}

func (m *measurement) total(cells []*cell) api.Figure {
	if m.Kind == store.MetricSilence {
		return m.silenceAt(m.end(), lastHeard{}.add(cells...))
	}
	return m.figure(sum(cells))
}

// series takes cells that are in order of time.
func (m *measurement) series(cells []*cell) []api.Point {
	if m.step == 0 {
		return nil
	}
	points, heard := make([]api.Point, len(m.starts)), lastHeard{}
	for i, start := range m.starts {
		n := 0
		for n < len(cells) && cells[n].Start <= start.UnixMilli() {
			n++
		}
		if points[i].Time = start; m.Kind == store.MetricSilence {
			points[i].Figure = m.silenceAt(start.Add(m.step), heard.add(cells[:n]...))
		} else {
			points[i].Figure = m.total(cells[:n])
		}
		cells = cells[n:]
	}
	return points
}
