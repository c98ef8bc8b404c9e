package replay

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// clockSkew is how far apart two producers' times must be for their order to be certain.
const clockSkew = 2 * time.Second

// moment is a point in time by one producer's clock.
type moment struct {
	time time.Time
	// by is the record that gives the time. It is nil only in endOfTime.
	by *schema.Record
	// untimed is set when time is only that record's time of receipt.
	untimed bool
}

// endOfTime is later than every record.
var endOfTime = moment{time: time.Date(1e6, 1, 1, 0, 0, 0, 0, time.UTC)}

func momentOf(record *schema.Record) moment { return moment{record.Time(), record, !record.Timed()} }

// deadline is a time that a record states, such as an expiry. Without one it is endOfTime.
func deadline(record *schema.Record, t time.Time) moment {
	if t.IsZero() {
		return endOfTime
	}
	return moment{time: t.UTC(), by: record}
}

// compare is a total order. Within one instant, times that were stated come first, and
// then the records without one, by position.
func (m moment) compare(other moment) int {
	switch order := m.time.Compare(other.time); {
	case order != 0 || (!m.untimed && !other.untimed):
		return order
	case !other.untimed:
		return 1
	case !m.untimed:
		return -1
	}
	return byPosition(m.by, other.by)
}

func later(a, b moment) moment {
	if b.after(a) {
		return b
	}
	return a
}

func (m moment) before(other moment) bool { return m.compare(other) < 0 }
func (m moment) after(other moment) bool  { return m.compare(other) > 0 }

// near reports whether clock skew could have swapped the two moments.
func (m moment) near(other moment) bool {
	if m.by == nil || other.by == nil || (m.by.Role == other.by.Role && m.by.Producer == other.by.Producer) {
		return false
	}
	return m.time.Sub(other.time).Abs() < clockSkew
}

func (m moment) String() string { return m.time.Format(time.RFC3339Nano) }

// Before reports whether a happened before b. Unlike [Compare], it leaves equal times unordered.
func Before(a, b *schema.Record) bool { return momentOf(a).before(momentOf(b)) }

// Compare orders records from earliest to latest: by time, or else by time of
// receipt and position. At equal times the stricter record is the
// later, then the one with the greater id, so the last one is the one that counts.
func Compare(a, b *schema.Record) int {
	if order := momentOf(a).compare(momentOf(b)); order != 0 {
		return order
	}
	if a.Event == nil || b.Event == nil {
		return byPosition(a, b)
	}
	if order := cmp.Or(
		cmp.Compare(strictness(a.Event), strictness(b.Event)),
		cmp.Compare(a.Event.Common().ID, b.Event.Common().ID),
		cmp.Compare(b.Role, a.Role),
	); order != 0 {
		return order
	}
	return cmp.Or(bytes.Compare(canonicalEvent(a), canonicalEvent(b)), byPosition(a, b))
}

func byPosition(a, b *schema.Record) int { return cmp.Compare(a.Position, b.Position) }

// strictness ranks events of one type by how little they permit or reassure.
func strictness(event schema.Event) int {
	results := []schema.Result{schema.ResultPass, schema.ResultUnknown, schema.ResultFail}
	switch e := event.(type) {
	case *schema.SecurityDecision:
		if e.Decision == schema.Allow {
			return 0
		}
		if liftable(e.Decision) {
			return 1
		}
		return 2
	case *schema.Approval:
		return slices.Index([]schema.ApprovalResult{schema.Approved, schema.Rejected}, e.Result)
	case *schema.Verification:
		return 10*slices.Index(results, e.Result) - e.PromotesTo.Rank()
	case *schema.Postcondition:
		return slices.Index(results, e.Result)
	case *schema.Execution:
		statuses := []schema.ExecutionStatus{schema.ExecutionSucceeded, schema.ExecutionUnknown, schema.ExecutionFailed}
		return slices.Index(statuses, e.Status)
	case *schema.IntentUpdated:
		return slices.Index([]schema.IntentStatus{schema.IntentActive, schema.IntentCancelled}, e.Status)
	case *schema.AuthorityChanged:
		levels := []schema.Level{
			schema.LevelAutonomous, schema.LevelBounded, schema.LevelSandbox, schema.LevelPropose, schema.LevelObserve,
		}
		return slices.Index(levels, e.Level)
	}
	return 0
}

// entry is a record with its event's type known.
type entry[T any] struct {
	*schema.Record
	event *T
}

func (e entry[T]) at() moment { return momentOf(e.Record) }

// entries returns, in the same order, the records of type T that are not forged.
func entries[T any](records []*schema.Record) []entry[T] {
	var found []entry[T]
	for _, record := range records {
		if event, ok := any(record.Event).(*T); ok && !record.Forged() {
			found = append(found, entry[T]{record, event})
		}
	}
	return found
}

// upTo returns the entries at or before m, of a sorted list.
func upTo[T any](sorted []entry[T], m moment) []entry[T] {
	return sorted[:sort.Search(len(sorted), func(i int) bool { return sorted[i].at().after(m) })]
}

// latest returns the entries that share the last moment of a sorted list.
func latest[T any](sorted []entry[T]) []entry[T] {
	first := len(sorted)
	for first > 0 && !sorted[first-1].at().before(sorted[len(sorted)-1].at()) {
		first--
	}
	return sorted[first:]
}

// last returns the last entry, or one whose Record is nil.
func last[T any](list []entry[T]) entry[T] {
	if len(list) == 0 {
		return entry[T]{}
	}
	return list[len(list)-1]
}

// justAfter returns the entries of a sorted list that follow m, but may have preceded it.
func justAfter[T any](sorted []entry[T], m moment) []entry[T] {
	return filter(sorted[len(upTo(sorted, m)):], func(e entry[T]) bool { return e.at().near(m) })
}

func filter[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// sortedSet sorts values in place and drops repeats and empty ones. The result is never nil.
func sortedSet(values []string) []string {
	slices.Sort(values)
	values = slices.Compact(values)
	if len(values) > 0 && values[0] == "" {
		values = values[1:]
	}
	if values == nil {
		return []string{}
	}
	return values
}

// differ reports whether both sides have a value, and not the same one.
func differ(a, b string) bool { return a != "" && b != "" && a != b }
