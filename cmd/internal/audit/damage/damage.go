package damage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/internal/store"
)

// Inspector compares the ledger's tables with their commits. Its fields must all be set.
type Inspector struct {
	Store    *store.Store
	Notary   *notary.Notary
	Ingester *ingest.Ingester
	Log      *slog.Logger

	accepting sync.Mutex
}

// Inspect mends what it can of the store up to a point, and returns what is lost
// beyond that, or nil. It is safe to interrupt, and to run twice at once.
func (i *Inspector) Inspect(ctx context.Context, from store.Resume) (*store.Damage, error) {
	heads, err := i.Store.HeadsAt(ctx, from.At)
	if err != nil {
		return nil, err
	}
	census, err := i.Store.Census(ctx, heads)
	if err != nil {
		return nil, err
	}
	losses := map[string]store.Loss{}
	for tenant, head := range heads {
		loss := store.Loss{Size: head.Tree.Size(), Events: census.Events[tenant]}
		if loss.Events == 0 && census.Keys[tenant]+census.Nodes[tenant] > 0 {
			if loss, err = i.rebuild(ctx, head); err != nil {
				return nil, fmt.Errorf("rebuild the look-up rows and hashes of the tenant %s: %w", tenant, err)
			}
		}
		if loss != (store.Loss{Size: loss.Size}) {
			losses[tenant] = loss
		}
	}
	if err := i.restoreCommits(ctx, from, heads, census.Beyond, losses); err != nil {
		return nil, fmt.Errorf("restore lost commits: %w", err)
	}
	if len(losses) > 0 {
		return &store.Damage{Tenants: losses}, nil
	}
	return nil, i.restoreCursor(ctx, from)
}

// rebuild writes a ledger's look-up rows and hashes again.
func (i *Inspector) rebuild(ctx context.Context, head *store.Head) (store.Loss, error) {
	loss := store.Loss{Size: head.Tree.Size()}
	i.Log.Warn("ClickHouse has lost look-up rows or hashes; rebuilding them from the events", "tenant", head.Tenant, "events", loss.Size)
	w := i.newWalk(&store.Head{Tenant: head.Tenant}, loss.Size)
	if err := w.check(ctx); err != nil {
		return loss, err
	}
	if loss.Changed = w.tree.Root() != head.Tree.Root(); loss.Changed {
		return loss, nil
	}
	rebuilt, err := w.write(ctx)
	if err == nil && w.tombstones > 0 {
		loss.ErasedKeys = head.Keys - min(rebuilt.Keys, head.Keys)
	}
	return loss, err
}

// restoreCommits commits again the events past each tenant's head that give the
// root of its last checkpoint. It adds to losses those that are then left over,
// and that ingest would write over.
func (i *Inspector) restoreCommits(ctx context.Context, from store.Resume, heads map[string]*store.Head,
	tenants []string, losses map[string]store.Loss,
) error {
	ends, err := i.Store.Stranded(ctx, from, tenants)
	if err != nil {
		return err
	}
	var restored []*store.Head
	for tenant, end := range ends {
		head := headOf(heads, tenant)
		// A stream that is broken may not bring any of them again.
		if end > head.Tree.Size() || from.Broken && !from.Rewrites {
			signed, err := i.signedHead(ctx, head)
			if err != nil {
				return err
			} else if signed != nil {
				head, restored = signed, append(restored, signed)
			}
		}
		if loss := losses[tenant]; end > head.Tree.Size() {
			loss.Size, loss.Uncommitted = head.Tree.Size(), end-head.Tree.Size()
			losses[tenant] = loss
		}
	}
	if len(restored) == 0 {
		return nil
	}
	i.Log.Warn("ClickHouse has lost commits; restoring them from the events and their checkpoints", "tenants", len(restored))
	return i.Store.Commit(ctx, from.At, restored)
}

func headOf(heads map[string]*store.Head, tenant string) *store.Head {
	if head := heads[tenant]; head != nil {
		return head
	}
	return &store.Head{Tenant: tenant}
}

// signedHead extends a head to the tenant's last checkpoint, or returns nil if the events do not lead there.
func (i *Inspector) signedHead(ctx context.Context, head *store.Head) (*store.Head, error) {
	signed, err := i.Notary.Latest(head.Tenant)
	if errors.As(err, new(*notary.DamagedError)) {
		return nil, nil
	} else if err != nil || signed == nil || signed.Size <= head.Tree.Size() {
		return nil, err
	}
	w := i.newWalk(head, signed.Size)
	if err := w.check(ctx); err != nil || w.tree.Root() != signed.Root {
		return nil, err
	}
	return w.write(ctx)
}

// restoreCursor moves a cursor that was lost up to the trim point, if the events
// reach that far. If they do not, as in an older backup, the stream stays broken.
func (i *Inspector) restoreCursor(ctx context.Context, from store.Resume) error {
	if !from.SameStream || from.At.Seq >= from.Trimmed {
		return nil
	}
	newest, err := i.Store.NewestMessage(ctx)
	if err != nil || newest < from.Trimmed {
		return err
	}
	at := from.At
	at.AfterSeq, at.Seq, at.MessageTime = from.Trimmed, from.Trimmed, 0
	return i.Store.Commit(ctx, at, nil)
}
