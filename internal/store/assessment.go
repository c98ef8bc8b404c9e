package store

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Reading records that a replay depended on a hashed key.
type Reading struct {
	Key, Reader uint64
	// Horizon is the latest time that the replay had seen.
	Horizon time.Time
}

// Assessment is one step of the assessor: all that changed because of the
// positions from After up to Reached.
type Assessment struct {
	Tenant         string
	After, Reached uint64
	Verdicts       []*Verdict
	Readings       []Reading
}

// markers are numbers that no position reaches. A step puts one into each of
// its inserts, to show later that the insert has survived.
const markers = 1 << 63

// markerKept is the condition that both of a step's inserts have survived. Its argument is markers.
const markerKept = `marker = 0 OR (marker IN (SELECT position FROM verdicts WHERE position >= ?)
	AND marker IN (SELECT reader FROM readers WHERE key = 0))`

// recentSteps is the time from which a power cut may have taken inserts.
const recentSteps = "(SELECT max(at) FROM assessments) - INTERVAL 1 HOUR"

// saveAssessments stores steps of any tenants, on the terms of [Pool.Save].
func (s *Store) saveAssessments(ctx context.Context, writer Writer, steps []*Assessment) error {
	if len(steps) == 0 {
		return nil
	}
	marker, err := s.insertMarked(ctx, writer, steps...)
	if err != nil {
		return err
	}
	return s.insert(ctx, "assessments (tenant, after, reached, marker)",
		pluck(steps, func(a *Assessment) string { return a.Tenant }),
		pluck(steps, func(a *Assessment) uint64 { return a.After }),
		pluck(steps, func(a *Assessment) uint64 { return a.Reached }),
		slices.Repeat([]uint64{marker}, len(steps)))
}

// insertMarked stores verdicts and readings, and returns their marker, or 0 if there are none.
func (s *Store) insertMarked(ctx context.Context, writer Writer, steps ...*Assessment) (uint64, error) {
	marker, tenants := markers|rand.Uint64(), []string{steps[0].Tenant}
	verdicts := []*Verdict{{Tenant: tenants[0], Position: marker, Dropped: 1, Time: time.Unix(0, 0)}}
	readings := []Reading{{Reader: marker, Horizon: time.Unix(0, 0)}}
	for _, a := range steps {
		verdicts, readings = append(verdicts, a.Verdicts...), append(readings, a.Readings...)
		tenants = append(tenants, slices.Repeat([]string{a.Tenant}, len(a.Readings))...)
	}
	if len(verdicts) == 1 && len(readings) == 1 {
		return 0, nil
	}
	// Verdicts made from a ClickHouse that had lost rows must not be stored at all.
	if err := s.CheckWriter(ctx, writer); err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.Go(func() error { return s.insertVerdicts(ctx, verdicts) })
	group.Go(func() error {
		return s.insert(ctx, "readers (tenant, key, reader, horizon)", tenants,
			pluck(readings, func(r Reading) uint64 { return r.Key }),
			pluck(readings, func(r Reading) uint64 { return r.Reader }),
			pluck(readings, func(r Reading) time.Time { return r.Horizon }))
	})
	return marker, group.Wait()
}

// Assessed returns how many positions of the view the verdicts take into account.
func (v *View) Assessed(ctx context.Context) (uint64, error) {
	var reached uint64
	err := v.store.each(v.scope(ctx, false), scanTo(&reached), "SELECT reached FROM assessments ORDER BY tenant DESC, at DESC LIMIT 1"+briefly)
	return min(reached, v.size), err
}

// Activity changes with every commit, step and slice, and when any is lost.
type Activity struct {
	commits, steps, slices uint64
	lastCommit             int64
}

