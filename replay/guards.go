package replay

import (
	"context"

	"github.com/backtrail/backtrail/schema"
)

// Guards are the reviews and the checks that stood in an operation's way.
type Guards struct {
	// Reviews are the valid approvals, if each execution had one. Rejections
	// count only if the operation was never executed.
	Reviews []*schema.Record
	// Checks are the valid passes of the action that came before its first
	// execution, and after any failure. Failures count as rejections do.
	Checks []*schema.Record
}

// Guards returns those of an operation. It fails as [Replayer.Explain] does.
func (r *Replayer) Guards(ctx context.Context, operationID string) (*Guards, error) {
	return replayed(ctx, r, operationID, func(o *operation) *Guards {
		return &Guards{Reviews: o.guardingReviews(), Checks: o.guardingChecks()}
	})
}

func (o *operation) guardingReviews() (reviews []*schema.Record) {
	for _, try := range o.attempts {
		if !try.executed() {
			reviews = each(try.rejections, func(no approval) *schema.Record { return no.Record })
		} else if !try.approved {
			return nil
		}
		for _, a := range o.approvals {
			if a.event.Result == schema.Approved && !try.faults[a.Position].found() {
				reviews = append(reviews, a.Record)
			}
		}
	}
	return reviews
}

func (o *operation) guardingChecks() (checks []*schema.Record) {
	first := o.first()
	for _, v := range o.verifications {
		switch {
		case !o.ofAction(v) || !v.valid() || v.at().after(first.at) || v.event.Result == schema.ResultUnknown:
		case v.passed() || !first.executed():
			checks = append(checks, v.Record)
		default:
			checks = nil
		}
	}
	return checks
}
