package replay

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/schema"
)

type execution = entry[schema.Execution]

// attemptLog gathers the execution events that share an attempt's number.
type attemptLog struct {
	attempts []*attempt
	status   schema.ExecutionStatus
	// said has, for each claim of an event so far, the first position that the event may precede.
	said map[claim]uint64
}

// claim is a value that an execution gives a field. The zero claim is that it ran.
type claim struct{ field, value string }

func claimsOf(e *schema.Execution) []claim {
	return append(slices.DeleteFunc([]claim{
		{"placement_id", e.PlacementID}, {"region", e.Region}, {"provider", e.Provider},
		{"credential_id", e.CredentialID}, {"principal", e.Principal}, {"resource", e.Resource},
		{"operation", operationRun(e)},
	}, func(c claim) bool { return c.value == "" }), claim{})
}

// operationRun returns the "operation" that an execution names, if it is text.
func operationRun(e *schema.Execution) string {
	var extra struct {
		Operation string `json:"operation"`
	}
	if len(e.Extra) > 0 {
		_ = json.Unmarshal(e.Extra, &extra) // any other type is not compared
	}
	return extra.Operation
}

// updates notes the attempt's next event in time, and reports whether it only updates the
// status: earlier events made all its claims. A runtime's event is not earlier than one that
// was stored before it, so a back-dated execution never takes the place of another.
func (a *attemptLog) updates(e execution) bool {
	from, updates := e.Position, true
	if e.Role == schema.Control {
		from = 0
	}
	for _, c := range claimsOf(e.event) {
		earlier, said := a.said[c]
		updates = updates && said && earlier <= e.Position
		if !said || from < earlier {
			a.said[c] = from
		}
	}
	return updates
}

// attemptsOf turns sorted execution events into attempts, earliest first. Each number
// has one, and another for each later event that does more than update its status.
func attemptsOf(executions []execution) []*attempt {
	var attempts []*attempt
	byNumber := map[int64]*attemptLog{}
	for _, e := range executions {
		number := int64(1)
		if e.event.Attempt != nil {
			number = *e.event.Attempt
		}
		a := byNumber[number]
		if a == nil {
			a = &attemptLog{said: map[claim]uint64{}}
			byNumber[number] = a
		}
		if a.status != schema.ExecutionFailed || !fromServer(e) {
			a.status = cmp.Or(e.event.Status, a.status)
		}
		updates := a.updates(e)
		if n := len(a.attempts); n > 0 && !e.at().after(a.attempts[n-1].at) {
			a.attempts[n-1].start(e)
		} else if !updates {
			try := &attempt{at: e.at(), execution: schema.Execution{Attempt: &number}}
			if try.start(e); n > 0 {
				try.follows = a.attempts[n-1]
			}
			a.attempts, attempts = append(a.attempts, try), append(attempts, try)
		}
	}
	for _, try := range attempts {
		try.execution.Status = byNumber[*try.execution.Attempt].status
	}
	slices.SortStableFunc(attempts, func(a, b *attempt) int {
		return cmp.Or(a.at.compare(b.at), cmp.Compare(*a.execution.Attempt, *b.execution.Attempt))
	})
	return attempts
}

// distinct is false for an attempt that reads as the previous one of its number, reported again.
func (try *attempt) distinct() bool {
	if try.follows == nil || !slices.Equal(try.governing, try.follows.governing) {
		return true
	}
	a, b := &try.execution, &try.follows.execution
	return differ(a.PlacementID, b.PlacementID) || differ(a.Region, b.Region) ||
		differ(a.Provider, b.Provider) || differ(a.CredentialID, b.CredentialID)
}

func (try *attempt) start(e execution) {
	try.starts = append(try.starts, e)
	merged := &try.execution
	merged.SessionID = cmp.Or(e.event.SessionID, merged.SessionID)
	merged.Principal = cmp.Or(e.event.Principal, merged.Principal)
	merged.OnBehalfOf = cmp.Or(e.event.OnBehalfOf, merged.OnBehalfOf)
	merged.Resource = cmp.Or(e.event.Resource, merged.Resource)
	merged.PlacementID = cmp.Or(e.event.PlacementID, merged.PlacementID)
	merged.Region = cmp.Or(e.event.Region, merged.Region)
	merged.Provider = cmp.Or(e.event.Provider, merged.Provider)
	merged.CredentialID = cmp.Or(e.event.CredentialID, merged.CredentialID)
	merged.SandboxProfile = cmp.Or(e.event.SandboxProfile, merged.SandboxProfile)
}
