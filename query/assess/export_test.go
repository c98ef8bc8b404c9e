package assess

import "context"

// SetStride shortens the steps of an assessor that is not yet running.
func (a *Assessor) SetStride(events uint64) { a.stride = events }

// SetLong makes sessions of more than some events count as long.
func (a *Assessor) SetLong(events int) { a.long = events }

// Advance takes one step and one slice, in an assessor that is not running.
func (a *Assessor) Advance(ctx context.Context, tenant string) { a.advance(ctx, tenant, true) }

// RetryProvisional judges the provisional verdicts again.
func (a *Assessor) RetryProvisional(ctx context.Context) error { return a.retryProvisional(ctx) }
