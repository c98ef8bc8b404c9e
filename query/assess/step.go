package assess

import (
	"context"
	"errors"
	"sync"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/internal/source"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// A step takes in at most this much of the ledger, which bounds its memory.
const (
	stepEvents = 30_000
	stepBytes  = 32 << 20
)

// errLater means that a step must wait for another part of Backtrail.
var errLater = errors.New("not yet")

// step is the assessment of a run of records. It replays against the
// ledger as it stood at the last of them.
type step struct {
	*Assessor
	view   *store.View
	cache  *source.Cache
	replay replay.Options
	turn   turn
	// after is the first of the new positions, and added indexes their records.
	after uint64
	added source.Index
	// earlier has the keys of the positions before those, and newKeys the hashed keys of added.
	earlier *earlierKeys
	newKeys []uint64
	// reclassed is set if the records publish or erase the classes of tools, or change users' rules.
	reclassed bool
	// save stores the result so far, when it grows large.
	save func(*store.Assessment) error

	// results guards the fields after it while replays run side by side.
	results sync.Mutex
	result  store.Assessment
	// kept has the sessions that are to stay in memory, by hashed key, and keptBytes their size in each room. It is nil if none may.
	kept      map[uint64]*liveSession
	keptBytes map[bool]int
}

// whole returns an error while the store may lack committed events.
func (a *Assessor) whole(ctx context.Context) error {
	if a.options.Whole == nil {
		return nil
	}
	return a.options.Whole(ctx)
}

// step brings a tenant's verdicts forward, and reports whether a backlog is left.
func (a *Assessor) step(ctx context.Context, j job) (more bool, err error) {
	tenant, backlog, most := j.view.Tenant(), j.view.Size()-j.after, min(smallStep, a.stride)
	if backlog == 0 {
		return false, nil
	}
	large := backlog > most && a.largeSteps.TryAcquire(1)
	if large {
		defer a.largeSteps.Release(1)
		most = a.stride
	}
	records, err := j.view.Run(ctx, j.after, j.after+most, stepBytes)
	if err != nil {
		return false, err
	}
	reached := j.after + uint64(len(records))
	view, err := j.view.AsOf(reached)
	if err != nil {
		return false, err
	}
	more = reached < j.view.Size()
	earlier, err := a.keysBefore(ctx, view, records, j.pool.Writer(), more && large)
	if err != nil {
		return false, err
	}
	a.live.resume(tenant, j.pool, j.after)

	s := a.newStep(view, records)
	s.after, s.kept, s.keptBytes = j.after, map[uint64]*liveSession{}, map[bool]int{}
	if s.added, s.earlier = source.IndexOf(records), earlier; earlier != nil {
		s.cache.KnowEnd(s.added, earlier.stored)
	}
	s.result = store.Assessment{Tenant: tenant, After: j.after, Reached: j.after}
	s.save = func(part *store.Assessment) error {
		earlier.addReadings(part.Readings)
		return j.pool.Save(ctx, part)
	}
	if err := s.assess(ctx, records); errors.Is(err, store.ErrRewound) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	s.keepKeys()
	a.live.keep(tenant, j.pool, reached, s.kept)
	return more || s.reclassed, nil
}

func (a *Assessor) newStep(view *store.View, records []*schema.Record) *step {
	s := &step{Assessor: a, view: view, replay: a.options.Replay, turn: turn{cores: a.cores}}
	s.replay.Tenant, s.replay.AsOf = view.Tenant(), view.Size()
	s.readAnew(records...)
	return s
}

// readAnew drops all that the step has read, but for some records.
func (s *step) readAnew(records ...*schema.Record) {
	s.cache = source.New(s.view, records...)
	s.cache.BeforeRead = s.turn.give
}

// assess judges again every operation that the records may bear on, and stores the step.
func (s *step) assess(ctx context.Context, records []*schema.Record) error {
	touched, err := s.touchedBy(ctx, records)
	if err != nil {
		return err
	}
	if s.reclassed {
		s.live.drop(s.view.Tenant())
	}
	if err := s.reopen(ctx, touched); err != nil {
		return err
	}
	// The pass is stored before the step, so a crash between them only begins it twice.
	if s.reclassed {
		if _, err := s.view.BeginRejudging(ctx, replay.RulesVersion, s.after); err != nil {
			return err
		}
	}
	s.result.Reached = s.view.Size()
	return s.save(&s.result)
}

// bound keeps a step's memory flat when a late event re-opens much of history.
// What it stores is marked as no progress, so a crash repeats the whole step.
func (s *step) bound() error {
	if s.cache.Len() > 3*stepEvents {
		s.readAnew()
	}
	if len(s.result.Verdicts) < stepEvents && len(s.result.Readings) < 10*stepEvents {
		return nil
	}
	err := s.save(&s.result)
	s.result.Verdicts, s.result.Readings = nil, nil
	return err
}

func isTombstone(record *schema.Record) bool { return record.Erased == schema.WhollyErased }
