package text

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/backtrail/backtrail/replay"
)

// answers says who acted, on whose authority, where, and with what effect.
// The first eight answers are always there: silence would read as all being well.
// Where no gate decided, those that were not recorded share one line.
func answers(e *replay.Explanation) string {
	var out strings.Builder
	var absent []string
	line := func(name, answer string) {
		switch {
		case answer == "" && len(e.Decisions) == 0:
			absent = append(absent, name)
		case answer == "":
			out.WriteString(label(name) + Faint.Paint(absence(e)) + "\n")
		default:
			out.WriteString(wrap(label(name), answer))
		}
	}
	line("principal", join(", ", string(e.Principal), after("for", e.OnBehalfOf)))
	line("intent", optional(e.Intent, intent))
	line("policy", optional(e.Policy, policy))
	line("grant", optional(e.Grant, grant))
	line("credential", optional(e.Credential, credential))
	line("placement", optional(e.Placement, placement))
	line("verifier", each(e.Verifications, verification))
	line("effect", optional(e.Postcondition, func(p *replay.Postcondition) string { return join(" ", string(p.Result), string(p.Check)) }))
	for _, extra := range [][2]string{
		{"approval", each(e.Approvals, approval)},
		{"execution", each(e.Executions, execution)},
		{"signal", each(e.Signals, func(s replay.Signal) string { return string(s.Event) + inBrackets(Clip(string(s.Reason), 200)) })},
		{"classes", optional(e.ClassedBy, func(by *replay.ClassedBy) string {
			return fmt.Sprintf("tools version %s, entry %s, published %s", by.Version, by.Entry, moment(&by.Time))
		})},
		{"trust", join(", ", string(e.Trust.Effective), after("data", e.Trust.DataClass))},
	} {
		if extra[1] != "" {
			line(extra[0], extra[1])
		}
	}
	if len(absent) > 0 {
		out.WriteString(indent + Faint.Paint(absence(e)+": "+strings.Join(absent, ", ")) + "\n")
	}
	return out.String()
}

// absence words an answer that an explanation lacks.
func absence(e *replay.Explanation) string {
	return when(len(e.Erased) > 0, "erased or ") + notRecorded
}

func optional[T any](answer *T, describe func(*T) string) string {
	if answer == nil {
		return ""
	}
	return describe(answer)
}

func each[T any](all []T, describe func(T) string) string {
	described := make([]string, len(all))
	for i, answer := range all {
		described[i] = describe(answer)
	}
	return list(described)
}

// after puts a word before a value, if there is one.
func after[T ~string](word string, value T) string { return when(value != "", word+" "+string(value)) }

func version(number *int64) string {
	return optional(number, func(n *int64) string { return fmt.Sprint("version ", *n) })
}

func intent(i *replay.Intent) string {
	current := version(i.CurrentVersion)
	changed := join(", ", when(current != version(i.Version), after("current:", current)), when(i.Status != "active", string(i.Status)))
	return join(", ", string(i.ID), version(i.Version)) + inBrackets(changed)
}

func policy(p *replay.CitedPolicy) string {
	cited := join(" ", when(p.ID != "default", p.ID), cmp.Or(string(p.Version), "version "+notRecorded))
	if p.ActiveVersion != "" && p.ActiveVersion == p.Version {
		return cited + " (active)"
	}
	return cited + inBrackets("active: "+cmp.Or(string(p.ActiveVersion), notRecorded))
}

func grant(g *replay.Grant) string {
	return join(", ", g.ID+inBrackets(when(!g.Recorded, "cited, but "+notRecorded)), join(" on ", string(g.Operation), Clip(string(g.Resource), 200)),
		after("expires", moment(g.ExpiresAt)), after("revoked", moment(g.RevokedAt)))
}

func credential(c *replay.Credential) string {
	return join(", ", c.ID+inBrackets(when(!c.Recorded, "cited, but "+notRecorded)), after("from", c.Issuer),
		after("expires", moment(c.ExpiresAt)), after("revoked", moment(c.RevokedAt)))
}

func placement(p *replay.Placement) string {
	return join(", ", string(p.ID), after("in", p.Region), after("at", p.Provider), after("sandbox", p.SandboxProfile))
}

func verification(v replay.Verification) string {
	return join(" ", string(v.Result), after("by", v.Principal), after("of", v.Subject), after("promoting it to", v.PromotesTo)) +
		inBrackets(after("not valid:", v.Problem))
}

func approval(a replay.Approval) string {
	return join(" ", string(a.Result), after("by", a.Principal), after("as", a.ReviewerRole), after("at", moment(&a.Time))) +
		inBrackets(after("not valid:", a.Problem))
}

func execution(x replay.Execution) string {
	return join(" ", fmt.Sprint("attempt ", x.Attempt), string(x.Status), after("at", moment(&x.Time)))
}
