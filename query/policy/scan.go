package policy

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// A scan holds one page of rows, and a batch for each worker, however many it reads.
const (
	pagePositions = 32768
	pageBytes     = 16 << 20
)

// pace is the size of a scan's batches, and how many are worked on at once.
type pace struct{ rows, workers int }

var (
	computing = pace{rows: 1024, workers: runtime.GOMAXPROCS(0) + 1}
	// lookingUp has large batches, since a look-up of many keys costs little
	// more than one of few, and few at once, since each holds its sessions.
	lookingUp = pace{rows: 4096, workers: 2}
)

// scan works on the records that a condition selects, in parallel batches,
// and collects their results one at a time in ledger order.
func scan[Result any](ctx context.Context, view *store.View, condition store.Condition, p pace,
	work func(context.Context, []*schema.Record) (Result, error), collect func(Result),
) error {
	from, last, count, err := view.Extent(ctx, condition)
	if err != nil || count == 0 {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.workers)
	turn := make(chan struct{})
	close(turn)
	for from <= last {
		page, next, err := readPage(ctx, view, condition, from)
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		for from = next; len(page) > 0; page = page[min(p.rows, len(page)):] {
			batch, mine, done := page[:min(p.rows, len(page))], turn, make(chan struct{})
			turn = done
			group.Go(func() error {
				defer close(done)
				result, err := work(ctx, store.RecordsOf(batch))
				if <-mine; err == nil {
					collect(result)
				}
				return err
			})
		}
	}
	return group.Wait()
}

// readPage finishes its query before any work, so a slow policy holds no connection open.
func readPage(ctx context.Context, view *store.View, condition store.Condition, from uint64) (page []*store.Row, next uint64, err error) {
	bytes := 0
	inPage := store.AllOf(store.InRange(from, from+pagePositions), condition)
	for row, err := range view.Events(ctx, inPage, store.OldestFirst) {
		if err != nil {
			return nil, 0, err
		}
		if bytes > pageBytes {
			return page, row.Position, nil
		}
		page, bytes = append(page, row), bytes+len(row.Bytes)
	}
	return page, from + pagePositions, nil
}
