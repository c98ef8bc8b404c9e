package metrics

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/review"
	"github.com/backtrail/backtrail/replay"
)

// RequestError says what is wrong with a request.
type RequestError string

func (e RequestError) Error() string { return string(e) }

func refusef(format string, args ...any) error { return RequestError(fmt.Sprintf(format, args...)) }

func find(name string) (*definition, error) {
	var names []string
	for _, d := range definitions {
		if d.name == name {
			return d, nil
		}
		names = append(names, d.name)
	}
	return nil, refusef("there is no metric %q: choose from %s", name, strings.Join(names, ", "))
}

// selection is what a metric is taken over.
type selection struct {
	api.Range
	// filters holds the values that each dimension may have.
	filters map[string][]string
	// reviewed holds the arguments of [store.FindingReview], and queue those of [store.View.QueueSets].
	reviewed, queue []any
}

func parseSelection(ctx context.Context, view *store.View, asked api.Selection) (selection, error) {
	s := selection{Range: asked.Range, filters: map[string][]string{}}
	if !s.Until.IsZero() && s.Until.Before(s.Since) {
		return s, refusef("the range ends before it starts")
	}
	for _, filter := range asked.Where {
		dimension, value, ok := query.CutCondition(filter)
		if !ok {
			return s, refusef("the filter %q has no value: write it as dimension=value", filter)
		}
		values, err := spellings(ctx, view, dimension, value)
		if err != nil {
			return s, err
		}
		s.filters[dimension] = append(s.filters[dimension], values...)
	}
	return s, nil
}

// readReviews finds what has been reviewed, as far as the metrics count that.
func (s *selection) readReviews(ctx context.Context, view *store.View, now time.Time, chosen []*definition) error {
	ofFindings := slices.ContainsFunc(chosen, func(d *definition) bool { return d.source == findings })
	ofSessions := slices.ContainsFunc(chosen, func(d *definition) bool { return d.source.countsSessions() })
	if !ofFindings && !ofSessions {
		return nil
	}
	reviews, err := review.InForce(ctx, view, now)
	if err != nil {
		return err
	}
	if ofFindings {
		covered, err := reviews.Covered(ctx, view)
		if err != nil {
			return err
		}
		s.reviewed = covered.Sets()
	}
	if !ofSessions {
		return nil
	}
	progress, err := reviews.Progress(ctx, view, store.Period(s.Range))
	if err == nil {
		s.queue, err = view.QueueSets(ctx, store.Period(s.Range), replay.ReviewScore, progress)
	}
	return err
}

func (s selection) filtered() []string { return slices.Sorted(maps.Keys(s.filters)) }

// clauses returns the SQL from FROM to the end of WHERE, and its arguments.
func (s selection) clauses(d *definition) (string, []any) {
	span := s.Range
	if d.kind == silence {
		// Or a producer would vanish once it had been silent for the whole range.
		span = api.Range{Until: s.Until}
	}
	conditions := []string{d.source.where, d.among, query.Within(d.source.time, span)}
	var sets []any
	if d.source == findings {
		sets = slices.Clone(s.reviewed)
	} else if d.source.countsSessions() {
		sets = slices.Clone(s.queue)
	}
	for _, dimension := range s.filtered() {
		condition := fmt.Sprintf("%s IN wanted_%s", d.source.dimensions[dimension], dimension)
		if ofFinding(dimension) {
			// An operation with gaps could have had the wanted finding.
			condition += " OR " + d.source.gaps
		}
		conditions, sets = append(conditions, condition), append(sets, store.Strings("wanted_"+dimension, s.filters[dimension]))
	}
	return "FROM " + d.source.from + " WHERE " + all(conditions...), sets
}

// counting is the condition for the numerator, on the rows that clauses gives.
func (s selection) counting(d *definition) string {
	conditions := []string{d.inNumerator()}
	for _, dimension := range s.filtered() {
		if ofFinding(dimension) {
			conditions = append(conditions, fmt.Sprintf("%s IN wanted_%s", d.source.dimensions[dimension], dimension))
		}
	}
	return all(conditions...)
}

// check refuses a dimension that the metric lacks.
func (d *definition) check(dimensions ...string) error {
	for _, dimension := range dimensions {
		if !d.has(dimension) {
			return refusef("%s has no dimension %q: it has %s", d.name, dimension, strings.Join(d.dimensions(), ", "))
		}
	}
	return nil
}

// choose returns the metrics that a request is for. Those that it names must
// have all its dimensions. If it names none, it gets those that can be filtered as it asks.
func choose(names, filters, by []string) ([]*definition, error) {
	var chosen []*definition
	for _, name := range names {
		d, err := find(name)
		if err == nil {
			err = d.check(slices.Concat(filters, by)...)
		}
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, d)
	}
	if len(names) > 0 {
		return chosen, nil
	}
	for _, d := range definitions {
		if d.check(filters...) == nil {
			chosen = append(chosen, d)
		}
	}
	wanted := slices.Concat(filters, by)
	if !slices.ContainsFunc(chosen, func(d *definition) bool { return d.check(wanted...) == nil }) {
		return nil, refusef(`no metric can be split or filtered by %q: "backtrail metrics --definitions" lists the dimensions`, strings.Join(wanted, " and "))
	}
	return chosen, nil
}
