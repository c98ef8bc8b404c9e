package store

import (
	"context"
	"iter"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// routine is reported less reviews, tools files and rules, whose producers are people and may well fall silent.
const routine = "(" + reported + " AND event NOT IN ('" +
	string(schema.TypeReview) + "', '" + string(schema.TypeTools) + "', '" + string(schema.TypeRule) + "'))"

// Unreviewed is the value of findingReview for a finding that no review covers.
const Unreviewed = "unreviewed"

// findingReview is the SQL for how the finding in the column code was reviewed.
// A query that has it must be given ReviewedFindings.sets.
const findingReview = `multiIf(operation_id NOT IN reviewed_operations, '` + Unreviewed + `',
	concat(code, ' ', operation_id) IN findings_incident, 'incident',
	concat(code, ' ', operation_id) IN findings_harmless, 'harmless',
	concat(code, ' ', operation_id) IN findings_accepted, 'accepted', '` + Unreviewed + `')`

// ReviewedFindings holds findings by how they were reviewed.
type ReviewedFindings struct {
	byDisposition map[schema.Disposition][]string
	operations    []string
}

// Add adds an operation's finding.
func (r *ReviewedFindings) Add(operationID, code string, as schema.Disposition) {
	if r.byDisposition == nil {
		r.byDisposition = map[schema.Disposition][]string{}
	}
	r.byDisposition[as] = append(r.byDisposition[as], code+" "+operationID)
	r.operations = append(r.operations, operationID)
}

// sets returns the arguments that findingReview needs.
func (r *ReviewedFindings) sets() (sets []any) {
	for _, as := range []schema.Disposition{schema.Incident, schema.Harmless, schema.Accepted} {
		sets = append(sets, stringSet("findings_"+string(as), r.byDisposition[as]))
	}
	return append(sets, stringSet("reviewed_operations", r.operations))
}

// LastReceived returns when the view's last event was received, or the zero time if it has none.
func (v *View) LastReceived(ctx context.Context) (time.Time, error) {
	if v.size == 0 {
		return time.Time{}, nil
	}
	rows, err := v.At(ctx, []uint64{v.size - 1})
	if err != nil {
		return time.Time{}, err
	}
	return rows[v.size-1].Received, nil
}

// OperationsWithFindings streams the verdicts that have a finding with one of some codes. Each
// has only its operation's id, time, session, principal, operation and resource, and all its codes.
func (v *View) OperationsWithFindings(ctx context.Context, codes []string) iter.Seq2[*Verdict, error] {
	return v.verdicts(ctx, "operation_id, time, session_id, principal, operation, resource, codes", "WHERE hasAny(codes, ?)", codes)
}
