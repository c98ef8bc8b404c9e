package lease_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/backtrail/backtrail/cmd/internal/stack/lease"
	"github.com/backtrail/backtrail/internal/testrig"
)

type contender struct {
	conn   *nats.Conn
	active atomic.Bool
	stop   func()
}

func contend(t *testing.T, url, name string, beat time.Duration) *contender {
	conn, err := nats.Connect(url)
	if err != nil {
		t.Fatal(err)
	}
	c := &contender{conn: conn}
	as := func(active bool) func(context.Context) {
		return func(ctx context.Context) { c.active.Store(active); <-ctx.Done() }
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		(&lease.Lease{Conn: conn, Job: "job", Holder: name, Beat: beat, Failed: func(error) {}}).Run(ctx, as(true), as(false))
	}()
	c.stop = func() { cancel(); <-done; conn.Close() }
	t.Cleanup(c.stop)
	return c
}

func TestASilentHolderIsReplacedAndThenStandsBy(t *testing.T) {
	url := testrig.NATS(t)
	slow := contend(t, url, "slow", time.Second)
	testrig.Eventually(t, "the first holder", slow.active.Load)
	quick := contend(t, url, "quick", 20*time.Millisecond)
	testrig.Eventually(t, "the change of holder", func() bool { return quick.active.Load() && !slow.active.Load() })
}

// With a beat of an hour, only the first claim is made, and nothing runs out.
func TestNobodyWaitsForAHolderThatIsKnownToBeGone(t *testing.T) {
	url := testrig.NATS(t)
	crashed := contend(t, url, "a", time.Hour)
	testrig.Eventually(t, "the first holder", crashed.active.Load)
	crashed.conn.Close()
	restarted := contend(t, url, "a", time.Hour)
	testrig.Eventually(t, "the restarted holder", restarted.active.Load)
	restarted.stop()
	testrig.Eventually(t, "the holder after a release", contend(t, url, "b", time.Hour).active.Load)
}
