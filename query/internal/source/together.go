package source

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// Job is a piece of replay that reads from the source that it is given.
type Job func(replay.Skimmer) error

var errAbandoned = errors.New("another replay has failed")

// Together runs jobs in turns, never two at once. A job is paused when it asks
// for a key that is not held, and when all are paused one round trip serves
// them all. It stops at the first error.
func (c *Cache) Together(ctx context.Context, jobs []Job) error {
	var failure error
	waiting := make([]func() ([]schema.Key, bool), len(jobs))
	for i, job := range jobs {
		resume, stop := iter.Pull(func(pause func([]schema.Key) bool) {
			if err := job(turn{c, pause}); failure == nil {
				failure = err
			}
		})
		defer stop()
		waiting[i] = resume
	}
	for len(waiting) > 0 && failure == nil {
		var wanted []schema.Key
		waiting = slices.DeleteFunc(waiting, func(resume func() ([]schema.Key, bool)) bool {
			keys, paused := resume()
			wanted = append(wanted, keys...)
			return !paused
		})
		if failure == nil {
			failure = c.load(ctx, wanted, true)
		}
	}
	return failure
}

// turn is the source of one job.
type turn struct {
	cache *Cache
	pause func([]schema.Key) bool
}

func (t turn) Lookup(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return t.lookup(ctx, keys, false)
}

func (t turn) Skim(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return t.lookup(ctx, keys, true)
}

func (t turn) lookup(ctx context.Context, keys []schema.Key, skim bool) ([][]*schema.Record, error) {
	if results, all := t.cache.heldAll(keys, skim); all {
		return results, nil
	}
	if !t.pause(keys) {
		return nil, errAbandoned
	}
	return t.cache.lookup(ctx, keys, skim)
}
