// Package policy answers questions about a tenant's policies: what was
// published and in force when, how versions differ, and what a candidate would
// have decided. Events that a runtime sent have no authority, and are left out.
package policy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// History returns publications and activations, oldest first. Erased ones are
// listed whatever was asked for, since their policy and time are not known.
func History(ctx context.Context, view *store.View, which api.PolicyHistoryRequest) ([]api.PolicyChange, error) {
	published, err := publications(ctx, view)
	if err != nil {
		return nil, err
	}
	found, err := view.Lookup(ctx, []schema.Key{typeKey(schema.TypePolicyActivated)})
	if err != nil {
		return nil, err
	}
	changes := append(published, activations(found[0], published)...)
	slices.SortStableFunc(changes, byTime)
	return slices.DeleteFunc(changes, func(c api.PolicyChange) bool {
		outside := c.Time.Before(which.Since) || !which.Until.IsZero() && !c.Time.Before(which.Until)
		return c.Change != api.ChangeErased && (outside || cmp.Or(which.PolicyID, c.PolicyID) != c.PolicyID)
	}), nil
}

// At returns the activations in force at a time, by policy, and then the erased changes.
func At(ctx context.Context, view *store.View, policyID string, at time.Time) ([]api.PolicyInForce, error) {
	changes, err := History(ctx, view, api.PolicyHistoryRequest{PolicyID: policyID})
	var inForce, erased []api.PolicyInForce
	for _, c := range changes {
		state := string(c.Change)
		switch {
		case c.Change == api.ChangeErased:
			erased = append(erased, api.PolicyInForce{State: "unknown", PolicyChange: c})
			continue
		case c.Change == api.ChangePublished || at.Before(c.Time) || c.Until != nil && !at.Before(*c.Until):
			continue
		case c.Change != api.ChangeShadow && c.Superseded != nil && !at.Before(*c.Superseded):
			state = "grace"
		case c.Change == api.ChangeRollback:
			state = string(api.ChangeEnforced)
		}
		inForce = append(inForce, api.PolicyInForce{State: state, PolicyChange: c})
	}
	slices.SortStableFunc(inForce, func(a, b api.PolicyInForce) int { return cmp.Compare(a.PolicyID, b.PolicyID) })
	return append(inForce, erased...), err
}

func typeKey(t schema.Type) schema.Key { return schema.Key{Kind: schema.ByType, Value: string(t)} }

func byTime(a, b api.PolicyChange) int { return a.Time.Compare(b.Time) }

func refOf(r *schema.Record) replay.Ref {
	return replay.Ref{ID: r.ID, Position: r.Position, Time: r.Time(), Producer: r.Producer}
}

// publications reads a few at a time, since each may hold a mebibyte of text.
func publications(ctx context.Context, view *store.View) ([]api.PolicyChange, error) {
	key := view.HashKey(typeKey(schema.TypePolicyPublished))
	found, err := view.Positions(ctx, []uint64{key})
	if err != nil {
		return nil, err
	}
	var changes []api.PolicyChange
	for positions := range slices.Chunk(found[key], 64) {
		rows, err := view.At(ctx, positions)
		if err != nil {
			return nil, err
		}
		for _, position := range positions {
			if change, ok := publicationOf(rows[position].Record()); ok {
				changes = append(changes, change)
			}
		}
	}
	slices.SortStableFunc(changes, byTime)
	markConflicts(changes)
	return changes, nil
}

func erasedChange(r *schema.Record) (api.PolicyChange, bool) {
	return api.PolicyChange{Ref: refOf(r), Change: api.ChangeErased}, r.Erased == schema.WhollyErased && r.Role == schema.Control
}

func publicationOf(r *schema.Record) (api.PolicyChange, bool) {
	event, ok := r.Event.(*schema.PolicyPublished)
	if !ok || r.Forged() {
		return erasedChange(r)
	}
	return api.PolicyChange{
		Ref: refOf(r), Change: api.ChangePublished, PolicyID: event.PolicyID, Version: event.PolicyVersion,
		Principal: replay.Optional(event.Principal), Language: replay.Optional(event.Language), Digest: replay.Optional(replay.Digest(event)),
		ReleaseID: replay.Optional(event.ReleaseID), IncidentID: replay.Optional(event.IncidentID), WithoutText: len(event.Modules) == 0,
	}, true
}

type versionName struct{ policy, version string }

func nameOf(c api.PolicyChange) versionName { return versionName{c.PolicyID, c.Version} }

func markConflicts(published []api.PolicyChange) {
	digests, conflicting := map[versionName]replay.Optional{}, map[versionName]bool{}
	for _, c := range published {
		if earlier, seen := digests[nameOf(c)]; seen && earlier != c.Digest {
			conflicting[nameOf(c)] = true
		}
		digests[nameOf(c)] = c.Digest
	}
	for i, c := range published {
		published[i].Conflicting = conflicting[nameOf(c)]
	}
}

// activations describes each with the last text of its version published by then, or else the first.
func activations(records []*schema.Record, published []api.PolicyChange) (changes []api.PolicyChange) {
	texts := map[versionName][]api.PolicyChange{}
	for _, c := range published {
		texts[nameOf(c)] = append(texts[nameOf(c)], c)
	}
	enforced, firstEnforced := map[string]string{}, map[versionName]int{}
	for i, a := range replay.Activations(records) {
		event := a.Record.Event.(*schema.PolicyActivated)
		c := api.PolicyChange{
			Ref: a.Ref, Change: api.ChangeKind(a.Mode), PolicyID: a.PolicyID, Version: a.Version, Superseded: a.Superseded, Until: a.Until,
			Principal: replay.Optional(event.Principal), IncidentID: replay.Optional(event.IncidentID),
		}
		for n, text := range texts[nameOf(c)] {
			if n == 0 || !text.Time.After(c.Time) {
				c.Language, c.Digest, c.ReleaseID, c.Conflicting = text.Language, text.Digest, text.ReleaseID, text.Conflicting
				c.WithoutText = text.WithoutText
			}
		}
		if a.Mode == schema.Enforce {
			c.Change, c.Replaces, c.GraceSeconds = api.ChangeEnforced, replay.Optional(enforced[c.PolicyID]), event.GraceSeconds
			if first, before := firstEnforced[nameOf(c)]; !before {
				firstEnforced[nameOf(c)] = i
			} else if first < firstEnforced[versionName{c.PolicyID, enforced[c.PolicyID]}] {
				c.Change = api.ChangeRollback
			}
			enforced[c.PolicyID] = c.Version
		}
		changes = append(changes, c)
	}
	for _, record := range records {
		if change, erased := erasedChange(record); erased {
			changes = append(changes, change)
		}
	}
	return changes
}
