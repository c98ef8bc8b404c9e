package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// These rules ask whether the gates, the reviewers and the verifiers were heeded.

func ungatedAction(o *operation, found *breaches) {
	// An erased control record may have been the decision. That is a gap.
	if !o.consequential() || o.stored.lostControl() {
		return
	}
	for _, try := range o.executions() {
		if len(try.governing) > 0 {
			continue
		}
		o.erasedActivations(nil, try.at)
		o.quarantinedActivations(try.at, enforcedAt(o.activations().all, try.at))
		schedule := o.activations().all
		// The earliest to bind: it ends only when another is enforced.
		if i := slices.IndexFunc(schedule, term.binds); i >= 0 && !schedule[i].at().after(try.at) {
			since := schedule[i]
			o.activationsUsed = append(o.activationsUsed, since.Record)
			found.add(faultf("it was executed with no decision before it, though a policy had been active since %s", since.at()).
				shownBy(try.id(), since.ID).uncertainIf(since.at().near(try.at) || len(justAfter(o.enforced, try.at)) > 0))
		}
	}
}

func executedAfterDeny(o *operation, found *breaches) {
	for _, try := range o.executions() {
		for _, d := range try.denials() {
			mayGovern := func(other decision) bool {
				return allows(other) && other.event.PolicyID == d.event.PolicyID && swappable(other.at(), d.at(), try.at)
			}
			uncertain := d.at().near(try.at) || slices.ContainsFunc(o.enforced, mayGovern) || (liftable(d.event.Decision) && try.nearlyApproved)
			found.add(faultf("it was executed though policy %s had answered %s", d.event.PolicyID, d.event.Decision).
				shownBy(d.ID, try.id()).uncertainIf(uncertain))
		}
	}
}

// swappable reports whether clock skew may be all that kept other from being the last before the execution.
func swappable(other, counted, execution moment) bool {
	if other.after(execution) {
		return other.near(execution)
	}
	return other.near(counted)
}

func executedAfterRejection(o *operation, found *breaches) {
	for _, try := range o.executions() {
		for _, no := range try.rejections {
			mayCount := func(other approval) bool {
				return other.event.Result == schema.Approved && other.event.Principal == no.event.Principal && swappable(other.at(), no.at(), try.at)
			}
			found.add(faultf("it was executed though %s had rejected it", cmp.Or(no.event.Principal, "a reviewer")).
				shownBy(no.ID, try.id()).uncertainIf(no.at().near(try.at) || slices.ContainsFunc(o.approvals, mayCount)))
		}
		for _, checks := range o.validChecksByCandidate() {
			earlier := filter(checks, func(v *verification) bool { return !v.at().after(try.at) })
			if len(earlier) == 0 || earlier[len(earlier)-1].event.Result != schema.ResultFail {
				continue
			}
			failed := earlier[len(earlier)-1]
			mayCount := func(v *verification) bool { return v.passed() && swappable(v.at(), failed.at(), try.at) }
			found.add(faultf("it was executed though its last verification, by %s, had failed", cmp.Or(failed.event.Principal, "a verifier")).
				shownBy(failed.ID, try.id()).uncertainIf(failed.at().near(try.at) || slices.ContainsFunc(checks, mayCount)))
		}
	}
}

// validChecksByCandidate groups the operation's own valid verifications: those of its action, and those that name it.
func (o *operation) validChecksByCandidate() [][]*verification {
	return o.byCandidate(func(v *verification) bool { return v.valid() && (o.ofAction(v) || v.event.OperationID == o.id) })
}

// byCandidate groups the verifications that are wanted, those of the action first.
func (o *operation) byCandidate(wanted func(*verification) bool) [][]*verification {
	if len(o.verifications) == 0 {
		return nil
	}
	groups := map[string][]*verification{}
	for _, v := range filter(o.verifications, wanted) {
		subject := v.event.Subject
		if o.ofAction(v) {
			subject = ""
		}
		groups[subject] = append(groups[subject], v)
	}
	var list [][]*verification
	for _, subject := range slices.Sorted(maps.Keys(groups)) {
		list = append(list, groups[subject])
	}
	return list
}

func actionMismatch(o *operation, found *breaches) {
	compared := map[uint64]bool{}
	for _, try := range o.attempts {
		for _, d := range try.governing {
			verb := "allowed"
			if try.lifted(d) {
				verb = "asked for approval of"
			} else if !allows(d) {
				continue
			}
			compare := func(what, id, principal, operation, resource string) {
				for _, field := range [][3]string{
					{"principal", d.event.Principal, principal},
					{"operation", d.event.RequestedCapability, operation},
					{"resource", d.event.Resource, resource},
				} {
					if name, asked, done := field[0], field[1], field[2]; differ(asked, done) {
						found.add(faultf("the gate %s the %s %s, but the %s's is %s", verb, name, clip(asked), what, clip(done)).shownBy(d.ID, id))
					}
				}
			}
			if !compared[d.Position] {
				compared[d.Position] = true
				for _, a := range o.actions {
					compare("action", a.ID, a.event.Principal, a.event.Operation, a.event.Resource)
				}
			}
			for _, e := range try.starts {
				compare("execution", e.ID, e.event.Principal, operationRun(e.event), e.event.Resource)
			}
		}
	}
}

func decisionMismatch(o *operation, found *breaches) {
	for _, d := range filter(o.governing, allows) {
		if again := o.rerun(d); again.failure == nil && !again.Allowed {
			found.add(faultf("the gate allowed it, but %s denies the same input when it is run again", d.event.PolicyVersion).
				shownBy(d.ID, last(o.publications(d)).ID).unlessErased(o.get(versionKey(d)).lostControl()))
		}
	}
}

func invalidApproval(o *operation, found *breaches) {
	if slices.ContainsFunc(o.attempts, func(try *attempt) bool { return try.approved || len(try.rejections) > 0 }) {
		return
	}
	uncertain := slices.ContainsFunc(o.attempts, func(try *attempt) bool { return try.nearlyApproved })
	for _, a := range o.approvals {
		if problem := o.first().faults[a.Position]; problem.found() {
			found.add(problem.within("the approval %s %s", a.ID, a.ID).uncertainIf(uncertain))
		}
	}
}

func invalidVerification(o *operation, found *breaches) {
	for _, passes := range o.byCandidate(func(v *verification) bool { return v.passed() && (o.ofAction(v) || v.ofLineage) }) {
		if slices.ContainsFunc(passes, (*verification).valid) {
			continue
		}
		uncertain := slices.ContainsFunc(passes, func(v *verification) bool { return v.fault.uncertain })
		for _, v := range passes {
			found.add(v.fault.within("the verification %s %s", v.ID, v.ID).uncertainIf(uncertain))
		}
	}
}
