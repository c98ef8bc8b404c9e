package replay

import (
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

type approval = entry[schema.Approval]

// fault says why a record does not hold. The zero value means that it does.
type fault struct {
	// reason completes a sentence about the record: "had expired at 14:00".
	reason string
	// uncertain is set when clock skew could be the only cause.
	uncertain bool
	// erased is set when an erased record could be.
	erased bool
	// evidence holds the ids of the records that show it.
	evidence []string
	// gist, if set, is the same for faults that a finding need say only once.
	gist string
}

func faultf(format string, args ...any) fault { return fault{reason: fmt.Sprintf(format, args...)} }

func (f fault) shownBy(ids ...string) fault {
	f.evidence = ids
	return f
}

// between makes the fault rest on the order of two moments.
func (f fault) between(a, b moment) fault {
	f.uncertain = a.near(b)
	return f
}

func (f fault) found() bool { return f.reason != "" }

// review is where the reviewers stood at one attempt.
type review struct {
	// faults has, by position, why each "approved" is not valid.
	faults map[uint64]fault
	// approved is whether one is valid, and nearlyApproved whether clock skew may hide one that is.
	approved, nearlyApproved bool
	// rejections are the last answers that are "rejected".
	rejections []approval
}

func (o *operation) review(try *attempt) review {
	if len(o.approvals) == 0 {
		return review{}
	}
	answers := map[string]approval{}
	for _, a := range upTo(o.approvals, try.at) {
		answers[a.event.Principal] = a
	}
	result := review{faults: map[uint64]fault{}}
	for _, a := range o.approvals {
		lastAnswer := answers[a.event.Principal]
		if a.event.Result == schema.Rejected {
			if lastAnswer.Record == a.Record {
				result.rejections = append(result.rejections, a)
			}
			continue
		}
		problem := o.approvalScopeFault(a.event, try)
		if !problem.found() {
			problem = approvalTimeFault(a, lastAnswer, try)
		}
		result.faults[a.Position] = problem
		result.approved = result.approved || !problem.found()
		result.nearlyApproved = result.nearlyApproved || problem.uncertain
	}
	return result
}

func approvalTimeFault(a, lastAnswer approval, try *attempt) fault {
	switch expiry := deadline(a.Record, a.event.ExpiresAt); {
	case a.at().after(try.at):
		return faultf("was given after the execution").between(a.at(), try.at)
	case lastAnswer.Record != a.Record:
		problem := faultf("is not its reviewer's last answer")
		problem.uncertain = lastAnswer.at().near(try.at) || lastAnswer.at().near(a.at())
		return problem
	case try.executed() && !try.at.before(expiry):
		return faultf("had expired at %s", expiry).between(expiry, try.at)
	}
	return fault{}
}

// approvalScopeFault checks who approved, and that they approved this very thing.
func (o *operation) approvalScopeFault(a *schema.Approval, try *attempt) fault {
	switch {
	case a.Principal == "":
		return faultf("names no reviewer")
	case a.Principal == try.principal:
		return faultf("comes from the acting principal")
	case try.resource != "" && a.Resource != try.resource:
		return faultf("does not repeat the resource %s", clip(try.resource))
	}
	for _, action := range o.actions {
		if a.Principal == action.event.Principal {
			return faultf("comes from the action's principal")
		}
		if hash := action.event.ContentHash; hash != "" && a.CandidateHash != hash {
			return faultf("does not repeat the action's hash")
		}
		if differ(a.StateVersion, action.event.StateVersion) {
			return faultf("is for state version %s, not %s", a.StateVersion, action.event.StateVersion)
		}
	}
	var versions []string
	for _, d := range try.governing {
		if want := d.event.IntentVersion; want != nil && (a.IntentVersion == nil || *a.IntentVersion != *want) {
			return faultf("does not repeat the intent version %d", *want)
		}
		if d.event.PolicyVersion != "" {
			versions = append(versions, d.event.PolicyVersion)
		}
	}
	if a.PolicyVersion != "" && len(versions) > 0 && !slices.Contains(versions, a.PolicyVersion) {
		return faultf("is for policy version %s, not %s", a.PolicyVersion, versions[0])
	}
	return fault{}
}
