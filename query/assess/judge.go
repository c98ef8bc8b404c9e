package assess

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/internal/source"
	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// fewFar is the most far-reaching units of a step that are each replayed by itself.
const fewFar = 8

var errFarReaching = errors.New("the replay reaches far outside its unit")

// judge replays each unit by itself, so that what it read is known exactly. Many units that reach
// far into other sessions would each walk the same long lineage, so those are replayed once, as a group.
func (s *step) judge(ctx context.Context, units []*unit) error {
	defer s.turn.give()
	units = slices.DeleteFunc(units, func(u *unit) bool { return u.live == nil && len(u.operations) == 0 })
	var cold []schema.Key
	for _, u := range units {
		if u.live == nil {
			cold = append(cold, u.key)
		}
	}
	if _, err := s.cache.Lookup(ctx, cold); err != nil {
		return err
	}
	var far []*unit
	jobs := make([]source.Job, len(units))
	for i, u := range units {
		jobs[i] = func(from replay.Skimmer) error {
			err := s.judgeUnit(ctx, u, budgeted{Skimmer: from, left: s.budgetOf(u)})
			if !errors.Is(err, errFarReaching) {
				return err
			}
			s.results.Lock()
			defer s.results.Unlock()
			far = append(far, u)
			return nil
		}
	}
	if err := s.cache.Together(ctx, jobs); err != nil {
		return err
	}
	if err := s.startAfresh(ctx, far); err != nil {
		return err
	}
	if len(far) > fewFar {
		return s.judgeGroup(ctx, far)
	}
	for _, u := range far {
		if err := s.judgeUnit(ctx, u, budgeted{Skimmer: s.cache, left: math.MaxInt, browser: s.cache}); err != nil {
			return err
		}
	}
	return nil
}

// budgetOf is how much a unit may read before it counts as far-reaching.
func (s *step) budgetOf(u *unit) int {
	events := len(s.cache.Held(u.key))
	if u.live != nil {
		if u.live.costly {
			return math.MaxInt
		}
		events = u.live.events + len(s.added[u.key])
	}
	return 200 + 8*events + 40*len(u.operations)
}

// judgeUnit adds the verdicts and the readings of a unit, or none of them.
func (s *step) judgeUnit(ctx context.Context, u *unit, from budgeted) error {
	session, operations := u.live, u.operations
	if session == nil {
		session = &liveSession{key: u.key, source: &from}
		session.replayer = replay.New(session.source, s.replay)
	} else {
		*session.source = from
		again, err := session.replayer.Extend(ctx, session.source, s.view.Size(), s.added)
		if err != nil {
			return err
		}
		operations = append(again, operations...)
	}
	// A session that is kept must not keep the step's records.
	defer func() { *session.source = budgeted{} }()
	verdicts, took, err := s.replayAll(ctx, session, operations)
	if err != nil {
		return err
	}
	readings, err := s.readingsOf(session, s.view.HashKey(u.key), nil)
	s.results.Lock()
	defer s.results.Unlock()
	s.result.Verdicts, s.result.Readings = append(s.result.Verdicts, verdicts...), append(s.result.Readings, readings...)
	s.keepLive(session, took)
	return err
}

// judgeGroup replays units together. A change in what any of them read re-opens all.
func (s *step) judgeGroup(ctx context.Context, units []*unit) error {
	group, members := s.groupKey(), map[schema.Key]bool{}
	var operations []string
	for _, u := range units {
		members[u.key], operations = true, append(operations, u.operations...)
		s.result.Readings = append(s.result.Readings, store.Reading{Key: group, Reader: s.view.HashKey(u.key), Horizon: forever})
	}
	all := &liveSession{source: &budgeted{Skimmer: s.cache, left: math.MaxInt, browser: s.cache}}
	all.replayer = replay.New(all.source, s.replay)
	verdicts, _, err := s.replayAll(ctx, all, operations)
	if err != nil {
		return err
	}
	readings, err := s.readingsOf(all, group, members)
	s.result.Verdicts = append(s.result.Verdicts, verdicts...)
	s.result.Readings = slices.Concat(s.result.Readings, readings, s.readingsOfOtherSessions(operations))
	return err
}

// replayAll returns the verdicts on some operations, and the time of those that made no round trip.
// It goes in the ledger's order, in which each builds on what the last has worked out.
func (s *step) replayAll(ctx context.Context, session *liveSession, operations []string) (rows []*store.Verdict, took time.Duration, _ error) {
	operations = slices.Compact(slices.Sorted(slices.Values(operations)))
	if err := session.replayer.Prefetch(ctx, operations...); err != nil {
		return nil, 0, err
	}
	type started struct {
		id       string
		position uint64
	}
	list := make([]started, len(operations))
	for i, id := range operations {
		list[i] = started{id, s.cache.Held(operationKey(id))[0].Position}
	}
	slices.SortFunc(list, func(a, b started) int { return cmp.Compare(a.position, b.position) })
	pausing := replay.WithPause(ctx, func() { _ = s.turn.take(ctx) }) // an evaluation notices by itself that ctx has ended
	for _, operation := range list {
		if err := s.turn.take(ctx); err != nil {
			return nil, 0, err
		}
		began, trips := time.Now(), session.source.trips
		row, err := s.verdictOn(pausing, session.replayer, operation.id, operation.position)
		if err != nil {
			return nil, 0, err
		}
		if rows = append(rows, row); session.source.trips == trips {
			took += time.Since(began)
		}
	}
	return rows, took, nil
}

// verdictOn returns the row for the operation that starts at a position.
func (s *step) verdictOn(ctx context.Context, replayer *replay.Replayer, id string, position uint64) (*store.Verdict, error) {
	if whole, err := replayer.OperationOf(ctx, id); err != nil || whole != id {
		return s.withdrawal(position), err
	}
	v, err := replayer.Verdict(ctx, id)
	if err != nil {
		return nil, err
	}
	row, err := verdict.Row(v)
	if err == nil {
		row.Tenant, row.Position, row.AsOf = s.view.Tenant(), position, s.view.Size()
	}
	return row, err
}

// budgeted is a source that answers only so much. A key costs one, and so do each recordsPerKey that name one node.
type budgeted struct {
	replay.Skimmer
	left, trips int
	// browser, if set, lets a replay read ahead.
	browser replay.Browser
}

const recordsPerKey = 8

type lookupFunc func(context.Context, []schema.Key) ([][]*schema.Record, error)

func (b *budgeted) spend(ctx context.Context, keys []schema.Key, read lookupFunc) ([][]*schema.Record, error) {
	if b.left, b.trips = b.left-len(keys), b.trips+1; b.left < 0 {
		return nil, errFarReaching
	}
	found, err := read(ctx, keys)
	for i, records := range found {
		if namesNode(keys[i].Kind) {
			b.left -= len(records) / recordsPerKey
		}
	}
	if b.left < 0 {
		return nil, errFarReaching
	}
	return found, err
}

func (b *budgeted) Lookup(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return b.spend(ctx, keys, b.Skimmer.Lookup)
}

func (b *budgeted) Skim(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return b.spend(ctx, keys, b.Skimmer.Skim)
}

func (b *budgeted) Between(ctx context.Context, from, to uint64) ([]*schema.Record, error) {
	if b.browser == nil {
		return nil, nil
	}
	return b.browser.Between(ctx, from, to)
}