// Activity returns the store's, at the cost of one short query.
func (s *Store) Activity(ctx context.Context) (a Activity, err error) {
	err = s.each(ctx, scanTo(&a.commits, &a.lastCommit, &a.steps, &a.slices), `SELECT count(), max(committed_at),
		assumeNotNull((SELECT count() FROM assessments)), assumeNotNull((SELECT count() FROM rejudgings)) FROM commits`+briefly)
	return a, err
}

// AllAssessed returns how far each tenant's verdicts reach.
func (s *Store) AllAssessed(ctx context.Context) (map[string]uint64, error) {
	return s.perTenant(ctx, "SELECT tenant, argMax(reached, at) FROM assessments GROUP BY tenant")
}

// ReceivedAt returns when the event at one position of each of some tenants was received.
func (s *Store) ReceivedAt(ctx context.Context, positions map[string]uint64) (map[string]time.Time, error) {
	received, tenants := map[string]time.Time{}, slices.Collect(maps.Keys(positions))
	if len(tenants) == 0 {
		return received, nil
	}
	wanted := numberSet("wanted", pluck(tenants, func(tenant string) uint64 { return positions[tenant] }))
	wanted.tenants = tenants
	return received, s.each(ctx, pairs(func(tenant string, at time.Time) { received[tenant] = at }),
		"SELECT tenant, received FROM events WHERE (tenant, position) IN wanted", wanted)
}

// RewindLostAssessments moves each tenant's progress back to the first step
// that ClickHouse has lost, or lost a part of.
func (s *Store) RewindLostAssessments(ctx context.Context) error {
	since, err := s.suspectSince(ctx)
	if err != nil {
		return fmt.Errorf("check the assessor's older steps: %w", err)
	}
	whole, err := s.perTenant(ctx, "SELECT tenant, argMax(reached, at) FROM assessments WHERE at < "+since+" GROUP BY tenant")
	if err != nil {
		return err
	}
	claimed := map[string]uint64{}
	err = s.each(ctx, func(row scanner) error {
		var tenant string
		var after, reached uint64
		var kept bool
		err := row.Scan(&tenant, &after, &reached, &kept)
		if claimed[tenant] = reached; kept && after <= whole[tenant] {
			whole[tenant] = reached
		}
		return err
	}, "SELECT tenant, after, reached, toBool("+markerKept+") FROM assessments WHERE at >= "+since+" ORDER BY tenant, at", uint64(markers))
	if err != nil {
		return fmt.Errorf("check the assessor's last steps: %w", err)
	}
	var rewinds []*Assessment
	for tenant, reached := range claimed {
		if whole[tenant] < reached {
			rewinds = append(rewinds, &Assessment{Tenant: tenant, After: whole[tenant], Reached: whole[tenant]})
		}
	}
	if err := s.saveAssessments(ctx, 0, rewinds); err != nil {
		return err
	}
	return s.rewindLostSlices(ctx, since)
}

// stepsSampled is about how many of the older steps are looked up, at most.
const stepsSampled = 250_000

// suspectSince returns, as SQL, the time from which every step must be checked: the
// last hour, or all time if a sample of the older steps has lost an insert.
func (s *Store) suspectSince(ctx context.Context) (string, error) {
	const steps = "(SELECT at, marker FROM assessments UNION ALL SELECT at, marker FROM rejudgings)"
	var count, lost uint64
	if err := s.each(ctx, scanTo(&count), "SELECT count() FROM "+steps); err != nil {
		return "", err
	}
	every := count/stepsSampled + 1
	err := s.each(ctx, scanTo(&lost), "SELECT count() FROM "+steps+" WHERE at < "+recentSteps+` AND marker != 0 AND marker % ? = 0
		AND (marker NOT IN (SELECT position FROM verdicts WHERE position >= ? AND position % ? = 0)
		OR marker NOT IN (SELECT reader FROM readers WHERE key = 0 AND reader % ? = 0))`, every, uint64(markers), every, every)
	if lost > 0 {
		return "toDateTime64(0, 9)", err
	}
	return recentSteps, err
}
