package store

import (
	"context"
	"fmt"
	"slices"
)

// Rejudging is a pass that judges a tenant's history again, in the order of the ledger.
// Verdicts stay readable until it replaces them. Only a tenant's latest pass counts.
type Rejudging struct {
	Tenant string
	// Pass numbers the tenant's passes from 1. It is 0 for one that is not stored.
	Pass uint64
	// Rules is the version that it judges by.
	Rules uint32
	// Size is the ledger's when the pass began, and Reached how many of those positions are done.
	Size, Reached uint64
}

// Done reports whether no position is left.
func (r Rejudging) Done() bool { return r.Reached >= r.Size }

// Awaits reports whether the pass has yet to replace a verdict.
func (r Rejudging) Awaits(v *Verdict) bool {
	return v.Position >= r.Reached && v.Position < r.Size && (v.AsOf <= r.Size || v.Rules != r.Rules)
}

const latestRejudgings = `SELECT tenant, pass, rules, size, reached FROM rejudgings
	ORDER BY tenant DESC, pass DESC, at DESC LIMIT 1`

func (v *View) latestRejudging(ctx context.Context) (Rejudging, error) {
	r := Rejudging{Tenant: v.tenant}
	err := v.store.each(v.scope(ctx, false), scanTo(&r.Tenant, &r.Pass, &r.Rules, &r.Size, &r.Reached), latestRejudgings+briefly)
	return r, err
}

// Rejudging returns the pass that brings the tenant's verdicts to a version of the rules.
// If the latest is for another version, that is one of the whole view which is not stored.
func (v *View) Rejudging(ctx context.Context, rules uint32) (Rejudging, error) {
	r, err := v.latestRejudging(ctx)
	if err != nil || r.Rules == rules {
		return r, err
	}
	// A new tenant's pass is stored before its first step, so it is read again after that.
	assessed, err := v.Assessed(ctx)
	if err != nil || assessed == 0 {
		return Rejudging{Tenant: v.tenant, Rules: rules}, err
	}
	if r, err = v.latestRejudging(ctx); err != nil || r.Rules == rules {
		return r, err
	}
	return Rejudging{Tenant: v.tenant, Rules: rules, Size: v.size}, nil
}

// Outdated counts the view's verdicts that are still to be judged again by a version of the rules.
func (v *View) Outdated(ctx context.Context, rules uint32) (count uint64, err error) {
	r, err := v.Rejudging(ctx, rules)
	if err != nil || r.Done() {
		return 0, err
	}
	err = v.query(ctx, scanTo(&count), `SELECT countIf(as_of <= ? OR rules != ?) FROM verdicts
		WHERE position >= ? AND position < ?`, r.Size, rules, r.Reached, r.Size)
	return count, err
}

// ToRejudge lists the tenants whose verdicts have not all been brought to a version of the rules.
func (s *Store) ToRejudge(ctx context.Context, rules uint32) (tenants []string, err error) {
	err = s.each(ctx, collect(&tenants), `SELECT DISTINCT tenant FROM assessments WHERE tenant NOT IN (
		SELECT tenant FROM rejudgings GROUP BY tenant HAVING argMax(rules = ? AND reached >= size, (pass, at)))`, rules)
	return tenants, err
}

// BeginRejudging stores a pass over a tenant's first positions. It takes the place of any unfinished one.
func (v *View) BeginRejudging(ctx context.Context, rules uint32, size uint64) (Rejudging, error) {
	last, err := v.latestRejudging(ctx)
	if err != nil {
		return last, err
	}
	r := Rejudging{Tenant: v.tenant, Pass: last.Pass + 1, Rules: rules, Size: size}
	return r, v.store.BeginPasses(ctx, []Rejudging{r})
}

// Passes returns each tenant's latest pass.
func (s *Store) Passes(ctx context.Context) (map[string]Rejudging, error) {
	passes := map[string]Rejudging{}
	var r Rejudging
	err := s.each(ctx, func(row scanner) error {
		err := row.Scan(&r.Tenant, &r.Pass, &r.Rules, &r.Size, &r.Reached)
		passes[r.Tenant] = r
		return err
	}, latestRejudgings+" BY tenant"+briefly)
	return passes, err
}

// BeginPasses stores passes of any tenants. Each must be numbered after its tenant's latest.
func (s *Store) BeginPasses(ctx context.Context, passes []Rejudging) error {
	return s.insertSlices(ctx, passes, 0, 0)
}

