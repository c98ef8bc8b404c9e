package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

type decision = entry[schema.SecurityDecision]

func allows(d decision) bool { return d.event.Decision == schema.Allow }

// liftable reports whether a valid approval stands in for an ALLOW after this answer.
func liftable(answer schema.Decision) bool {
	return answer == schema.AuthorityRequired || answer == schema.HumanSecurityReviewRequired
}

// attempt is one try at the gates: an execution, or the final state of an operation that
// was never executed. Several share an execution's number if its later events claim more.
type attempt struct {
	// at is the execution's moment, or else endOfTime.
	at moment
	// starts are the execution's events at that moment, usually one. None means that it was not executed.
	starts []execution
	// follows is the previous attempt of the same number, or nil.
	follows *attempt
	// execution merges starts, and has the last status of its number.
	execution schema.Execution
	// governing has one decision for each policy, the default policy's first.
	governing []decision

	principal, onBehalfOf, resource string
	review
}

func (try *attempt) executed() bool { return len(try.starts) > 0 }

// id is the execution's.
func (try *attempt) id() string { return last(try.starts).ID }

// shown returns the decision that explanations show, or one whose Record is nil.
func (try *attempt) shown() decision {
	if len(try.governing) == 0 {
		return decision{}
	}
	return try.governing[0]
}

// citing returns the first governing decision that has a field, or one whose Record is nil.
func (try *attempt) citing(field func(*schema.SecurityDecision) string) decision {
	for _, d := range try.governing {
		if field(d.event) != "" {
			return d
		}
	}
	return decision{}
}

func grantCited(d *schema.SecurityDecision) string  { return d.CredentialGrant }
func intentCited(d *schema.SecurityDecision) string { return d.IntentID }

func (try *attempt) lifted(d decision) bool { return liftable(d.event.Decision) && try.approved }

// denials returns the governing decisions that neither allow nor were lifted.
func (try *attempt) denials() []decision {
	return filter(try.governing, func(d decision) bool { return !allows(d) && !try.lifted(d) })
}

func (try *attempt) allowed() bool { return len(try.governing) > 0 && len(try.denials()) == 0 }

// governingAt returns each policy's last enforced decision at or before m.
func governingAt(enforced []decision, m moment) []decision {
	byPolicy := map[string]decision{}
	for _, d := range upTo(enforced, m) {
		byPolicy[d.event.PolicyID] = d
	}
	var governing []decision
	if d, ok := byPolicy[schema.DefaultPolicy]; ok {
		governing = append(governing, d)
		delete(byPolicy, schema.DefaultPolicy)
	}
	for _, id := range slices.Sorted(maps.Keys(byPolicy)) {
		governing = append(governing, byPolicy[id])
	}
	return governing
}

// attribute says who acted, for whom and on what: each from the governing
// decision, else the action, else the execution.
func (try *attempt) attribute(actions []entry[schema.Provenance]) {
	fill := func(from *schema.Envelope, resource string) {
		try.principal = cmp.Or(try.principal, from.Principal)
		try.onBehalfOf = cmp.Or(try.onBehalfOf, from.OnBehalfOf)
		try.resource = cmp.Or(try.resource, resource)
	}
	for _, d := range try.governing {
		fill(d.event.Common(), d.event.Resource)
	}
	for _, action := range actions {
		fill(action.event.Common(), action.event.Resource)
	}
	fill(try.execution.Common(), try.execution.Resource)
}

// check is a moment at which the authority behind a decision had to hold.
type check struct {
	decision decision
	at       moment
}

// when words the check for a finding's sentence.
func (c check) when() string {
	if c.at.by == c.decision.Record {
		return "when the gate allowed it"
	}
	return "when it was executed"
}

// checks returns the time of each governing ALLOW, and each execution with each of its governing decisions.
func checks(attempts []*attempt) []check {
	var list []check
	seen := map[uint64]bool{}
	for _, try := range attempts {
		for _, d := range try.governing {
			if allows(d) && !seen[d.Position] {
				seen[d.Position] = true
				list = append(list, check{d, d.at()})
			}
			if try.executed() {
				list = append(list, check{d, try.at})
			}
		}
	}
	return list
}
