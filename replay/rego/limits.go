package rego

import (
	"context"
	"fmt"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/backtrail/backtrail/replay"
)

type limits struct {
	time time.Duration
	// heap is by how many bytes the process's live heap may grow meanwhile.
	heap uint64
}

// These protect the process from work that [meter] cannot see: compiling, and the inside
// of a built-in. They depend on the machine, so they lie far beyond what maxSteps allows.
var (
	compilationLimits = limits{time.Minute, 512 << 20}
	evaluationLimits  = limits{time.Minute, 512 << 20}
)

const (
	// watchInterval is how often slow work is held against its limits. Quick
	// work is done before the first look.
	watchInterval = 10 * time.Millisecond
	// maxAbandoned is how many runs that were told to stop, and have not, keep
	// a policy from starting more.
	maxAbandoned = 64
	// maxStringBytes is the most that one call of a built-in may build.
	maxStringBytes = 16 << 20
)

type limiter struct {
	limits    limits
	abandoned atomic.Int32
}

// limited runs work until it ends or passes a limit. It does not wait for work
// that it has cancelled, because a built-in may not notice for long.
func limited[T any](ctx context.Context, l *limiter, work func(topdown.Cancel) (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if l.abandoned.Load() >= maxAbandoned {
		return none, fmt.Errorf("earlier runs of the policy have not yet stopped; %w", replay.ErrInterrupted)
	}
	var result T
	done, cancel := make(chan error, 1), topdown.NewCancel()
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the Rego engine failed: %v", cause)
			}
			done <- err
		}()
		result, err = work(cancel)
	}()
	finished, err := l.limits.watch(ctx, done)
	if !finished {
		cancel.Cancel()
		l.abandoned.Add(1)
		go func() {
			_ = <-done //nolint:staticcheck // a cancelled run's error says nothing new
			l.abandoned.Add(-1)
		}()
	}
	if err != nil {
		return none, err
	}
	return result, nil
}

// watch returns the work's error, or else which limit it passed. Time is counted
// in ticks, so that a process that was paused does not blame the policy.
func (l limits) watch(ctx context.Context, done <-chan error) (finished bool, err error) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	least := ^uint64(0)
	for range l.time / watchInterval {
		select {
		case err := <-done:
			return true, err
		case <-ctx.Done():
			return false, ctx.Err()
		case <-ticker.C:
		}
		heap := liveHeap()
		if least = min(least, heap); heap-least > l.heap {
			return false, fmt.Errorf("the policy passed the memory limit of %d MiB; %w", l.heap>>20, replay.ErrInterrupted)
		}
	}
	return false, fmt.Errorf("the policy passed the time limit of %v; %w", l.time, replay.ErrInterrupted)
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func withinSize(bytes int) error {
	if bytes > maxStringBytes {
		return fmt.Errorf("its result could pass the size limit of %d MiB", maxStringBytes>>20)
	}
	return nil
}

// stringOf gives "" for any other type, which the built-in itself will refuse.
func stringOf(term *ast.Term) string {
	s, _ := term.Value.(ast.String)
	return string(s)
}

func boundedShift(operands []*ast.Term) error {
	const maxShift = 1 << 16
	if n, ok := operands[1].Value.(ast.Number); ok {
		if shift, ok := n.Int(); !ok || shift > maxShift {
			return fmt.Errorf("the limit of a shift is %d bits", maxShift)
		}
	}
	return nil
}

func boundedConcat(operands []*ast.Term) error {
	size := 0
	if parts, ok := operands[1].Value.(collection); ok {
		parts.Foreach(func(part *ast.Term) { size += len(stringOf(operands[0])) + len(stringOf(part)) })
	}
	return withinSize(size)
}

func boundedReplace(operands []*ast.Term) error {
	s := stringOf(operands[0])
	return withinSize(len(s) + strings.Count(s, stringOf(operands[1]))*len(stringOf(operands[2])))
}

// boundedRegexReplace assumes a match at every byte.
func boundedRegexReplace(operands []*ast.Term) error {
	return withinSize((len(stringOf(operands[0])) + 1) * (len(stringOf(operands[2])) + 1))
}
