package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
)

// Verification writes the verdict on a ledger, and then what is wrong or how far it is vouched for.
func Verification(w io.Writer, v *api.Verification) error {
	var out strings.Builder
	size := words.Count(v.Size, "position")
	switch {
	case !v.OK:
		fmt.Fprintf(&out, "%s  the ledger of the tenant %s is not as it was recorded\n\n", Bad.Paint("FAILED"), Escape(v.Tenant))
		out.WriteString(problems(Bad, "✗", v.Problems) + "\n" + wrap(indent, remedy(v.Problems[0])))
	case v.Size == 0:
		fmt.Fprintf(&out, "%s  the tenant %s has no events, so there was nothing to check\n", Good.Paint("OK"), Escape(v.Tenant))
	default:
		fmt.Fprintf(&out, "%s  the ledger of the tenant %s is intact: %s, and all that is derived from them\n\n", Good.Paint("OK"), Escape(v.Tenant), size)
		out.WriteString(wrap(label("root"), v.Root))
		out.WriteString(wrap(label("signed"), words.Count(v.Signed, "position")+", by the checkpoints in the server's folder"))
		if v.Witnessed > 0 {
			out.WriteString(wrap(label("witnessed"), words.Count(v.Witnessed, "position")+", by the checkpoint that you gave"))
		} else {
			out.WriteString(wrap(label("witnessed"), "none: only --against shows a rollback of that folder too"))
		}
		if v.Erased > 0 {
			out.WriteString(wrap(label("erased"), words.Count(v.Erased, "position")+", each by an order in the ledger"))
		}
	}
	for _, note := range v.Notes {
		out.WriteString(wrap(label("note"), note))
	}
	return Print(w, out.String())
}

// Repair writes what was repaired, and then the verdict.
func Repair(w io.Writer, r *api.Repair) error {
	done := "Nothing was repaired.\n\n"
	if len(r.Repaired) > 0 {
		done = "Repaired:\n" + problems(Good, "✓", r.Repaired) + "\n"
	}
	if err := Print(w, done); err != nil {
		return err
	}
	return Verification(w, &r.Verification)
}

func problems(tone Tone, mark string, all []api.Problem) string {
	var out strings.Builder
	for _, p := range all {
		where := ""
		if p.Position != nil {
			where = fmt.Sprintf("at position %d", *p.Position)
		}
		out.WriteString(wrap(indent+tone.Paint(join(" ", mark, string(p.Kind), where))+"  ", p.Message))
	}
	return out.String()
}

func remedy(first api.Problem) string {
	switch {
	case first.Repairable:
		return `The recorded bytes are sound. "backtrail repair" rebuilds what is derived from them.`
	case first.Kind == api.ProblemCheckpoint:
		return "Check that the checkpoint is of this tenant and installation, and was copied whole."
	case first.Kind == api.ProblemStream:
		return `Put the stream back. If that cannot be done, "backtrail epoch open" records the gap.`
	case first.Kind == api.ProblemDamaged || first.Kind == api.ProblemRolledBack || first.Kind == api.ProblemForked:
		return `Restore the newest copy. If there is none, "backtrail checkpoint accept-loss" records the loss.`
	}
	return "Keep a copy of the store as it is, find out who could write to it, and restore it from a backup."
}

// Evidence writes the line under an explanation that says whether its records are proved.
func Evidence(w io.Writer, e api.Evidence) error {
	if e.Proved {
		return Print(w, indent+Faint.Paint("evidence: "+words.Count(e.Records, "record")+", proved under a signed checkpoint")+"\n")
	}
	return Print(w, wrap(indent+Bad.Paint("evidence NOT PROVED:")+" ", e.Reason+`; run "backtrail verify"`))
}