// SaveRejudged stores a slice of a pass, on the terms of [Pool.Save].
// The slice's After and Reached are positions of the pass.
func (s *Store) SaveRejudged(ctx context.Context, writer Writer, r Rejudging, slice *Assessment) error {
	marker, err := s.insertMarked(ctx, writer, slice)
	if err != nil {
		return err
	}
	r.Reached = slice.Reached
	return s.insertSlices(ctx, []Rejudging{r}, slice.After, marker)
}

func (s *Store) insertSlices(ctx context.Context, passes []Rejudging, after, marker uint64) error {
	return s.insert(ctx, "rejudgings (tenant, pass, rules, size, reached, after, marker)",
		pluck(passes, func(r Rejudging) string { return r.Tenant }), pluck(passes, func(r Rejudging) uint64 { return r.Pass }),
		pluck(passes, func(r Rejudging) uint32 { return r.Rules }), pluck(passes, func(r Rejudging) uint64 { return r.Size }),
		pluck(passes, func(r Rejudging) uint64 { return r.Reached }),
		slices.Repeat([]uint64{after}, len(passes)), slices.Repeat([]uint64{marker}, len(passes)))
}

// rewindLostSlices moves each pass since a time back to the first slice that ClickHouse has lost a part of.
func (s *Store) rewindLostSlices(ctx context.Context, since string) error {
	claimed, whole := map[string]Rejudging{}, map[string]uint64{}
	err := s.each(ctx, func(row scanner) error {
		var r Rejudging
		var after uint64
		var kept bool
		err := row.Scan(&r.Tenant, &r.Pass, &r.Rules, &r.Size, &after, &r.Reached, &kept)
		if claimed[r.Tenant] = r; kept && after <= whole[r.Tenant] {
			whole[r.Tenant] = r.Reached
		}
		return err
	}, `SELECT tenant, pass, rules, size, after, reached, toBool(at < `+since+` OR `+markerKept+`)
		FROM rejudgings WHERE (tenant, pass) IN (
			SELECT tenant, max(pass) FROM rejudgings GROUP BY tenant HAVING max(at) >= `+since+` AND max(reached) > 0)
		ORDER BY tenant, at`, uint64(markers))
	if err != nil {
		return fmt.Errorf("check the last slices that were judged again: %w", err)
	}
	for tenant, r := range claimed {
		if whole[tenant] < r.Reached {
			r.Reached = whole[tenant]
			if err := s.insertSlices(ctx, []Rejudging{r}, r.Reached, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// DropForgedVerdicts removes a tenant's verdicts that claim to cover more than
// its ledger has. No true verdict could outrank them.
func (s *Store) DropForgedVerdicts(ctx context.Context, tenant string) error {
	// The ledger is read last, since it may grow meanwhile.
	var claimed uint64
	if err := s.each(ctx, scanTo(&claimed), "SELECT max(as_of) FROM verdicts WHERE tenant = ?", tenant); err != nil {
		return err
	}
	now, err := s.View(ctx, tenant)
	if err != nil || claimed <= now.size {
		return err
	}
	err = s.conn.Exec(ctx, "ALTER TABLE verdicts DELETE WHERE tenant = ? AND as_of > ? SETTINGS mutations_sync = 1", tenant, now.size)
	if err != nil {
		return fmt.Errorf("remove forged verdicts: %w", err)
	}
	return nil
}

// Provisional is the Rules of a verdict that a limit of the machine cut short. No version has it.
const Provisional = 0

// ProvisionalVerdicts returns the positions of each tenant's provisional verdicts.
func (s *Store) ProvisionalVerdicts(ctx context.Context) (map[string][]uint64, error) {
	positions := map[string][]uint64{}
	err := s.each(ctx, pairs(func(tenant string, position uint64) {
		positions[tenant] = append(positions[tenant], position)
	}), "SELECT tenant, position FROM verdicts FINAL WHERE rules = ? AND dropped = 0", Provisional)
	return positions, err
}

// ReplaceVerdicts stores verdicts outside any step or pass. If they are lost, the earlier ones stand.
func (s *Store) ReplaceVerdicts(ctx context.Context, writer Writer, verdicts []*Verdict) error {
	if err := s.CheckWriter(ctx, writer); err != nil {
		return err
	}
	if err := s.sendVerdicts(ctx, verdicts); err != nil {
		return err
	}
	// What a verdict that was cut short had missed is news, though it is found late.
	return s.raise(ctx, verdicts, func(*Verdict) bool { return false })
}
