package assess

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/internal/source"
	"github.com/backtrail/backtrail/schema"
)

// keySet holds the hashed keys of sessions and of operations.
type keySet map[uint64]bool

// addHome adds the session and the operation that a record names.
func (s *step) addHome(to keySet, record *schema.Record) {
	session, operation := idsOf(record)
	for _, key := range [...]schema.Key{sessionKey(session), operationKey(operation)} {
		if key.Value != "" {
			to[s.view.HashKey(key)] = true
		}
	}
}

// changes holds hashed keys that find something new, each with the time from
// which that matters to a reader.
type changes map[uint64]time.Time

func (c changes) add(key uint64, from time.Time) {
	if known, ok := c[key]; !ok || from.Before(known) {
		c[key] = from
	}
}

// touchedBy returns the sessions and operations whose verdicts the records may change: their own,
// those of the nodes that they name, and the recorded readers of their keys.
func (s *step) touchedBy(ctx context.Context, records []*schema.Record) (keySet, error) {
	touched, changed := keySet{}, changes{}
	for _, record := range records {
		if record.Role == schema.System {
			if err := s.addErased(ctx, record, touched, changed); err != nil {
				return nil, err
			}
		}
	}
	var ids []schema.Key
	for key, found := range s.added {
		hashed := s.view.HashKey(key)
		if s.newKeys = append(s.newKeys, hashed); !slices.ContainsFunc(found, isReported) {
			continue
		}
		switch {
		case namesNode(key.Kind) && s.earlier.mayHave(idKeyOf(hashed)):
			ids = append(ids, schema.Key{Kind: schema.ByID, Value: key.Value})
		case source.NamesUnit(key.Kind):
			touched[hashed] = true
		case key == schema.ToolsKey(), key == schema.RulesKey():
			s.reclassed = true
		}
		for i := 0; i < len(found) && s.earlier.mayBeRead(hashed); i++ {
			changed.add(hashed, mattersFrom(found[i], key))
		}
	}
	named, err := s.cache.Lookup(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, sameID := range named {
		for _, record := range sameID {
			if record.Position < s.after {
				s.addHome(touched, record)
			}
		}
	}
	return touched, s.addReaders(ctx, touched, changed)
}

func isReported(record *schema.Record) bool { return record.Role != schema.System }

// namesNode reports whether the keys of a kind have a node's id as their value.
func namesNode(kind schema.KeyKind) bool {
	return kind == schema.ByID || kind == schema.BySubject || kind == schema.ByContext
}

// idKeyOf returns the hashed key of the id that another hashed key names.
func idKeyOf(key uint64) uint64 {
	return key - store.FirstKey(store.KindOf(key)) + store.FirstKey(schema.ByID)
}

// mattersFrom spares history a replay at every activation: a change of
// authority cannot bear on a reader that saw nothing as late as it.
func mattersFrom(record *schema.Record, key schema.Key) time.Time {
	const clockDoubt = 5 * time.Second // more than replay's margin for uncertain findings
	switch record.Event.(type) {
	case nil:
		// A quarantined activation bears on no earlier record with an earlier time.
		if key.Kind == schema.ByType {
			return record.Received.Add(-clockDoubt)
		}
	case *schema.PolicyActivated, *schema.CapabilityRevoked, *schema.CredentialRevoked, *schema.AuthorityChanged:
		if takesEffect(key.Kind) && !record.Forged() {
			return record.Time().Add(-clockDoubt)
		}
	}
	return time.Time{}
}

func takesEffect(kind schema.KeyKind) bool {
	return kind == schema.ByType || kind == schema.ByGrant || kind == schema.ByCredential || kind == schema.ByAuthority
}

// addReaders adds the units that read the changed keys, directly or as members of a group.
func (s *step) addReaders(ctx context.Context, touched keySet, changed changes) error {
	if len(changed) == 0 {
		return nil
	}
	groups := changes{}
	err := s.view.EachReading(ctx, slices.Collect(maps.Keys(changed)), func(reading store.Reading) {
		switch {
		case reading.Horizon.Before(changed[reading.Key]):
		case store.KindOf(reading.Reader) == groupKind:
			groups.add(reading.Reader, time.Time{})
		default:
			touched[reading.Reader] = true
		}
	})
	if err != nil {
		return err
	}
	return s.addReaders(ctx, touched, groups)
}

// addErased counts every key of what a record erases as changed, and withdraws
// the verdicts known by a position that is now a tombstone. Those whose
// operation is left are made again.
func (s *step) addErased(ctx context.Context, record *schema.Record, touched keySet, changed changes) error {
	erasure, err := order.ReadErasure(record)
	if err != nil {
		return nil //nolint:nilerr // the record is of another type
	}
	positions := slices.AppendSeq(slices.Collect(erasure.Payloads.All()), erasure.Whole.All())
	for row, err := range s.view.ErasureStates(ctx, positions) {
		if err != nil {
			return err
		}
		if want := erasure.Degree(row.Position); row.Erased < want && (row.HasPayload || want == schema.WhollyErased) {
			return errLater // the sweeper has not yet replaced the row
		}
	}

	// What has been read so far may be from before the erasure.
	s.readAnew()
	s.live.drop(s.view.Tenant())

	// A tombstone's keys are known only from the look-up table.
	keys, err := s.view.KeysAt(ctx, positions)
	if err != nil {
		return err
	}
	var subjects []uint64
	toolsKey, rulesKey := s.view.HashKey(schema.ToolsKey()), s.view.HashKey(schema.RulesKey())
	for _, key := range keys {
		changed.add(key, time.Time{})
		s.reclassed = s.reclassed || key == toolsKey || key == rulesKey
		switch kind := store.KindOf(key); {
		case source.NamesUnit(kind):
			touched[key] = true
		case namesNode(kind):
			subjects = append(subjects, idKeyOf(key))
		}
	}
	named, err := s.cache.Hashed(ctx, subjects)
	for _, record := range named {
		s.addHome(touched, record)
	}
	if err != nil {
		return err
	}
	for verdict, err := range s.view.Verdicts(ctx, store.AtPositions(slices.Collect(erasure.Whole.All()))) {
		if err != nil {
			return err
		}
		s.result.Verdicts = append(s.result.Verdicts, s.withdrawal(verdict.Position))
	}
	return nil
}

// withdrawal is the row that takes back the verdict at a position.
func (s *step) withdrawal(position uint64) *store.Verdict {
	return &store.Verdict{Tenant: s.view.Tenant(), Position: position, AsOf: s.view.Size(), Dropped: 1, Time: time.Unix(0, 0)}
}
