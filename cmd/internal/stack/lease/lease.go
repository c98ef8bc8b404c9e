// Package lease picks one of several processes to do a job, and another when
// that one falls silent.
//
// A lease fences nothing: a holder that was paused goes on for a moment after
// it has been replaced. It only spares work, and the job must be safe to run twice.
package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const bucket = "BACKTRAIL_LEASES"

// Lease is one process's claim to a job.
type Lease struct {
	Conn     *nats.Conn
	Replicas int
	// Job is the same in all the processes. Holder must differ among those that
	// are alive; one that has the holder's name takes over at once.
	Job, Holder string
	// Beat is how often the lease is renewed. It passes on after five are missed.
	Beat time.Duration
	// Failed is told when NATS does not answer. A process then stays as it was.
	Failed func(error)

	keys jetstream.KeyValue
	// revision is the last one seen, and changed is when that was. No two clocks are compared.
	revision uint64
	changed  time.Time
}

// Run calls active while this process holds the lease and standby while it does
// not, until ctx ends. Each must work until its context ends.
func (l *Lease) Run(ctx context.Context, active, standby func(context.Context)) {
	stop, held := start(ctx, standby), false
	for tick := time.Tick(l.Beat); ctx.Err() == nil; {
		holds, err := l.claim(ctx)
		switch {
		case err != nil:
			if l.keys, l.changed = nil, time.Now(); ctx.Err() == nil {
				l.Failed(err)
			}
		case holds && !held:
			stop()
			stop, held = start(ctx, active), true
		case !holds && held:
			stop()
			stop, held = start(ctx, standby), false
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
	if stop(); held {
		l.release()
	}
}

func start(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() { defer close(done); work(ctx) }()
	return func() { cancel(); <-done }
}

// claim takes or renews the lease if it may.
func (l *Lease) claim(ctx context.Context) (held bool, err error) {
	// A claim that is cut off midway could not be released.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(2*l.Beat, time.Second))
	defer cancel()
	if l.keys == nil {
		if l.keys, err = l.open(ctx); err != nil {
			return false, fmt.Errorf("open the NATS bucket %s: %w", bucket, err)
		}
	}
	entry, err := l.keys.Get(ctx, l.Job)
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		l.revision, err = l.keys.Create(ctx, l.Job, []byte(l.Holder))
	case err != nil:
	case string(entry.Value()) == l.Holder || entry.Revision() == l.revision && time.Since(l.changed) > 5*l.Beat:
		l.revision, err = l.keys.Update(ctx, l.Job, []byte(l.Holder), entry.Revision())
	default:
		if entry.Revision() != l.revision {
			l.revision, l.changed = entry.Revision(), time.Now()
		}
		return false, nil
	}
	if errors.Is(err, jetstream.ErrKeyExists) {
		return false, nil // another was quicker
	}
	return err == nil, err
}

func (l *Lease) open(ctx context.Context) (jetstream.KeyValue, error) {
	js, err := jetstream.New(l.Conn)
	if err != nil {
		return nil, err
	}
	keys, err := js.KeyValue(ctx, bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket, Replicas: l.Replicas, MaxBytes: 1 << 20})
	}
	return keys, err
}

// release spares the next holder the wait.
func (l *Lease) release() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if l.keys != nil {
		_ = l.keys.Delete(ctx, l.Job, jetstream.LastRevision(l.revision)) // if this fails, the lease runs out
	}
}
