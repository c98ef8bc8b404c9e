package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/backtrail/backtrail/internal/ledger/wire"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// A batch is closed once it has this much. One is being written and one filled,
// so these bound the ingester's memory, in an outage too.
const (
	batchEvents = 20_000
	batchBytes  = 16 << 20
)

// batch is a run of consecutive messages, parsed.
type batch struct {
	arrivals []*arrival
	bytes    int
	lastSeq  uint64
	lastTime time.Time
	// urgent is false while it holds only records of access.
	urgent bool
}

func (b *batch) full() bool { return len(b.arrivals) >= batchEvents || b.bytes >= batchBytes }

func isAccess(message []arrival) bool {
	return len(message) == 1 && message[0].row.Role == schema.System && message[0].row.Event == wire.TypeAccess
}

var errSkipped = errors.New("the stream's sequence numbers skip")

// feed reads and parses the messages after seq, and offers them on batches: as
// many as have come by the time that the writer is ready. It offers what it
// has before it returns an error.
func (s *Stream) feed(ctx context.Context, st *store.Store, seq uint64, batches chan<- *batch) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	messages, failed := make(chan message), make(chan error, 1)
	go func() { failed <- s.consume(ctx, seq, messages) }()

	// A run of queries would otherwise pay for a batch each. The stream has their records already.
	accesses := rate.NewLimiter(1, 10)
	var failure error
	for current := new(batch); ; {
		take, offer := messages, batches
		if current.full() {
			take = nil
		}
		if current.lastSeq == 0 {
			if failure != nil {
				return failure
			}
			offer = nil
		}
		var later <-chan time.Time
		if offer != nil && !current.urgent && !current.full() && failure == nil && accesses.Tokens() < 1 {
			offer, later = nil, time.After(100*time.Millisecond)
		}
		select {
		case m := <-take:
			arrivals := unpack(st, m)
			for i := range arrivals {
				current.arrivals = append(current.arrivals, &arrivals[i])
			}
			current.urgent = current.urgent || !isAccess(arrivals)
			current.bytes, current.lastSeq, current.lastTime = current.bytes+len(m.data), m.seq, m.time
		case offer <- current:
			if !current.urgent {
				accesses.Allow()
			}
			current = new(batch)
		case <-later:
		case failure = <-failed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// consume sends every message after seq, in order, until it fails.
func (s *Stream) consume(ctx context.Context, seq uint64, into chan<- message) error {
	consumer, err := s.js.OrderedConsumer(ctx, s.Name(), jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: seq + 1,
		InactiveThreshold: time.Minute, MaxResetAttempts: 1,
	})
	if err != nil {
		return fmt.Errorf("consume the stream: %w", err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(max(batchBytes, 2*int(s.conn.MaxPayload()))))
	if err != nil {
		return fmt.Errorf("consume the stream: %w", err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		next, err := messages.Next()
		if err != nil {
			return fmt.Errorf("read the stream: %w", err)
		}
		meta, err := next.Metadata()
		if err != nil {
			return fmt.Errorf("read the stream: %w", err)
		}
		// An ordered consumer passes over a gap without a word.
		if seq++; meta.Sequence.Stream != seq {
			return fmt.Errorf("%w from %d to %d", errSkipped, seq-1, meta.Sequence.Stream)
		}
		select {
		case into <- message{seq: seq, time: meta.Timestamp.UTC(), subject: next.Subject(), header: next.Headers(), data: next.Data()}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
