package notary

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// TypeLossAccepted is the ledger event which says that checkpoints were signed
// for a history that the ledger no longer has.
const TypeLossAccepted schema.Type = "backtrail.loss_accepted"

// ErrNoLoss means that signing is not refused, so there is nothing to accept.
var ErrNoLoss = errors.New("the ledger extends its last checkpoint, so there is no loss to accept")

// Loss holds the fields of a [TypeLossAccepted] event. The operator's reason is its content.
type Loss struct {
	// SignedSize is the size of the last checkpoint given up, and Cause what the notary found.
	SignedSize uint64 `json:"signed_size"`
	Cause      string `json:"cause"`
}

// AcceptLoss lets signing go on after a refusal. It records the loss in the
// ledger, and moves the tenant's checkpoints to a folder beside them. Copies
// that others kept go on showing that the history changed.
func (n *Notary) AcceptLoss(ctx context.Context, tenant, operator, reason string) (Signed, error) {
	_, err := n.Sign(ctx, tenant)
	refusal, refused := errors.AsType[*RefusedError](err)
	if err == nil {
		return Signed{}, ErrNoLoss
	} else if !refused {
		return Signed{}, err
	}
	// Only a restore gets past a forged head: the ingester will not extend it.
	if _, err := n.options.Store.Head(ctx, tenant); errors.As(err, new(*store.ForgedHeadError)) {
		return Signed{}, refusal
	}
	// A record sent into a broken stream would be stored only when the break is accepted.
	if broken, err := n.Settle(ctx); err != nil {
		return Signed{}, err
	} else if broken != nil {
		return Signed{}, broken
	}
	// The record goes first, so that no crash can give checkpoints up without it.
	if err = n.RecordLoss(ctx, tenant, operator, reason, refusal.Reason); err == nil {
		err = n.options.Intake.Drain(ctx)
	}
	if err != nil {
		return Signed{}, fmt.Errorf("record the loss: %w", err)
	}
	if err := n.SetAside(tenant); err != nil {
		return Signed{}, fmt.Errorf("set the old checkpoints aside: %w", err)
	}
	return n.Sign(ctx, tenant)
}

// RecordLoss sends a [TypeLossAccepted] event, and returns once the stream has synced it.
func (n *Notary) RecordLoss(ctx context.Context, tenant, operator, reason, cause string) error {
	sizes, err := n.folder.sizes(tenant)
	if err != nil {
		return err
	}
	loss := Loss{SignedSize: slices.Max(append(sizes, 0)), Cause: cause}
	event := schema.Envelope{Type: TypeLossAccepted, Principal: operator}
	if event.Extra, err = json.Marshal(loss); err != nil {
		return err
	}
	if event.Content, err = json.Marshal(map[string]string{"reason": reason}); err != nil {
		return err
	}
	_, err = n.options.Intake.Record(ctx, tenant, &schema.Custom{Envelope: event})
	return err
}

// SetAside moves a tenant's checkpoints to a folder beside them. The loss must have been recorded.
func (n *Notary) SetAside(tenant string) error {
	n.signing.Lock()
	defer n.signing.Unlock()
	sizes, err := n.folder.sizes(tenant)
	if err != nil || len(sizes) == 0 {
		return err
	}
	aside := filepath.Join(n.folder.of(tenant), "lost-"+time.Now().UTC().Format("20060102T150405.000"))
	if err := os.MkdirAll(aside, 0o755); err != nil {
		return err
	}
	for _, size := range sizes {
		path := n.folder.file(tenant, size)
		if err := os.Rename(path, filepath.Join(aside, filepath.Base(path))); err != nil {
			return err
		}
	}
	return nil
}
