// Package notary signs checkpoints of the ledger, and keeps them where
// ClickHouse cannot reach: in a folder, and on a NATS subject.
//
// It signs only a head that the ingester wrote, and only once it has proved that
// the head extends the last checkpoint kept. So someone who can write to
// ClickHouse can stop the signing, loudly, but cannot get another history signed.
package notary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"

	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/store"
)

// SubjectPrefix and a tenant's name make the NATS subject of its checkpoints.
const SubjectPrefix = "backtrail.checkpoints."

// Options say where a [Notary] keeps things, and what it works with.
type Options struct {
	KeysDir, CheckpointsDir string

	Store  *store.Store
	Intake *ingest.Intake
	NATS   *nats.Conn
	// Ingester is the one in this process, if there is one.
	Ingester *ingest.Ingester
	Log      *slog.Logger
}

// Notary signs for every tenant of an installation. It is safe for concurrent
// use, and several may share their folders.
type Notary struct {
	options Options
	keys    keyFile
	folder  folder

	signing sync.Mutex
	// checked holds when each tenant last passed a check.
	checked *lru.Cache[string, time.Time]

	mu       sync.Mutex
	refusals map[string]*RefusedError
}

// Signed is a checkpoint whose signature has been checked.
type Signed struct {
	ledger.Checkpoint
	// Note is the signed text, and Key the public key that checks it.
	Note []byte
	Key  string
}

// RefusedError means that a tenant's ledger is not to be trusted with a signature.
type RefusedError struct{ Tenant, Reason string }

func (e *RefusedError) Error() string {
	return fmt.Sprintf(`no checkpoint is signed for the tenant %s, because %s: run "backtrail verify"`, e.Tenant, e.Reason)
}

// New returns a notary. It makes the first signing key if there is none.
func New(options Options) (*Notary, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	n := &Notary{
		options: options, keys: keyFile{options.KeysDir, options.Store.ID()},
		folder: folder(options.CheckpointsDir), refusals: map[string]*RefusedError{},
	}
	n.checked, _ = lru.New[string, time.Time](1 << 14) // only a size below one fails
	_, err := n.keys.load()
	return n, err
}

// Origin names a tenant's ledger.
func (n *Notary) Origin(tenant string) ledger.Origin {
	return ledger.Origin{Installation: n.keys.installation, Tenant: tenant}
}

// Open checks a checkpoint file that someone kept against the installation's
// keys, past and present. It does not compare the checkpoint with the ledger.
func (n *Notary) Open(tenant string, file []byte) (Signed, error) {
	ring, err := n.keys.load()
	if err != nil {
		return Signed{}, err
	}
	return ring.open(n.Origin(tenant), file)
}

// Sign returns a checkpoint of all that a tenant has committed, once it is on
// disk. The error is a [*RefusedError] if the ledger contradicts the last one.
func (n *Notary) Sign(ctx context.Context, tenant string) (signed Signed, err error) {
	err = n.settled(ctx, tenant, func() (err error) {
		signed, err = n.signHead(ctx, tenant)
		return err
	})
	return signed, err
}

// Covering returns a checkpoint of at least some size, and signs one only if need be.
func (n *Notary) Covering(ctx context.Context, tenant string, size uint64) (Signed, error) {
	if last, err := n.Latest(tenant); err == nil && last != nil && last.Size >= size {
		return *last, nil
	}
	return n.Sign(ctx, tenant)
}

func (n *Notary) signHead(ctx context.Context, tenant string) (Signed, error) {
	n.signing.Lock()
	defer n.signing.Unlock()
	ring, err := n.keys.load()
	if err != nil {
		return Signed{}, err
	}
	next, last, err := n.provedHead(ctx, tenant)
	if err != nil {
		return Signed{}, err
	}
	signed := Signed{Checkpoint: next, Key: ring.signer.Public()}
	if last != nil && last.Checkpoint == next && last.Key == signed.Key {
		return *last, nil
	}
	if signed.Note, err = next.Sign(ring.signer); err != nil {
		return Signed{}, err
	}
	return signed, n.publish(signed)
}

// provedHead returns the tenant's head, and its last checkpoint if it has one.
func (n *Notary) provedHead(ctx context.Context, tenant string) (next ledger.Checkpoint, last *Signed, err error) {
	// Read before the head, so that another notary's newer checkpoint is not taken for a rollback.
	last, err = n.Latest(tenant)
	if damaged, is := errors.AsType[*DamagedError](err); is {
		err = &RefusedError{tenant, damaged.Error()}
	} else if err == nil {
		next, err = n.headAfter(ctx, tenant, last)
	}
	return next, last, err
}

// headAfter returns the tenant's head, which is authentic and extends last.
func (n *Notary) headAfter(ctx context.Context, tenant string, last *Signed) (ledger.Checkpoint, error) {
	head, err := n.options.Store.Head(ctx, tenant)
	if forged, is := errors.AsType[*store.ForgedHeadError](err); is {
		return ledger.Checkpoint{}, &RefusedError{tenant, forged.Error()}
	} else if err != nil {
		return ledger.Checkpoint{}, err
	}
	next := head.Tree.Checkpoint(n.Origin(tenant))
	if last == nil || last.Checkpoint == next {
		return next, nil
	}
	if next.Size < last.Size {
		return next, &RefusedError{tenant, fmt.Sprintf("its ledger has %d events, and had %d at the last checkpoint", next.Size, last.Size)}
	}
	view, err := n.options.Store.View(ctx, tenant)
	if err != nil {
		return next, err
	}
	proof, err := ledger.ProveConsistency(view.Hashes(ctx), last.Size, next.Size)
	if err == nil {
		err = ledger.CheckConsistency(proof, last.Checkpoint, next)
	}
	if errors.Is(err, ledger.ErrNotProved) || errors.Is(err, store.ErrMissing) {
		return next, &RefusedError{tenant, fmt.Sprintf("its ledger cannot be proved to start with the %d events of the last checkpoint", last.Size)}
	}
	return next, err
}

// publish keeps a checkpoint, and then tells whoever listens. An empty ledger's
// says nothing, and would only let a mistyped tenant leave a folder behind.
func (n *Notary) publish(signed Signed) error {
	if signed.Size == 0 {
		return nil
	}
	if err := n.folder.keep(signed); err != nil {
		return fmt.Errorf("keep a checkpoint in checkpoints.dir: %w", err)
	}
	if err := n.options.NATS.Publish(SubjectPrefix+signed.Tenant, signed.Note); err != nil {
		n.options.Log.Warn("a checkpoint was kept, but not published on NATS", "tenant", signed.Tenant, "cause", err)
	}
	return nil
}

// Refusal returns why the last attempt to sign for a tenant was refused, or nil.
func (n *Notary) Refusal(tenant string) *RefusedError {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.refusals[tenant]
}

func (n *Notary) noteRefusal(tenant string, refusal *RefusedError) {
	n.mu.Lock()
	defer n.mu.Unlock()
	before := n.refusals[tenant]
	switch {
	case refusal != nil:
		n.refusals[tenant] = refusal
		if before == nil {
			n.options.Log.Error(refusal.Error())
		}
	case before != nil:
		delete(n.refusals, tenant)
		n.options.Log.Info("checkpoints are signed again", "tenant", tenant)
	}
}
