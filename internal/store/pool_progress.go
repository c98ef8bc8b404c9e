package store

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// progress is how far each tenant's verdicts reach, as last read.
type progress struct {
	mu      sync.Mutex
	reached map[string]uint64
	// latest is the time of the last step that was read, by ClickHouse's clock.
	latest time.Time
	// reload is when all steps are to be read again, in case some were lost.
	reload time.Time
}

// Assessed returns how far each tenant's verdicts reach. Most calls read only the latest steps.
func (p *Pool) Assessed(ctx context.Context) (map[string]uint64, error) {
	// Reading all steps takes at most one part in this many of the time.
	const reloadShare = 100
	known := &p.progress
	known.mu.Lock()
	defer known.mu.Unlock()
	started, recent, reached := time.Now(), Period{}, map[string]uint64{}
	if started.Before(known.reload) {
		// Replicas' clocks differ, and an insert shows some time after it is dated.
		recent.Since, reached = known.latest.Add(-time.Minute), maps.Clone(known.reached)
	}
	var tenant string
	var size uint64
	var at time.Time
	err := p.store.each(ctx, func(row scanner) error {
		err := row.Scan(&tenant, &size, &at)
		if reached[tenant] = size; at.After(known.latest) {
			known.latest = at
		}
		return err
	}, "SELECT tenant, argMax(reached, at), max(at) FROM assessments WHERE "+recent.Contains("at")+" GROUP BY tenant"+briefly)
	if err != nil {
		known.reload = time.Time{}
		return nil, err
	}
	if known.reached = reached; recent.Since.IsZero() {
		known.reload = started.Add(reloadShare * time.Since(started))
	}
	return reached, nil
}

// ErrRewound means that another process has found that the verdicts which a step builds on are lost.
var ErrRewound = errors.New("the tenant's verdicts no longer reach as far")

type saving struct {
	*Assessment
	rewound bool
}

// Save stores a step, in the same inserts as other tenants'. It counts only if it is stored whole,
// and if ClickHouse has not restarted since the pool was made. The error may be [ErrRewound].
func (p *Pool) Save(ctx context.Context, step *Assessment) error {
	own := &saving{Assessment: step}
	err := p.saves.do(own, func(all []*saving) error {
		reached, err := p.Assessed(ctx)
		if err != nil {
			return err
		}
		var steps []*Assessment
		for _, s := range all {
			if s.rewound = reached[s.Tenant] < s.After; !s.rewound {
				steps = append(steps, s.Assessment)
			}
		}
		return p.store.saveAssessments(ctx, p.writer, steps)
	})
	if own.rewound {
		return ErrRewound
	}
	return err
}
