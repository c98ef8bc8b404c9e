package source

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// Job is a piece of replay that reads from the source that it is given. It may
// also call [Cache.Held].
type Job func(replay.Skimmer) error

var errAbandoned = errors.New("another replay has failed")

// Together runs jobs side by side. A job is paused when it asks for a key that is not
// held, and when all are paused one round trip serves them all. It stops at the first error.
func (c *Cache) Together(ctx context.Context, jobs []Job) error {
	// One goes ahead, and loads what all need. Most of the others may then never pause, and so hold no memory meanwhile.
	const many = 64
	if c.earlier != nil && len(jobs) > many {
		if err := c.Together(ctx, jobs[:1]); err != nil {
			return err
		}
		jobs = jobs[1:]
	}
	turns := make([]*turn, len(jobs))
	for i, job := range jobs {
		t := &turn{cache: c}
		resume, stop := iter.Pull(func(pause func(request) bool) {
			t.pause = pause
			t.err = job(t)
		})
		defer stop()
		turns[i], t.resume = t, resume
	}
	for len(turns) > 0 {
		if err := takeTurns(turns); err != nil {
			return err
		}
		turns = slices.DeleteFunc(turns, func(t *turn) bool { return !t.paused })
		wanted := map[bool][]schema.Key{}
		for _, t := range turns {
			wanted[t.asked.skim] = append(wanted[t.asked.skim], t.asked.keys...)
		}
		for skim, keys := range wanted {
			if err := c.load(ctx, keys, skim); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeTurns runs each job until it pauses or ends. The cache does not change meanwhile.
func takeTurns(turns []*turn) error {
	var group errgroup.Group
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(turns)) {
		group.Go(func() (err error) {
			for i := taken.Add(1); i <= int64(len(turns)) && err == nil; i = taken.Add(1) {
				t := turns[i-1]
				t.asked, t.paused = t.resume()
				err = t.err
			}
			return err
		})
	}
	return group.Wait()
}

type request struct {
	keys []schema.Key
	skim bool
}

// turn is one job, and its source.
type turn struct {
	cache  *Cache
	pause  func(request) bool
	resume func() (request, bool)

	paused bool
	asked  request
	err    error
}

func (t *turn) Lookup(_ context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return t.await(request{keys, false})
}

func (t *turn) Skim(_ context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return t.await(request{keys, true})
}

func (t *turn) await(r request) ([][]*schema.Record, error) {
	for {
		if results, all := t.cache.heldAll(r.keys, r.skim); all {
			return results, nil
		}
		if !t.pause(r) {
			return nil, errAbandoned
		}
	}
}
