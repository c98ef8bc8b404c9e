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

// passage is one attempt to pass the gates: an execution, or the final state
// of an operation that was never executed.
type passage struct {
	// at is the execution's moment, or else endOfTime.
	at moment
	// starts are the attempt's events at that moment, usually one. None means that it was not executed.
	starts []execution
	// follows is the attempt's previous passage, or nil.
	follows *passage
	// execution merges starts, and has the attempt's last status.
	execution schema.Execution
	// governing has one decision for each policy, the default policy's first.
	governing []decision

	principal, onBehalfOf, resource string
	review
}

func (p *passage) executed() bool { return len(p.starts) > 0 }

// id is the execution's.
func (p *passage) id() string { return last(p.starts).ID }

// shown returns the decision that explanations show, or one whose Record is nil.
func (p *passage) shown() decision {
	if len(p.governing) == 0 {
		return decision{}
	}
	return p.governing[0]
}

// citing returns the first governing decision that has a field, or one whose Record is nil.
func (p *passage) citing(field func(*schema.SecurityDecision) string) decision {
	for _, d := range p.governing {
		if field(d.event) != "" {
			return d
		}
	}
	return decision{}
}

func grantCited(d *schema.SecurityDecision) string  { return d.CredentialGrant }
func intentCited(d *schema.SecurityDecision) string { return d.IntentID }

func (p *passage) lifted(d decision) bool { return liftable(d.event.Decision) && p.approved }

// denials returns the governing decisions that neither allow nor were lifted.
func (p *passage) denials() []decision {
	return filter(p.governing, func(d decision) bool { return !allows(d) && !p.lifted(d) })
}

func (p *passage) allowed() bool { return len(p.governing) > 0 && len(p.denials()) == 0 }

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
func (p *passage) attribute(actions []entry[schema.Provenance]) {
	fill := func(from *schema.Envelope, resource string) {
		p.principal = cmp.Or(p.principal, from.Principal)
		p.onBehalfOf = cmp.Or(p.onBehalfOf, from.OnBehalfOf)
		p.resource = cmp.Or(p.resource, resource)
	}
	for _, d := range p.governing {
		fill(d.event.Common(), d.event.Resource)
	}
	for _, action := range actions {
		fill(action.event.Common(), action.event.Resource)
	}
	fill(p.execution.Common(), p.execution.Resource)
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
func checks(passages []*passage) []check {
	var list []check
	seen := map[uint64]bool{}
	for _, p := range passages {
		for _, d := range p.governing {
			if allows(d) && !seen[d.Position] {
				seen[d.Position] = true
				list = append(list, check{d, d.at()})
			}
			if p.executed() {
				list = append(list, check{d, p.at})
			}
		}
	}
	return list
}
