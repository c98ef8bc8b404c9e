package erasure

import (
	"context"
	"time"

	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/query/api"
)

// largestBlock is the most that NATS keeps in one file of a stream. A trimmed
// message's bytes stay until every message in its file is trimmed, so a stream
// that does not run empty is padded by this much, and trimmed past the padding.
const largestBlock = 8 << 20

// clearStream removes from the stream's files all that came before an order, or says that it cannot yet.
func (e *Eraser) clearStream(ctx context.Context, tenant string, ordered time.Time, state *progress) ([]api.Remainder, error) {
	for {
		if err := e.trimNow(ctx); err != nil {
			return nil, err
		}
		extent, err := e.options.Intake.Extent(ctx)
		if err != nil || extent.Messages == 0 || state.padded >= largestBlock && extent.Trimmed >= state.lastPad {
			return nil, err
		}
		before := state.padded
		if extent.First.After(ordered) {
			if err := e.pad(ctx, tenant, extent, state); err != nil {
				return nil, err
			}
		}
		if state.padded == before || e.options.Sync == nil {
			return []api.Remainder{{Where: "stream", Pending: true, What: "the messages that brought the events, for up to twice nats.trim_after while a server runs"}}, nil
		}
	}
}

// ClearResent removes from the stream the erased events that were sent again, as far as it can now.
func (e *Eraser) ClearResent(ctx context.Context) error {
	last := e.options.Ingester.LastResent()
	if last == nil {
		return nil
	}
	e.sweeping.Lock()
	defer e.sweeping.Unlock()
	if last != e.resent {
		e.resent, e.resentProgress = last, new(progress)
	}
	if e.resentProgress == nil {
		return nil
	}
	pending, err := e.clearStream(ctx, last.Tenant, last.Received, e.resentProgress)
	if len(pending) == 0 && err == nil {
		e.resentProgress = nil
	}
	return err
}

func (e *Eraser) trimNow(ctx context.Context) error {
	if e.options.Sync == nil {
		return nil
	}
	if err := e.options.Intake.Drain(ctx); err != nil {
		return err
	}
	committed := time.Now()
	e.options.Sync()
	return e.options.Ingester.Trim(ctx, committed)
}

// pad leaves half of a limited stream to the producers.
func (e *Eraser) pad(ctx context.Context, tenant string, extent ingest.Extent, state *progress) error {
	room := largestBlock - state.padded
	if extent.MaxBytes > 0 {
		room = min(room, int(extent.MaxBytes/2)-int(extent.Bytes))
	}
	for room > 0 {
		size := min(room, e.options.Intake.MaxLine(), 1<<20)
		seq, err := e.options.Intake.Pad(ctx, tenant, size)
		if err != nil {
			return err
		}
		room, state.padded, state.lastPad = room-size, state.padded+size, seq
	}
	return nil
}
