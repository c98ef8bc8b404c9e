package replay

import (
	"slices"
	"strings"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// lease is the history of a grant or a credential, whose issue is a T.
type lease[T any] struct {
	issues []entry[T]
	// revocation is the first one, or nil. Issuing again does not undo it.
	revocation *schema.Record
	expiry     func(*T) time.Time
	// erased is set if an issue may have been erased.
	erased bool
}

func (o *operation) grant(id string) lease[schema.CapabilityGranted] {
	stored := o.get(keyOf(schema.ByGrant, id))
	events := stored.events
	return lease[schema.CapabilityGranted]{
		issues: entries[schema.CapabilityGranted](events), revocation: firstOf[schema.CapabilityRevoked](events),
		expiry: func(g *schema.CapabilityGranted) time.Time { return g.ExpiresAt }, erased: stored.lostControl(),
	}
}

func (o *operation) credential(id string) lease[schema.CredentialIssued] {
	stored := o.get(keyOf(schema.ByCredential, id))
	events := stored.events
	return lease[schema.CredentialIssued]{
		issues: entries[schema.CredentialIssued](events), revocation: firstOf[schema.CredentialRevoked](events),
		expiry: func(c *schema.CredentialIssued) time.Time { return c.ExpiresAt }, erased: stored.lostControl(),
	}
}

func firstOf[T any](sorted []*schema.Record) *schema.Record {
	if found := entries[T](sorted); len(found) > 0 {
		return found[0].Record
	}
	return nil
}

// termsAt returns the last issue at or before m, or else the first. Issues of
// the same instant are all returned, and each must hold.
func (l lease[T]) termsAt(m moment) []entry[T] {
	if issued := upTo(l.issues, m); len(issued) > 0 || len(l.issues) == 0 {
		return latest(issued)
	}
	return latest(upTo(l.issues, l.issues[0].at()))
}

// lapses returns how the lease had expired or been revoked by m.
func (l lease[T]) lapses(m moment) []fault {
	var faults []fault
	if l.revocation != nil {
		if revoked := momentOf(l.revocation); !revoked.after(m) {
			faults = append(faults, faultf("had been revoked at %s", revoked).between(revoked, m).shownBy(l.revocation.ID))
		}
	}
	for _, issue := range l.termsAt(m) {
		if expiry := deadline(issue.Record, l.expiry(issue.event)); !expiry.after(m) {
			problem := faultf("had expired at %s", expiry).between(expiry, m).shownBy(issue.ID).unlessErased(l.erased)
			problem.uncertain = problem.uncertain || len(justAfter(l.issues, m)) > 0
			faults = append(faults, problem)
		}
	}
	return faults
}

// faults returns why the lease was not in force at m.
func (l lease[T]) faults(m moment) []fault {
	faults := l.lapses(m)
	if len(l.issues) > 0 && l.issues[0].at().after(m) {
		issue := l.issues[0]
		problem := faultf("was not issued until %s", issue.at()).between(issue.at(), m).shownBy(issue.ID)
		faults = append(faults, problem.unlessErased(l.erased))
	}
	return faults
}

// coverageFault says what a grant did not cover of a decision and its action.
func (o *operation) coverageFault(g *schema.CapabilityGranted, d *schema.SecurityDecision) fault {
	switch {
	case differ(g.Principal, d.Principal):
		return faultf("was for the principal %s, not %s", g.Principal, d.Principal)
	case !covers(g.Operation, d.RequestedCapability):
		return faultf("was for the operation %s, not %s", g.Operation, d.RequestedCapability)
	case !covers(g.Resource, d.Resource):
		return faultf("was for the resource %s, not %s", clip(g.Resource), clip(d.Resource))
	case differ(g.IntentID, d.IntentID):
		return faultf("was for the intent %s, not %s", g.IntentID, d.IntentID)
	case g.IntentVersion != nil && d.IntentVersion != nil && *g.IntentVersion != *d.IntentVersion:
		return faultf("was for intent version %d, not %d", *g.IntentVersion, *d.IntentVersion)
	}
	for _, action := range o.actions {
		if differ(g.CandidateHash, action.event.ContentHash) {
			return faultf("was for another hash than that of the action %s", action.ID)
		}
	}
	return fault{}
}

// covers reports whether value fits a pattern in which * is any run of
// characters. If either is absent they are not compared.
func covers(pattern, value string) bool {
	if pattern == "" || value == "" || pattern == value {
		return true
	}
	parts := strings.Split(pattern, "*")
	rest, fits := strings.CutPrefix(value, parts[0])
	if !fits || len(parts) == 1 {
		return false
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, fits = strings.Cut(rest, part); !fits {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

func (o *operation) intent(id string) []entry[schema.IntentUpdated] {
	return entries[schema.IntentUpdated](o.get(keyOf(schema.ByIntent, id)).events)
}

// cancellation returns the one that stands after some updates, or one whose
// Record is nil. An update to a lower version does not undo it.
func cancellation(sorted []entry[schema.IntentUpdated]) (standing entry[schema.IntentUpdated]) {
	for _, update := range sorted {
		switch {
		case standing.Record != nil && *update.event.IntentVersion < *standing.event.IntentVersion:
		case update.event.Status == schema.IntentCancelled:
			standing = update
		default:
			standing = entry[schema.IntentUpdated]{}
		}
	}
	return standing
}

// recovering reports whether the decision's grant, as it stood at the check, is for recovery.
func (o *operation) recovering(c check) bool {
	terms := o.grant(c.decision.event.CredentialGrant).termsAt(c.at)
	return len(terms) > 0 && !slices.ContainsFunc(terms, func(g entry[schema.CapabilityGranted]) bool {
		return !strings.EqualFold(g.event.Purpose, "recovery")
	})
}

// credentialGrants returns the grants that an execution's credential was issued
// under, if no governing decision cites one. Otherwise the cited grant is the one checked.
func (o *operation) credentialGrants(try *attempt, e execution) (grants []string) {
	if try.citing(grantCited).Record == nil {
		for _, terms := range o.credential(e.event.CredentialID).termsAt(try.at) {
			grants = append(grants, terms.event.GrantID)
		}
	}
	return sortedSet(grants)
}

// levelFault reports a principal whose level at m was too low. One that was never given a level is not judged.
func (o *operation) levelFault(principal string, m moment, tooLow func(schema.Level) bool) fault {
	stored := o.get(keyOf(schema.ByAuthority, principal))
	changes := entries[schema.AuthorityChanged](stored.events)
	earlier := upTo(changes, m)
	change := last(earlier)
	if change.Record == nil || !tooLow(change.event.Level) {
		return fault{}
	}
	enough := func(c entry[schema.AuthorityChanged]) bool { return c.Record == nil || !tooLow(c.event.Level) }
	previous := last(earlier[:len(earlier)-1])
	problem := faultf("comes from %s, who was then at level %s", principal, change.event.Level).shownBy(change.ID)
	problem.uncertain = slices.ContainsFunc(justAfter(changes, m), enough) || (enough(previous) && change.at().near(m))
	return problem.unlessErased(stored.lostControl())
}
