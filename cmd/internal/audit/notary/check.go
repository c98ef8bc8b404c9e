package notary

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// checkedFor is how long [Notary.Check] goes by a success.
const checkedFor = time.Minute

// Check returns a [*RefusedError] if a tenant's ledger contradicts its last checkpoint. It signs nothing.
func (n *Notary) Check(ctx context.Context, tenant string) error {
	if at, known := n.checked.Get(tenant); known && time.Since(at) < checkedFor && n.Refusal(tenant) == nil {
		return nil
	}
	return n.settled(ctx, tenant, func() error {
		_, _, err := n.provedHead(ctx, tenant)
		if err == nil {
			n.checked.Add(tenant, time.Now())
		}
		return err
	})
}

// settled makes an attempt that a tenant's ledger may be refused, and notes the outcome.
func (n *Notary) settled(ctx context.Context, tenant string, attempt func() error) error {
	err := attempt()
	if errors.As(err, new(*RefusedError)) {
		// What ClickHouse lost in a power cut comes back from the stream, and is no alarm.
		if _, err := n.Settle(ctx); err != nil {
			return fmt.Errorf("wait for the store to catch up with the stream: %w", err)
		}
		err = attempt()
	}
	if refusal, refused := errors.AsType[*RefusedError](err); refused || err == nil {
		n.noteRefusal(tenant, refusal)
	}
	return err
}

// Refused lists the tenants whose ledger contradicted its last checkpoint when this notary last looked.
func (n *Notary) Refused() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.refusals))
}
