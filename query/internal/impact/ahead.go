package impact

import (
	"context"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// readWithSessions is [reader.read], but takes only the outlines of nodes. Their
// children would cost round trips for each level, so it also takes the nodes of
// their agent sessions, and finds the children of all of them.
func (r *reader) readWithSessions(ctx context.Context, positions []uint64) error {
	const mostForEach, leastAhead = 128, 4096
	positions = r.unread(positions)
	nodes, err := r.readOutlines(ctx, positions)
	if err != nil {
		return err
	}
	var sessions []uint64
	for _, record := range nodes {
		if id := record.Event.Common().SessionID; id != "" && !r.sessionsRead[id] {
			r.sessionsRead[id], sessions = true, append(sessions, r.view.HashKey(keyOf(schema.BySession, id)))
		}
	}
	if len(sessions) > 0 {
		near, err := r.view.SomePositions(ctx, sessions, leastAhead+mostForEach*len(nodes))
		if err != nil {
			return err
		}
		others, err := r.readOutlines(ctx, r.unread(near))
		if err != nil {
			return err
		}
		// What derives from nothing is no one's child.
		nodes = append(nodes, slices.DeleteFunc(others, func(record *schema.Record) bool { return len(nodeOf(record).DerivedFrom) == 0 })...)
	}
	if err := r.findNeeds(ctx, nodes); err != nil {
		return err
	}
	return r.read(ctx, positions) // the rest, which says so if one is missing
}

// readOutlines keeps and returns the nodes among some positions.
func (r *reader) readOutlines(ctx context.Context, positions []uint64) ([]*schema.Record, error) {
	nodes, err := r.view.Outlines(ctx, positions)
	for _, record := range nodes {
		r.records[record.Position] = record
	}
	return nodes, err
}

// readAhead loads a run of positions, and finds the children of its nodes.
func (r *reader) readAhead(ctx context.Context, first, count uint64) error {
	var positions []uint64
	for position := first; position < min(first+count, r.view.Size()); position++ {
		positions = append(positions, position)
	}
	nodes, err := r.readOutlines(ctx, r.unread(positions))
	if err != nil {
		return err
	}
	return r.findNeeds(ctx, nodes)
}

func (r *reader) findNeeds(ctx context.Context, nodes []*schema.Record) error {
	keys := make([]schema.Key, 0, len(nodes))
	for _, record := range nodes {
		keys = appendNeeds(keys, record)
	}
	_, err := r.find(ctx, keys)
	return err
}

// having returns those of some ids whose key of a kind finds at least some number of records.
// It is for keys that seldom do, and so are not worth keeping.
func (r *reader) having(ctx context.Context, kind schema.KeyKind, ids []string, least int) ([]schema.Key, error) {
	hashed := make([]uint64, len(ids))
	for i, id := range ids {
		hashed[i] = r.view.HashKey(keyOf(kind, id))
	}
	found, err := r.view.KeysFinding(ctx, hashed, least)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	slices.Sort(found)
	var keys []schema.Key
	for i, id := range ids {
		if _, has := slices.BinarySearch(found, hashed[i]); has {
			keys = append(keys, keyOf(kind, id))
		}
	}
	return keys, r.load(ctx, keys)
}
