package text

import (
	"cmp"
	"io"
	"strings"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
)

// Session prints a session as its conversation, if it has one and events is
// not set, and else as a table of its events. Each line has a letter for each
// property of the Rule of Two held by then.
func Session(w io.Writer, s *api.Session, events bool) error {
	first := &Table{Indent: "  "}
	for _, property := range [][2]string{
		{"U untrusted input", string(s.UntrustedInput)}, {"S sensitive data", string(s.SensitiveData)}, {"C state change", string(s.StateChange)},
	} {
		switch {
		case property[1] != "":
			first.Row(property[0], "first at "+property[1])
		case len(s.Erased) > 0:
			first.TonedRow(Warning, property[0], "unknown: events were erased")
		default:
			first.TonedRow(Faint, property[0], "none recorded")
		}
	}
	body := conversation
	if events || len(s.Conversation) == 0 {
		body = eventTable
	}
	left := when(len(s.Steps) > 0, words.Count(len(s.Steps), "event")+", "+words.Count(len(s.Operations), "operation"))
	lost := when(len(s.Erased) > 0, Warning.Paint(words.Count(len(s.Erased), "event")+" erased whole"))
	title := Strong.Paint(s.SessionID) + "  " + join(", and ", left, lost) + "\n" + erasureLines(s.Erasures)
	return Print(w, title+"\n"+sessionReview(s)+first.painted()+"\n"+when(len(s.Steps) > 0, body(s))+gapLines(s.Gaps))
}

func outcomesOf(s *api.Session) map[replay.Optional]*api.Outcome {
	outcomes := map[replay.Optional]*api.Outcome{}
	for i, outcome := range s.Operations {
		outcomes[replay.Optional(outcome.OperationID)] = &s.Operations[i]
	}
	return outcomes
}

func eventTable(s *api.Session) string {
	outcomes := outcomesOf(s)
	steps := NewTable("TIME", "HELD", "ID", "EVENT", "TRUST", "WHAT")
	for _, step := range s.Steps {
		kind, trust, what := string(step.Event), "", step.Summary
		if n := step.Node; n != nil {
			kind, trust, what = string(n.Kind), string(n.EffectiveTrust), cmp.Or(what, n.Summary)
		}
		what = Clip(what, 72)
		if outcome := outcomes[step.OperationID]; outcome != nil {
			what += "  → " + strings.TrimSuffix(paintedOutcome(outcome)+", "+codes(outcome), ", ")
			delete(outcomes, step.OperationID)
		}
		if len(step.Gained) > 0 {
			what += "  " + firstMark(step.Gained)
		}
		steps.paintedRow(moment(&step.Time), letters(step.Held), Escape(step.ID), Escape(kind), Escape(trust), what)
	}
	return steps.painted()
}

func firstMark(gained []string) string {
	return Warning.Paint(after("◀ first", strings.ReplaceAll(strings.Join(gained, ", "), "_", " ")))
}

func letters(held replay.RuleOfTwo) string {
	marks := []byte("---")
	for i, has := range []bool{held.UntrustedInput, held.SensitiveData, held.StateChange} {
		if has {
			marks[i] = "USC"[i]
		}
	}
	if string(marks) == "USC" {
		return Bad.Paint("USC")
	}
	return string(marks)
}
