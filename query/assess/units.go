package assess

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// keysAtOnce is how many sessions or operations share their round trips.
const keysAtOnce = 8000

// unit is the operations that are replayed together: those of an agent session, or one that has no
// session. An operation belongs to the first session that its records name.
type unit struct {
	key schema.Key
	// operations has those that are to be judged. One may come twice.
	operations []string
	// live is set if the unit was kept in memory. Its replayer then knows which others are.
	live *liveSession
}

// reopen judges the touched operations, and what has changed in the touched sessions and in theirs.
func (s *step) reopen(ctx context.Context, touched keySet) error {
	operations := slices.DeleteFunc(slices.Sorted(maps.Keys(touched)), func(key uint64) bool { return store.KindOf(key) != schema.ByOperation })
	units, err := s.unitsOf(ctx, operations)
	if err != nil {
		return err
	}
	for key := range touched {
		if store.KindOf(key) == schema.BySession && units[key] == nil {
			units[key] = &unit{}
		}
	}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(units)), keysAtOnce) {
		var list []*unit
		var cold []uint64
		for _, key := range some {
			u := units[key]
			if list, u.live = append(list, u), s.live.take(s.view.Tenant(), key); u.live != nil {
				u.key = u.live.key
			} else if store.KindOf(key) == schema.BySession {
				cold = append(cold, key)
			}
		}
		if err := s.addAllOperations(ctx, cold, units); err != nil {
			return err
		}
		if err := s.judge(ctx, list); err != nil {
			return err
		}
		for _, key := range some {
			delete(units, key)
		}
		if err := s.bound(); err != nil {
			return err
		}
	}
	return nil
}

// unitsOf sorts operations, which it knows by their hashed keys, into units by theirs. A session that
// an operation names and does not belong to is a unit without it, since its replay may have read the operation.
func (s *step) unitsOf(ctx context.Context, hashed []uint64) (map[uint64]*unit, error) {
	units := map[uint64]*unit{}
	unitOf := func(key schema.Key) *unit {
		hash := s.view.HashKey(key)
		if units[hash] == nil {
			units[hash] = &unit{key: key}
		}
		return units[hash]
	}
	for some := range slices.Chunk(hashed, keysAtOnce) {
		err := s.eachOperation(ctx, some, func(operation schema.Key, sessions []schema.Key) {
			home := unitOf(cmp.Or(append(sessions, operation)...))
			home.operations = append(home.operations, operation.Value)
			for _, session := range sessions {
				unitOf(session)
			}
		})
		if err == nil {
			err = s.bound()
		}
		if err != nil {
			return nil, err
		}
	}
	return units, nil
}

// startAfresh has those of some units that were kept in memory judged whole, by new replayers.
func (s *step) startAfresh(ctx context.Context, list []*unit) error {
	sessions := map[uint64]*unit{}
	for _, u := range list {
		if u.live != nil {
			sessions[s.view.HashKey(u.key)], u.live = u, nil
		}
	}
	return s.addAllOperations(ctx, slices.Sorted(maps.Keys(sessions)), sessions)
}

// addAllOperations gives the units of some sessions every operation that belongs to them.
func (s *step) addAllOperations(ctx context.Context, sessions []uint64, units map[uint64]*unit) error {
	return s.eachOperation(ctx, sessions, func(operation schema.Key, named []schema.Key) {
		if len(named) == 0 {
			return
		}
		hash := s.view.HashKey(named[0])
		if _, wanted := slices.BinarySearch(sessions, hash); wanted {
			units[hash].key, units[hash].operations = named[0], append(units[hash].operations, operation.Value)
		}
	})
}

// eachOperation visits the operations of the records that some hashed keys find, each with the sessions that it names.
func (s *step) eachOperation(ctx context.Context, hashed []uint64, visit func(operation schema.Key, sessions []schema.Key)) error {
	records, err := s.cache.Hashed(ctx, hashed)
	if err != nil {
		return err
	}
	var keys []schema.Key
	met := map[string]bool{"": true}
	for _, record := range records {
		if _, id := idsOf(record); !met[id] {
			met[id], keys = true, append(keys, operationKey(id))
		}
	}
	found, err := s.cache.Lookup(ctx, keys)
	for i, records := range found {
		visit(keys[i], sessionsOf(records))
	}
	return err
}

func operationKey(id string) schema.Key { return schema.Key{Kind: schema.ByOperation, Value: id} }

func sessionKey(id string) schema.Key { return schema.Key{Kind: schema.BySession, Value: id} }

func idsOf(record *schema.Record) (session, operation string) {
	if record.Event == nil || record.Role == schema.System {
		return "", ""
	}
	return record.Event.Common().SessionID, record.Event.Common().OperationID
}

// sessionsOf returns the keys of the sessions that records name, perhaps more than once.
func sessionsOf(records []*schema.Record) (keys []schema.Key) {
	for _, record := range records {
		if session, _ := idsOf(record); session != "" && (keys == nil || keys[len(keys)-1].Value != session) {
			keys = append(keys, sessionKey(session))
		}
	}
	return keys
}
