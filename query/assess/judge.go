package assess

import (
	"context"
	"errors"
	"fmt"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/internal/source"
	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// groupKind marks, in the place of a key's kind, a reader that stands for
// several units or operations. The readers of such a key are its members.
const groupKind = 0xFF

// judge replays each unit by itself, so that what it read is known exactly.
// Units that reach far into other sessions would each walk the same long
// lineage, so those are replayed once, as a group.
func (s *step) judge(ctx context.Context, operations []schema.Key) error {
	list, err := s.unitsOf(ctx, operations)
	if err != nil {
		return err
	}
	var jobs []source.Job
	var farUnits []schema.Key
	var farOperations []string
	for _, u := range list {
		if s.cache.IsLong(u.key) {
			members := make([]schema.Key, len(u.operations))
			for i, id := range u.operations {
				members[i] = schema.Key{Kind: schema.ByOperation, Value: id}
			}
			if err := s.judgeGroup(ctx, members, u, s.cache.Size(u.key)); err != nil {
				return err
			}
			continue
		}
		jobs = append(jobs, func(from replay.Skimmer) error {
			reads := &recorder{source: from, budget: 200 + 8*len(s.cache.Held(u.key)) + 40*len(u.operations)}
			err := s.replayAll(ctx, reads, u.operations)
			if errors.Is(err, errFarReaching) {
				s.mu.Lock()
				defer s.mu.Unlock()
				farUnits, farOperations = append(farUnits, u.key), append(farOperations, u.operations...)
				return nil
			}
			s.noteReadings(reads, s.view.HashKey(u.key), u.key)
			return err
		})
	}
	if err := s.cache.Together(ctx, jobs); err != nil || len(farUnits) == 0 {
		return err
	}
	return s.judgeGroup(ctx, farUnits, unit{operations: farOperations}, int(s.view.Size()))
}

// judgeGroup replays a unit of any reach. A change in what it read re-opens the members.
//
// size is that of its session, or else of the ledger. Steps of about one size
// share a group, so that their readings replace each other and do not pile up.
func (s *step) judgeGroup(ctx context.Context, members []schema.Key, u unit, size int) error {
	group := s.view.HashKey(schema.Key{Kind: groupKind, Value: fmt.Sprint(size/s.cache.Long, u.isNew, " ", u.key.Value)})
	for _, member := range members {
		s.result.Readings = append(s.result.Readings, store.Reading{Key: group, Reader: s.view.HashKey(member), Horizon: forever})
	}
	reads := &recorder{source: s.cache, budget: unlimited}
	err := s.replayAll(ctx, browsing{reads, s.cache}, u.operations)
	s.noteReadings(reads, group, u.key)
	return err
}

// replayAll adds the verdicts on all of the operations, or on none.
func (s *step) replayAll(ctx context.Context, from replay.Source, operations []string) error {
	replayer := replay.New(from, s.replay)
	if err := replayer.Prefetch(ctx, operations...); err != nil {
		return err
	}
	rows := make([]*store.Verdict, len(operations))
	for i, id := range operations {
		first := s.cache.Held(schema.Key{Kind: schema.ByOperation, Value: id})[0]
		if whole, err := replayer.OperationOf(ctx, id); err != nil {
			return err
		} else if whole != id {
			rows[i] = s.withdrawal(first.Position)
			continue
		}
		verdict, err := replayer.Verdict(ctx, id)
		if err != nil {
			return err
		}
		if rows[i], err = s.row(first.Position, verdict); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.Verdicts = append(s.result.Verdicts, rows...)
	return nil
}

// row is the stored form of the verdict on the operation that starts at position.
func (s *step) row(position uint64, v *replay.Verdict) (*store.Verdict, error) {
	row, err := verdict.Row(v)
	if err == nil {
		row.Tenant, row.Position, row.AsOf = s.view.Tenant(), position, s.view.Size()
	}
	return row, err
}
