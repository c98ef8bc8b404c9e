package replay

import (
	"github.com/backtrail/backtrail/schema"
)

// Refusal says that something other than a gate stopped the operation.
type Refusal struct {
	Ref
	// By is "person", "hook", "policy", or a word of the producer's own.
	By Optional `json:"by"`
	// Summary is the start of what was said, on one line.
	Summary string `json:"summary"`
}

// Who words By for a sentence, as in "refused by a hook".
func (r Refusal) Who() string {
	switch r.By {
	case "person":
		return "the person"
	case "hook":
		return "a hook"
	case "policy":
		return "the agent's own policy"
	case "":
		return "someone not named"
	}
	return clip(string(r.By))
}

func describeRefusal(r entry[schema.Refusal]) Refusal {
	return Refusal{Ref: refOf(r.Record), By: Optional(r.event.By), Summary: summarize(r.event.Content)}
}

// refusalOf returns the refusal that stands for several records of one: the last that says by whom.
func refusalOf(refusals []entry[schema.Refusal]) *Refusal {
	if named := filter(refusals, func(r entry[schema.Refusal]) bool { return r.event.By != "" }); len(named) > 0 {
		refusals = named
	}
	if len(refusals) == 0 {
		return nil
	}
	return new(describeRefusal(last(refusals)))
}

// blocker words what stopped a blocked operation. A gate's word outranks a refusal.
func (o *operation) blocker() string {
	if len(o.first().denials()) > 0 || len(o.refusals) == 0 {
		return "a gate"
	}
	return refusalOf(o.refusals).Who()
}
