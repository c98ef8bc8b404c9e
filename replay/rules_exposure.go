package replay

import (
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

func ruleOfTwoBroken(o *operation, found *breaches) {
	if !o.consequential() || o.supervised() {
		return
	}
	held := o.holding()
	o.gaps, o.missed = append(o.gaps, held.gaps...), append(o.missed, held.erased...)
	if untrusted, sensitive := held.untrusted, held.sensitive; untrusted.node != nil && sensitive.node != nil {
		breach := faultf("untrusted input (%s), sensitive data (%s) and a consequential action met with no valid approval",
			untrusted.node.id, sensitive.node.id).shownBy(untrusted.node.id, sensitive.node.id)
		if len(o.actions) > 0 {
			breach.evidence = append(breach.evidence, o.actions[0].ID)
		}
		found.add(breach.uncertainIf(untrusted.uncertain || sensitive.uncertain || o.first().nearlyApproved).
			unlessErased(untrusted.node.erased || held.guessed))
	}
}

// supervised reports whether a person approved the operation, or a verifier passed it and the gates allowed it.
func (o *operation) supervised() bool {
	try := o.first()
	return try.approved || (try.allowed() && slices.ContainsFunc(o.verifications, func(v *verification) bool {
		return o.ofAction(v) && v.passed() && v.valid() && v.at().before(try.at)
	}))
}

// actedAt is the moment of the first execution, else of the decision, else of the action.
func (o *operation) actedAt() moment {
	switch try := o.first(); {
	case try.executed():
		return try.at
	case len(try.governing) > 0:
		return try.shown().at()
	case len(o.actions) > 0:
		return o.actions[0].at()
	case len(o.stored.events) > 0:
		return momentOf(o.stored.events[0])
	}
	return endOfTime
}

// holding is what an operation's lineage and session held when it acted, promotions aside.
type holding struct {
	untrusted, sensitive witness
	// gaps are those of the session that bear on the answer, and erased the tombstones behind them.
	gaps   []Gap
	erased []*schema.Record
	// open is set if a property was not seen, but what is erased or cut off may have it.
	open bool
	// guessed is set if a witness from the session may have the wrong parents.
	guessed bool
}

// witness is a node that shows a property, or nil.
type witness struct {
	node *facts
	// uncertain is set when it may have come after the operation.
	uncertain bool
}

func (o *operation) ruleOfTwo() RuleOfTwo {
	held := o.holding()
	return RuleOfTwo{UntrustedInput: held.untrusted.node != nil, SensitiveData: held.sensitive.node != nil, StateChange: o.consequential()}
}

func (o *operation) holding() *holding {
	if o.held != nil {
		return o.held
	}
	held, acted := &holding{}, o.actedAt()
	o.held = held
	// What only a later decision cites had not been read, unless its own time says so.
	inTime := o.rootIDs(upTo(o.decisions, acted))
	var sum inheritance
	for _, root := range o.lineage.roots {
		if (root.recorded() && !root.records[0].at().after(acted)) || slices.Contains(inTime, root.id) {
			sum.add(root.inherited)
		}
	}
	if sum.untrusted() {
		held.untrusted.node = sum.weakest
	}
	if sum.dataClass().Sensitive() {
		held.sensitive.node = sum.secretest
	}
	for _, id := range o.sessions() {
		if held.untrusted.node == nil || held.sensitive.node == nil {
			o.addSession(held, o.session(id), acted)
		}
	}
	return held
}

func (o *operation) addSession(held *holding, s *session, acted moment) {
	take := func(w *witness, first occurrence, cause func(*inheritance) *facts) {
		if w.node == nil && first.by(acted) {
			*w = witness{cause(first.node.inherited), first.at.near(acted)}
			o.witnesses = append(o.witnesses, first.node)
			held.gaps = append(held.gaps, w.node.gaps...)
			if inherited := first.node.inherited; inherited.guessed {
				held.guessed, held.gaps = true, append(held.gaps, inherited.erased.gaps...)
			}
		}
	}
	take(&held.untrusted, s.untrusted, func(h *inheritance) *facts { return h.weakest })
	take(&held.sensitive, s.sensitive, func(h *inheritance) *facts { return h.secretest })
	if held.untrusted.node == nil || held.sensitive.node == nil {
		held.gaps, held.erased = append(held.gaps, s.erasures()...), append(held.erased, s.stored.tombstones...)
		if lost := s.erased.node; lost != nil && !s.erased.at.after(acted) {
			held.open, held.gaps = true, append(held.gaps, lost.inherited.erased.gaps...)
			o.witnesses = append(o.witnesses, lost)
		}
		cut := s.cut.node != nil && !s.cut.at.after(acted)
		if held.open = held.open || cut || len(s.stored.tombstones) > 0; cut {
			o.witnesses = append(o.witnesses, s.cut.node)
			held.gaps = append(held.gaps, Gap{GapTruncated, s.id,
				fmt.Sprintf("what the session %s inherited from the node %s on is unknown, because that lineage is too large", s.id, s.cut.node.id)})
		}
	}
}
