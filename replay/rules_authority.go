package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// These rules ask whether the authority that a decision cites held when it was checked.

func stalePolicy(o *operation, found *breaches) {
	for _, c := range o.checks {
		d := c.decision.event
		if d.PolicyVersion == "" {
			continue
		}
		history := o.activations().byPolicy[d.PolicyID]
		erased := o.erasedActivations(history, c.at)
		o.quarantinedActivations(c.at, enforcedAt(history, c.at))
		if len(history) == 0 || history[0].at().after(c.at) {
			o.addGap(GapMissingRecord, d.PolicyVersion, "no version of policy %s had been activated %s", d.PolicyID, c.when())
			continue
		}
		own := filter(history, func(t term) bool { return t.event.PolicyVersion == d.PolicyVersion })
		if i := slices.IndexFunc(own, func(t term) bool { return t.activeAt(c.at) }); i >= 0 {
			o.activationsUsed = append(o.activationsUsed, own[i].Record)
			continue
		}
		breach := faultf("it was decided under %s, which was not active %s", d.PolicyVersion, c.when()).shownBy(c.decision.ID, c.at.by.ID)
		if active := enforcedAt(history, c.at); active.Record != nil {
			o.activationsUsed = append(o.activationsUsed, active.Record)
			breach = faultf("it was decided under %s, but %s had been enforced for %s %s", d.PolicyVersion,
				active.event.PolicyVersion, span(c.at.time.Sub(active.Time())), c.when()).shownBy(c.decision.ID, c.at.by.ID, active.ID)
			breach.gist = fmt.Sprintf("%q for %q", d.PolicyVersion, active.event.PolicyVersion)
		}
		found.add(breach.at(c).unlessErased(erased).uncertainIf(slices.ContainsFunc(own, func(t term) bool {
			if t.at().after(c.at) {
				return t.binds() && t.at().near(c.at)
			}
			return t.binds() && (t.until.near(c.at) || t.superseded.near(t.at()))
		})))
	}
}

// span writes a duration as 14m or 2h3m, without the units that are zero.
func span(d time.Duration) string {
	if d < time.Minute {
		return d.Round(time.Millisecond).String()
	}
	return strings.Replace(strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s"), "h0m", "h", 1)
}

func staleIntent(o *operation, found *breaches) {
	for _, c := range o.checks {
		d := c.decision.event
		updates := o.intent(d.IntentID)
		earlier := upTo(updates, c.at)
		if len(earlier) == 0 || o.recovering(c) {
			continue
		}
		// An erased issue of the grant may have been for recovery, and an erased update may have undone a cancellation.
		grantErased, updateErased := o.grant(d.CredentialGrant).erased, o.get(keyOf(schema.ByIntent, d.IntentID)).lostControl()
		if i := slices.IndexFunc(earlier, func(u entry[schema.IntentUpdated]) bool {
			return d.IntentVersion != nil && *u.event.IntentVersion > *d.IntentVersion
		}); i >= 0 {
			newer := earlier[i]
			found.add(faultf("it was decided on version %d of the intent %s, but there was a version %d %s",
				*d.IntentVersion, d.IntentID, *newer.event.IntentVersion, c.when()).
				shownBy(c.decision.ID, c.at.by.ID, newer.ID).between(newer.at(), c.at).at(c).unlessErased(grantErased))
		}
		if current := cancellation(earlier); current.Record != nil {
			found.add(faultf("the intent %s had been cancelled %s", d.IntentID, c.when()).
				shownBy(c.decision.ID, c.at.by.ID, current.ID).between(current.at(), c.at).at(c).unlessErased(grantErased || updateErased))
		}
	}
}

func invalidGrant(o *operation, found *breaches) {
	for _, c := range o.checks {
		d := c.decision
		grant := o.grant(d.event.CredentialGrant)
		for _, problem := range grant.faults(c.at) {
			found.add(problem.within("%s %s", c.when()+", the grant "+d.event.CredentialGrant, d.ID, c.at.by.ID).at(c))
		}
		for _, terms := range grant.termsAt(c.at) {
			if problem := o.coverageFault(terms.event, d.event); problem.found() {
				found.add(problem.within("the grant %s %s", d.event.CredentialGrant, d.ID, terms.ID).unlessErased(grant.erased))
			}
		}
	}
}

func invalidCredential(o *operation, found *breaches) {
	for _, try := range o.executions() {
		var grants []string
		for _, d := range try.governing {
			grants = append(grants, d.event.CredentialGrant)
		}
		grants = sortedSet(grants)
		for _, e := range try.starts {
			id := e.event.CredentialID
			credential := o.credential(id)
			for _, problem := range credential.faults(try.at) {
				found.add(problem.within("when it was executed, the credential %s %s", id, e.ID))
			}
			for _, terms := range credential.termsAt(try.at) {
				if len(grants) > 0 && excludes(grants, terms.event.GrantID) {
					found.add(faultf("the credential %s belongs to the grant %s, not %s", id, terms.event.GrantID, grants[0]).
						shownBy(e.ID, terms.ID).unlessErased(credential.erased))
				}
			}
			for _, grant := range o.credentialGrants(try, e) {
				for _, problem := range o.grant(grant).lapses(try.at) {
					name := fmt.Sprintf("the grant %s of the credential %s", grant, id)
					found.add(problem.within("when it was executed, %s %s", name, e.ID).unlessErased(credential.erased))
				}
			}
		}
	}
}

func authorityExceeded(o *operation, found *breaches) {
	if !o.consequential() {
		return
	}
	for _, try := range o.executions() {
		tooLow := func(level schema.Level) bool {
			return level == schema.LevelObserve || level == schema.LevelPropose ||
				(level == schema.LevelSandbox && try.execution.SandboxProfile == "")
		}
		for _, principal := range sortedSet([]string{try.principal, try.execution.Principal}) {
			if problem := o.levelFault(principal, try.at, tooLow); problem.found() {
				found.add(problem.within("%s %s", "a consequential execution", try.id()))
			}
		}
	}
}
