package text

import (
	"io"
	"strings"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
)

// Erasures says when, and under which orders, events behind an answer were erased.
func Erasures(w io.Writer, erasures []api.ErasureRef) error { return Print(w, erasureLines(erasures)) }

func erasureLines(erasures []api.ErasureRef) string {
	var out strings.Builder
	for _, e := range erasures[:min(len(erasures), mostListed)] {
		what := join(" and ", when(e.Whole > 0, words.Count(e.Whole, "whole event")), when(e.Payloads > 0, words.Count(e.Payloads, "payload")))
		out.WriteString(wrap(indent+Warning.Paint("erased")+"  ", what+", on "+moment(&e.Time)+", under the order "+e.ID))
	}
	return out.String() + more(len(erasures)-mostListed, "erasure")
}
