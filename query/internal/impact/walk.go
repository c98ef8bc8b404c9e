package impact

import (
	"context"
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// walk follows replay's edges forwards. It goes as far as it can on what has
// been read, and then pays for one batch of all that it lacks.
type walk struct {
	*reader
	// nodes has the ids reached, followed the positions of their records, and kept the memories and artifacts among those.
	nodes    map[string]bool
	followed map[uint64]bool
	kept     []*schema.Record
	// pending are the records still to follow, and unchecked the ids that other records may share.
	pending   []*schema.Record
	unchecked []string

	operations map[string]bool
	sessions   map[string]bool
	gaps       map[replay.Gap]bool
	// recalls has, for each memory key that was met, the children of each id.
	recalls map[schema.Key]map[string][]*schema.Record
	// readers has, for each context that was met, the nodes that name it and have not been reached by it, oldest first.
	readers map[string][]*schema.Record
	// stops are ids that are never entered.
	stops map[string]bool
}

func newWalk(r *reader, stops map[string]bool) *walk {
	return &walk{
		reader: r, stops: stops, nodes: map[string]bool{}, followed: map[uint64]bool{},
		operations: map[string]bool{}, sessions: map[string]bool{}, gaps: map[replay.Gap]bool{},
		recalls: map[schema.Key]map[string][]*schema.Record{}, readers: map[string][]*schema.Record{},
	}
}

// reach adds a record of a node.
func (w *walk) reach(record *schema.Record) {
	if w.followed[record.Position] || w.stops[record.ID] {
		return
	}
	known := len(w.nodes)
	if w.followed[record.Position], w.nodes[record.ID] = true, true; len(w.nodes) > known {
		w.unchecked = append(w.unchecked, record.ID)
	}
	if session := record.Event.Common().SessionID; session != "" {
		w.sessions[session] = true
	}
	if isStored(record) {
		w.kept = append(w.kept, record)
	}
	w.pending = append(w.pending, record)
	if node := nodeOf(record); node.Kind == schema.KindAction && node.OperationID != "" {
		w.operations[node.OperationID] = true
	}
}

// run walks until nothing more is reached.
func (w *walk) run(ctx context.Context) error {
	// A long, thin chain would pay a round trip a node. The rest of it is likely to be stored next.
	const patience, thin, least, most = 6, 64, 512, 32768
	for trips, ahead := 0, uint64(least); len(w.pending)+len(w.unchecked) > 0; {
		if len(w.pending) == 0 {
			if err := w.reachTwins(ctx); err != nil {
				return err
			}
			continue
		}
		stuck, needs := w.advance()
		if len(stuck) > 0 && len(stuck) < thin {
			if trips++; trips%patience == 0 {
				if err := w.readAhead(ctx, stuck[0].Position, ahead); err != nil {
					return err
				}
				ahead = min(4*ahead, most)
			}
		}
		if err := w.load(ctx, needs); err != nil {
			return err
		}
		w.pending = stuck
	}
	return nil
}

// advance follows every record that it can, and returns the others with the keys that they need.
func (w *walk) advance() (stuck []*schema.Record, needs []schema.Key) {
	for len(w.pending) > 0 {
		record := w.pending[0]
		w.pending = w.pending[1:]
		before := len(needs)
		needs = appendNeeds(needs, record)
		if slices.ContainsFunc(needs[before:], w.lacks) {
			stuck = append(stuck, record)
			continue
		}
		needs = needs[:before]
		w.followCitations(record.ID)
		w.followMemory(record)
		for _, context := range nodeOf(record).Joins {
			w.followContext(record, context)
		}
	}
	return stuck, needs
}

func (w *walk) lacks(key schema.Key) bool {
	// A large context or memory is looked through once, not once for each member.
	if _, met := w.readers[key.Value]; met && key.Kind != schema.ByMemory || w.recalls[key] != nil {
		return false
	}
	_, _, loaded := w.get(key)
	return !loaded
}

// appendNeeds appends the keys that following a record takes.
func appendNeeds(keys []schema.Key, record *schema.Record) []schema.Key {
	node := nodeOf(record)
	keys = append(keys, keyOf(schema.ByParent, record.ID))
	if node.Kind == schema.KindMemory && node.SourceID+node.ContentHash != "" {
		keys = append(keys, schema.MemoryKey(node.SourceID, node.ContentHash))
	}
	for _, context := range node.Joins {
		keys = append(keys, keyOf(schema.ByParent, context))
	}
	return keys
}

// reachTwins adds the other records of the nodes reached, which can be actions or memories of their own.
func (w *walk) reachTwins(ctx context.Context) error {
	keys, err := w.having(ctx, schema.ByID, w.unchecked, 2)
	if w.unchecked = nil; err != nil {
		return err
	}
	for _, key := range keys {
		for _, record := range w.events(key, key.Value, "a record of the node %s has been erased") {
			if record.ID == key.Value && nodeOf(record) != nil {
				w.reach(record)
			}
		}
	}
	return nil
}

// events returns what a loaded key finds, and notes a gap if part of that is erased.
func (w *walk) events(key schema.Key, id, ifErased string) []*schema.Record {
	events, erased, _ := w.get(key)
	if erased {
		w.gaps[replay.Gap{Kind: replay.GapErased, ID: id, Message: fmt.Sprintf(ifErased, id)}] = true
	}
	return events
}

const erasedChild = "something derived from %s has been erased, so what came of that is unknown"

func (w *walk) followCitations(id string) {
	for _, record := range w.events(keyOf(schema.ByParent, id), id, erasedChild) {
		switch e := record.Event.(type) {
		case *schema.Provenance:
			if !w.followed[record.Position] && slices.Contains(e.DerivedFrom, id) {
				w.reach(record)
			}
		case *schema.SecurityDecision:
			if slices.Contains(e.DerivedFrom, id) {
				w.operations[e.OperationID] = true
			}
		}
	}
}
