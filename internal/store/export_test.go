package store

import "context"

// Exec runs a statement over the view, and discards its rows.
func (v *View) Exec(ctx context.Context, statement string, args ...any) error {
	return v.query(ctx, scanTo(), statement, args...)
}
