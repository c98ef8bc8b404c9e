package review

import (
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
)

// Covered returns the stored findings that the reviews cover.
func (s *Set) Covered(ctx context.Context, view *store.View) (*store.ReviewedFindings, error) {
	covered := new(store.ReviewedFindings)
	for f, e := range s.findings {
		if e != nil {
			covered.Add(f.operationID, f.code, e.As)
		}
	}
	if len(s.patterns) == 0 {
		return covered, nil
	}
	codes := make([]string, len(s.patterns))
	for i, e := range s.patterns {
		codes[i] = e.Code
	}
	for verdict, err := range view.OperationsWithFindings(ctx, codes) {
		if err != nil {
			return nil, err
		}
		for _, code := range verdict.Codes {
			if s.findings[finding{verdict.OperationID, code}] != nil {
				continue
			}
			if r := s.OfFinding(Stored(verdict), replay.Code(code)); r != nil {
				covered.Add(verdict.OperationID, code, r.As)
			}
		}
	}
	return covered, nil
}
