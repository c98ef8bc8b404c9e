package damage

import (
	"context"
	"errors"
	"fmt"

	"github.com/backtrail/backtrail/internal/store"
)

// ErrChanged means that a ledger has events which are not those that were sealed. Sealing them again would hide that.
var ErrChanged = errors.New(`some of its events are not those that were sealed, which is no loss to accept: ` +
	`see "backtrail verify", and restore ClickHouse from a backup`)

// Accept gives up what the store has lost, in every tenant, so that ingest goes on.
// It returns the tenants that it has changed, whose verdicts are then out of date.
//
// A lost event becomes one that is erased whole, so it is a gap in whatever names
// it. That changes the ledger's root. After an error it is safe to call it again.
func (i *Inspector) Accept(ctx context.Context, operator, reason string) (tenants []string, err error) {
	i.accepting.Lock()
	defer i.accepting.Unlock()
	// The note keeps every ingester stopped until it is replaced.
	if found, err := i.Store.LastInspection(ctx); err != nil || found.Damage == nil {
		return nil, err
	}
	from, err := i.Ingester.ResumePoint(ctx)
	if err != nil {
		return nil, err
	}
	damage, err := i.Inspect(ctx, from)
	if err == nil && damage != nil {
		tenants, err = i.giveUp(ctx, from.At, damage, operator, reason)
	}
	if err != nil {
		return nil, err
	}
	mark, err := i.Store.NewWriter(ctx)
	if err != nil {
		return nil, err
	}
	return tenants, i.Store.NoteInspection(ctx, store.Inspection{Writer: mark})
}

func (i *Inspector) giveUp(ctx context.Context, at store.Cursor, damage *store.Damage, operator, reason string) (tenants []string, _ error) {
	sealed, err := i.Store.HeadsAt(ctx, at)
	if err != nil {
		return nil, err
	}
	walks := map[string]*walk{}
	for tenant, loss := range damage.Tenants {
		w := i.newWalk(&store.Head{Tenant: tenant}, headOf(sealed, tenant).Tree.Size()+loss.Uncommitted)
		if err := w.check(ctx); err != nil {
			return nil, err
		}
		if loss.Changed || len(w.unsealed) > 0 {
			return nil, fmt.Errorf("the tenant %s: %w", tenant, ErrChanged)
		}
		tenants, walks[tenant] = append(tenants, tenant), w
	}

	// The record goes on the stream first, so that no crash can give events up without it.
	heads := make([]*store.Head, len(tenants))
	for n, tenant := range tenants {
		if err := i.Notary.RecordLoss(ctx, tenant, operator, reason, "its ledger "+damage.Tenants[tenant].String()); err != nil {
			return nil, fmt.Errorf("record the loss: %w", err)
		}
		if heads[n], err = walks[tenant].write(ctx); err != nil {
			return nil, err
		}
	}

	// A new epoch, in which the new heads outrank the old. The stream gives again what came after them.
	if err := i.Store.DropCommitsAfter(ctx, at); err != nil {
		return nil, err
	}
	at.Epoch, at.AfterSeq = at.Epoch+1, at.Seq
	if err := i.Store.Commit(ctx, at, heads); err != nil {
		return nil, err
	}
	if err := i.Store.DropUncommitted(ctx, at.Stream); err != nil {
		return nil, err
	}

	orders := make([]*lossOrder, len(tenants))
	for n, tenant := range tenants {
		if orders[n], err = i.appendOrder(ctx, walks[tenant], heads[n], operator, reason); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(i.Store.Commit(ctx, at, heads), i.Store.SyncCommits(ctx)); err != nil {
		return nil, err
	}

	// The tombstones come last. Until they are all there, a restart finds the store damaged still.
	for n, tenant := range tenants {
		if len(walks[tenant].lost) == 0 {
			continue
		}
		if err := i.Notary.SetAside(tenant); err != nil {
			return nil, fmt.Errorf("set the old checkpoints aside: %w", err)
		}
		if err := orders[n].carryOut(ctx); err != nil {
			return nil, err
		}
	}
	return tenants, nil
}
