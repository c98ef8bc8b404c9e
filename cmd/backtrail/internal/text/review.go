package text

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
)

// Recorded confirms a new review.
func Recorded(w io.Writer, r *api.Review) error {
	covers := "It covers " + words.Count(r.Findings, "finding") + fmt.Sprintf(", as of %d events.", r.AsOf)
	if len(r.Match) > 0 {
		covers = when(!r.Expires.After(r.Time), "The pattern has ended.")
	}
	if r.Expires.After(r.Time) {
		covers = join(" ", covers, "It expires at "+moment(&r.Expires)+".")
	}
	return Print(w, Escape(fmt.Sprintf("Recorded %s as %s. %s", ReviewSubject(r), r.As, covers))+"\n")
}

// ReviewSubject says what was reviewed. It is not escaped.
func ReviewSubject(r *api.Review) string {
	subject := join("", after("operation", r.OperationID), when(r.OperationID == "", after("session", r.SessionID)))
	if len(r.Match) == 0 {
		return join(" in ", string(r.Code), subject)
	}
	var conditions []string
	for _, name := range slices.Sorted(maps.Keys(r.Match)) {
		conditions = append(conditions, name+"="+r.Match[name])
	}
	return string(r.Code) + " where " + join(" and ", conditions...)
}

// Reviewer names a review's author. It is not escaped.
func Reviewer(r *api.Review) string {
	if r.AuthorName == "" {
		return r.Author
	}
	return string(r.AuthorName) + inBrackets(r.Author)
}

// ReviewNote returns the start of a review's note, or says that it is withheld.
func ReviewNote(r *api.Review, limit int) string {
	return Clip(string(r.Note), limit) + when(r.PayloadsWithheld, "(note withheld)")
}

// reviewLine words a review, and what it is about.
func reviewLine(r *api.Review) string {
	words := fmt.Sprintf("%s: %s, by %s, %s", r.As, ReviewSubject(r), Reviewer(r), moment(&r.Time))
	if !r.Expires.IsZero() {
		words += ", until " + moment(&r.Expires)
	}
	return wrap(label("review"), join(". ", words, ReviewNote(r, 1000)))
}

// uncovered warns of the findings that no review covers, beside a review that might seem to.
func uncovered(n int) string {
	return when(n > 0, label("")+Warning.Paint("not reviewed: "+words.Count(n, "finding"))+"\n")
}

// Reviews prints the reviews of an explained operation and of its findings, if it has any.
func Reviews(w io.Writer, e *api.Explanation) error {
	reviews := append([]*api.Review{e.Review}, slices.Collect(maps.Values(e.FindingReviews))...)
	reviews = slices.DeleteFunc(reviews, func(r *api.Review) bool { return r == nil })
	if len(reviews) == 0 {
		return nil
	}
	slices.SortFunc(reviews, func(a, b *api.Review) int { return cmp.Compare(b.Position, a.Position) })
	lines := "\n"
	for _, r := range slices.CompactFunc(reviews, func(a, b *api.Review) bool { return a.Position == b.Position }) {
		lines += reviewLine(r)
	}
	return Print(w, lines+uncovered(len(e.Findings)-len(e.FindingReviews)))
}

// sessionReview returns the lines for a session's last review, if it has one.
func sessionReview(s *api.Session) string {
	if s.Review == nil {
		return ""
	}
	open := 0
	for _, outcome := range s.Operations {
		open += len(outcome.Findings) - len(outcome.FindingReviews)
	}
	return reviewLine(s.Review) + uncovered(open) + "\n"
}
