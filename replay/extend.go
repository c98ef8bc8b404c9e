package replay

import (
	"context"
	"iter"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// Reads yields each key that an answer has rested on since the Replayer was made or extended, with
// what was read of its records. A key that was only asked for ahead of need is not among them.
// Nor are [schema.ToolsKey] and [schema.RulesKey], on which every answer rests.
func (r *Replayer) Reads() iter.Seq2[schema.Key, []*schema.Record] {
	return func(yield func(schema.Key, []*schema.Record) bool) {
		for _, s := range r.ledger.fresh {
			if s.read && !yield(s.key, s.found.records) {
				return
			}
		}
	}
}

// Extend moves the Replayer on to a larger ledger, and keeps what it has worked out of the smaller.
// It returns, sorted, the operations it has been asked about whose verdicts may now differ.
//
// added must have, for each key of any earlier [Replayer.Reads], the records that it has newly come to find.
// It may lack a control record that changes no earlier verdict. After an erasure, or a change of
// tools or rules, make a new Replayer instead. So too after an error.
func (r *Replayer) Extend(ctx context.Context, source Source, asOf uint64, added map[schema.Key][]*schema.Record) ([]string, error) {
	l := r.ledger
	l.source, r.options.AsOf = source, asOf
	changed, err := run(ctx, r, func() (*[]string, error) {
		grown := l.findIn(added)
		l.forgetUnshared()
		r.schedule = nil
		clear(r.conflicts)
		changed, stale := r.takeIn(grown, added)
		if stale {
			for _, s := range l.slots {
				changed = append(changed, s.users...)
			}
			*r = *r.anew()
		}
		return new(sortedSet(changed)), nil
	})
	if err != nil {
		return nil, err
	}
	return *changed, nil
}

// findIn returns the slots that were read, and whose keys find something in added.
func (l *ledger) findIn(added map[schema.Key][]*schema.Record) (grown []*slot) {
	note := func(s *slot, records []*schema.Record) {
		if s != nil && len(records) > 0 && (s.shared || len(s.users) > 0) {
			grown = append(grown, s)
		}
	}
	if len(added) < len(l.slots) {
		for key, records := range added {
			note(l.slots[key], records)
		}
	} else {
		for key, s := range l.slots {
			note(s, added[key])
		}
	}
	return grown
}

// takeIn returns the operations that new records bear on. If they change a node that is known, all is stale.
func (r *Replayer) takeIn(grown []*slot, added map[schema.Key][]*schema.Record) (changed []string, stale bool) {
	var sessions []*slot
	for _, s := range grown {
		records := added[s.key]
		switch m := r.graph.memberships[s.key.Value]; {
		case !s.shared:
			changed, s.users = append(changed, s.users...), nil
		case s.key.Kind == schema.BySession:
			sessions = append(sessions, s)
		case s.key.Kind == schema.ByContext && m != nil && m.admits(records):
			r.ledger.append(s, records)
			m.grow(s.found.events)
		default:
			return changed, true
		}
	}
	// A session's new nodes may name a context, so they come last.
	for _, s := range sessions {
		if r.growSession(s, added[s.key]) {
			changed, s.users = append(changed, s.users...), nil
		}
	}
	return changed, false
}

// growSession adds records to a session, and reports whether that may change what its operations read of it.
func (r *Replayer) growSession(s *slot, records []*schema.Record) (changed bool) {
	id, known := s.key.Value, s.found.events
	inOrder := len(known) == 0 || !slices.ContainsFunc(records, func(record *schema.Record) bool {
		return !Before(known[len(known)-1], record)
	})
	r.ledger.append(s, records)
	r.ledger.queueNodes(records)
	if before := r.knownSessions[id]; before != nil {
		delete(r.knownSessions, id)
		changed = !before.holdsAs(r.session(id))
	}
	if before := r.numberings[id]; before != nil {
		delete(r.numberings, id)
		changed = changed || !before.lacksAs(r.numbering(id), inOrder)
	}
	return changed
}

// holdsAs reports whether two states of a session came to hold the same things at the same nodes.
func (s *session) holdsAs(other *session) bool {
	same := func(a, b occurrence) bool {
		return a.at == b.at && (a.node == b.node || a.node != nil && b.node != nil && a.node.facts == b.node.facts)
	}
	return same(s.untrusted, other.untrusted) && same(s.sensitive, other.sensitive) &&
		same(s.cut, other.cut) && same(s.erased, other.erased)
}

// lacksAs reports whether a later state of a session shows the same holes to the same events.
// Records that were not added in order may have moved events to other runs.
func (n *numbering) lacksAs(grown *numbering, inOrder bool) bool {
	return len(n.erased) == len(grown.erased) && (inOrder || len(n.broken) == 0) &&
		slices.EqualFunc(n.broken, grown.broken, func(a, b *countRun) bool { return *a == *b })
}
