package text_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
)

func TestWhatIsErasedDoesNotReadAsNothing(t *testing.T) {
	erased := make([]replay.Ref, 2)
	erasures := []api.ErasureRef{{ID: "erasure-1", Time: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), Whole: 2}}
	var session, operation strings.Builder
	if err := errors.Join(
		text.Session(&session, &api.Session{SessionID: "s", Erased: erased, Erasures: erasures}, false),
		text.Explanation(&operation, &replay.Explanation{OperationID: "op", Erased: erased, OutcomeUnknown: true}),
		text.Erasures(&operation, erasures),
	); err != nil {
		t.Fatal(err)
	}
	for _, got := range []string{session.String(), operation.String()} {
		if !strings.Contains(got, "2 whole events, on 2026-03-01T09:00:00Z, under the order erasure-1") {
			t.Errorf("no order in\n%s", got)
		}
		for _, wrong := range []string{"none recorded", "0 events,", "NO DECISION", "  not recorded"} {
			if strings.Contains(got, wrong) {
				t.Errorf("%q in\n%s", wrong, got)
			}
		}
	}
}
