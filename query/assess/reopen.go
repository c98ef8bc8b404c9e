package assess

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// unitsAtOnce is how many units share their round trips.
const unitsAtOnce = 8000

// unit is operations of one agent session, or one operation without a session.
type unit struct {
	name
	operations []string
}

type name struct {
	key schema.Key
	// isNew is set for the operations that a step adds to a long session.
	isNew bool
}

// reopen judges the operations of the touched units again. The altered ones
// come first, because they take in long sessions whole.
func (s *step) reopen(ctx context.Context, touched units) error {
	done := map[schema.Key]bool{}
	for _, how := range []touch{altered, grown} {
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(touched)), func(key uint64) bool { return touched[key] != how })
		for some := range slices.Chunk(keys, unitsAtOnce) {
			operations, err := s.operationsOf(ctx, some, how, done)
			if err != nil {
				return err
			}
			if err := s.judge(ctx, operations); err != nil {
				return err
			}
			if err := s.bound(); err != nil {
				return err
			}
		}
	}
	return nil
}

// operationsOf returns the keys of the operations, not yet done, that some hashed keys stand for.
//
// An operation is in every session that one of its records names, and replays
// may have relied on that, so all of those sessions are re-opened.
func (s *step) operationsOf(ctx context.Context, hashed []uint64, how touch, done map[schema.Key]bool) ([]schema.Key, error) {
	met := map[*schema.Record]bool{}
	var keys []schema.Key
	for len(hashed) > 0 {
		found, err := s.cache.Positions(ctx, hashed)
		if err != nil {
			return nil, err
		}
		records, err := s.cache.Hashed(ctx, slices.DeleteFunc(hashed, func(key uint64) bool { return how == grown && s.wasLong(key, found[key]) }))
		if err != nil {
			return nil, err
		}
		hashed = nil
		for _, record := range records {
			if met[record] {
				continue
			}
			met[record] = true
			for _, key := range homeKeys(record) {
				if !done[key] {
					done[key], keys, hashed = true, append(keys, key), append(hashed, s.view.HashKey(key))
				}
			}
		}
	}
	return slices.DeleteFunc(keys, func(key schema.Key) bool { return key.Kind != schema.ByOperation }), nil
}

// wasLong reports whether a hashed key is that of a session which was long
// before this step. Each of its operations is then a reader of that key.
func (s *step) wasLong(key uint64, positions []uint64) bool {
	return store.KindOf(key) == schema.BySession && len(positions) > s.cache.Long && positions[s.cache.Long] < s.after
}

// unitsOf sorts operations into units. In a long session the new ones are a unit
// apart, so that what re-opens them later does not bring all the others along.
func (s *step) unitsOf(ctx context.Context, operations []schema.Key) ([]unit, error) {
	found, err := s.cache.Lookup(ctx, operations)
	if err != nil {
		return nil, err
	}
	var sessions []schema.Key
	for _, records := range found {
		sessions = append(sessions, sessionsOf(records)...)
	}
	if _, err := s.cache.Skim(ctx, sessions); err != nil {
		return nil, err
	}
	members := map[name][]string{}
	for i, key := range operations {
		home := cmp.Or(append(sessionsOf(found[i]), key)...)
		n := name{home, s.cache.IsLong(home) && found[i][0].Position >= s.after}
		members[n] = append(members[n], key.Value)
		s.noteLongSessions(key, found[i])
	}
	list := make([]unit, 0, len(members))
	for n, ids := range members {
		list = append(list, unit{n, ids})
	}
	return list, nil
}

// homeKeys returns the keys of the session and the operation that a record names.
func homeKeys(record *schema.Record) []schema.Key {
	session, operation := idsOf(record)
	keys := [...]schema.Key{{Kind: schema.BySession, Value: session}, {Kind: schema.ByOperation, Value: operation}}
	return slices.DeleteFunc(keys[:], func(key schema.Key) bool { return key.Value == "" })
}

func idsOf(record *schema.Record) (session, operation string) {
	if record.Event == nil || record.Role == schema.System {
		return "", ""
	}
	return record.Event.Common().SessionID, record.Event.Common().OperationID
}

// sessionsOf returns the keys of the sessions that records name, perhaps more than once.
func sessionsOf(records []*schema.Record) (keys []schema.Key) {
	for _, record := range records {
		if session, _ := idsOf(record); session != "" {
			keys = append(keys, schema.Key{Kind: schema.BySession, Value: session})
		}
	}
	return slices.Compact(keys)
}
