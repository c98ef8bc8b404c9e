package assess

import (
	"context"
	"fmt"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// nextStep is the records of a tenant's next step, which are read while the one before is judged.
type nextStep struct {
	tenant string
	after  uint64
	mark   store.Writer
	// records may be used once done is closed. It is nil if they could not be read.
	records []*schema.Record
	done    chan struct{}
}

// readAhead starts reading a step's records, unless it is doing so for another.
func (a *Assessor) readAhead(ctx context.Context, view *store.View, after uint64, mark store.Writer) {
	next := &nextStep{tenant: view.Tenant(), after: after, mark: mark, done: make(chan struct{})}
	if a.next.CompareAndSwap(nil, next) {
		go func() {
			defer close(next.done)
			next.records, _ = a.readNew(ctx, view, after) // the step tries again, and reports the error
		}()
	}
}

// takeNew is readNew, but takes what was read ahead if that fits.
func (a *Assessor) takeNew(ctx context.Context, view *store.View, after uint64, mark store.Writer) ([]*schema.Record, error) {
	if next := a.next.Load(); next != nil && next.tenant == view.Tenant() {
		<-next.done
		a.next.Store(nil)
		if next.after == after && next.mark == mark && next.records != nil && after+uint64(len(next.records)) <= view.Size() {
			return next.records, nil
		}
	}
	return a.readNew(ctx, view, after)
}

// readNew returns the records of the step that starts after some positions.
func (a *Assessor) readNew(ctx context.Context, view *store.View, after uint64) ([]*schema.Record, error) {
	return readRun(ctx, view, after, a.stride)
}

// readRun returns at least one and at most some records, after some positions.
func readRun(ctx context.Context, view *store.View, after, most uint64) ([]*schema.Record, error) {
	var records []*schema.Record
	bytes := 0
	for row, err := range view.Sealed(ctx, store.InRange(after, after+most)) {
		if err != nil {
			return nil, fmt.Errorf("read the new events: %w", err)
		}
		if row.Position != after+uint64(len(records)) || bytes > stepBytes {
			break
		}
		records, bytes = append(records, row.Record()), bytes+len(row.Bytes)
	}
	if len(records) == 0 {
		return nil, &store.MissingRowError{Position: after}
	}
	return records, nil
}
