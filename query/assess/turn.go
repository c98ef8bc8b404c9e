package assess

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// turnLasts is how long a step replays before those that wait come first.
const turnLasts = 50 * time.Millisecond

// turn is a step's place in the queue for the cores, which is first come, first served. A turn runs out by
// itself, so a stuck operation keeps no other step waiting. A slow policy queues again. It is safe for concurrent use.
type turn struct {
	cores *semaphore.Weighted

	mu     sync.Mutex
	ends   time.Time
	expiry *time.Timer
}

// take returns at once during a turn, and otherwise waits for the next.
func (t *turn) take(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.ends) {
		return nil
	}
	if err := t.cores.Acquire(ctx, 1); err != nil {
		return err
	}
	t.ends, t.expiry = time.Now().Add(turnLasts), time.AfterFunc(turnLasts, func() { t.cores.Release(1) })
	return nil
}

// give ends the turn early, if there is one.
func (t *turn) give() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ends = (time.Time{}); t.expiry != nil && t.expiry.Stop() {
		t.cores.Release(1)
	}
}
