package assess

import (
	"context"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// earlierKeys holds filters of the keys of a tenant's first positions, and of the
// keys that their replays read. Nearly all that a step asks for is in its own
// records, and with these it can tell so without asking ClickHouse, whose answer
// would cost a pass over a whole table. A nil one rules out no key.
type earlierKeys struct {
	stored, read *store.KeyFilter
	// reached is how many positions it covers, as read in the run of ClickHouse that mark names.
	reached uint64
	mark    store.Writer
	used    time.Time
}

// keepKeysFor is how long filters outlive their last step.
const keepKeysFor = time.Minute

// keysBefore returns the filters for a step whose records are the last of view, or nil if there are none worth having.
func (a *Assessor) keysBefore(ctx context.Context, view *store.View, records []*schema.Record, mark store.Writer, backlog bool) (*earlierKeys, error) {
	after := records[0].Position
	kept, _ := a.filters.LoadAndDelete(view.Tenant())
	earlier, _ := kept.(*earlierKeys)
	switch {
	case slices.ContainsFunc(records, isTombstone):
		return nil, nil // a tombstone's keys are known only from the table
	case earlier != nil && earlier.reached == after && earlier.mark == mark && !earlier.stored.Full() && !earlier.read.Full():
		return earlier, nil
	case backlog:
		stored, err := view.StoredKeys(ctx, after)
		if err != nil {
			return nil, err
		}
		read, err := view.ReadKeys(ctx)
		return &earlierKeys{stored: stored, read: read, mark: mark}, err
	case after == 0:
		return &earlierKeys{stored: store.NewKeyFilter(0), read: store.NewKeyFilter(0), mark: mark}, nil
	}
	return nil, nil
}

// mayHave is false for a hashed key that no earlier record has.
func (e *earlierKeys) mayHave(key uint64) bool { return e == nil || e.stored.MayHave(key) }

// mayBeRead is false for a hashed key that the readers table surely lacks.
func (e *earlierKeys) mayBeRead(key uint64) bool { return e == nil || e.read.MayHave(key) }

func (e *earlierKeys) addReadings(readings []store.Reading) {
	for i := 0; i < len(readings) && e != nil; i++ {
		e.read.Add(readings[i].Key)
	}
}

// keepKeys leaves the filters of a step that is stored to the next one.
func (s *step) keepKeys() {
	if s.earlier == nil || s.earlier.stored.Full() {
		return
	}
	for _, key := range s.newKeys {
		s.earlier.stored.Add(key)
	}
	s.filters.Store(s.view.Tenant(), &earlierKeys{s.earlier.stored, s.earlier.read, s.view.Size(), s.earlier.mark, time.Now()})
}

// forgetIdleKeys frees the filters of tenants that have gone quiet.
func (a *Assessor) forgetIdleKeys() {
	for tenant, kept := range a.filters.Range {
		if time.Since(kept.(*earlierKeys).used) > keepKeysFor {
			a.filters.CompareAndDelete(tenant, kept)
		}
	}
}
