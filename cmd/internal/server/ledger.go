package server

import (
	"context"
	"net/http"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/query/api"
)

func (s *Server) addLedger() {
	read := func(pattern, id, summary string) route {
		return route{Pattern: pattern, ID: id, Summary: summary, Scope: api.ScopeRead}
	}
	// These are ledger events of their own, which name the caller.
	own := func(pattern, id, summary string) route {
		return route{Pattern: pattern, ID: id, Summary: summary, Scope: api.ScopeAdmin, OwnerOnly: true, RecordsItself: true}
	}
	handle(s, read("GET /v1/checkpoint", "checkpoint", "Sign a checkpoint of the ledger"), s.checkpoint)
	loss := own("POST /v1/losses", "accept-loss", "Accept that the ledger has lost events")
	loss.Lengthy = true
	handle(s, loss, s.acceptLoss)
	stream(s, read("GET /v1/keys", "list-keys", "List the public keys"), s.listKeys)
	handle(s, own("POST /v1/keys", "rotate-key", "Replace the signing key"), s.rotateKey)
	handle(s, read("GET /v1/proofs/inclusion", "prove-inclusion", "Prove that a position is under a checkpoint"), proveInclusion)
	handle(s, read("GET /v1/proofs/consistency", "prove-consistency", "Prove that a checkpoint only adds to an earlier one"), proveConsistency)
}

func (s *Server) checkpoint(ctx context.Context, c *call, _ *api.None) (*api.Checkpoint, error) {
	signed, err := s.Notary.Sign(ctx, c.Tenant)
	return s.checkpointOf(signed), err
}

func (s *Server) checkpointOf(signed notary.Signed) *api.Checkpoint {
	return &api.Checkpoint{Note: string(signed.Note), Key: signed.Key, Origin: s.Notary.Origin(signed.Tenant).String(), Size: signed.Size, Root: signed.Root.String()}
}

func (s *Server) listKeys(_ context.Context, _ *call, _ *api.None, send func(*api.Key) error) error {
	keys, err := s.Notary.Keys()
	for i := 0; i < len(keys) && err == nil; i++ {
		err = send(keyAt(keys, i))
	}
	return err
}

func (s *Server) rotateKey(ctx context.Context, c *call, _ *api.None) (*api.Key, error) {
	if _, err := s.Notary.Rotate(ctx, c.Principal()); err != nil {
		return nil, err
	}
	keys, err := s.Notary.Keys()
	if err != nil {
		return nil, err
	}
	return keyAt(keys, len(keys)-1), nil
}

func keyAt(keys []notary.Key, i int) *api.Key {
	return &api.Key{Key: keys[i].Public, Created: keys[i].Created, Voucher: keys[i].Voucher, Current: i == len(keys)-1}
}

func proveInclusion(ctx context.Context, c *call, in *api.InclusionRequest) (*api.Proof, error) {
	if in.Position >= c.View.Size() {
		return nil, refuse(http.StatusNotFound, "a ledger of %d events has no position %d", c.View.Size(), in.Position)
	}
	rows, err := c.View.At(ctx, []uint64{in.Position})
	if err != nil {
		return nil, err
	}
	hashes, err := ledger.ProveInclusion(c.View.Hashes(ctx), in.Position, c.View.Size())
	proof := proofOf(c.View.Size(), hashes)
	proof.Leaf = c.View.Leaf(rows[in.Position]).String()
	return proof, err
}

func proveConsistency(ctx context.Context, c *call, in *api.ConsistencyRequest) (*api.Proof, error) {
	if in.From > c.View.Size() {
		return nil, refuse(http.StatusConflict, "a ledger of %d events cannot start with one of %d", c.View.Size(), in.From)
	}
	hashes, err := ledger.ProveConsistency(c.View.Hashes(ctx), in.From, c.View.Size())
	return proofOf(c.View.Size(), hashes), err
}

func proofOf(size uint64, hashes []tlog.Hash) *api.Proof {
	proof := &api.Proof{Size: size}
	for _, hash := range hashes {
		proof.Hashes = append(proof.Hashes, hash.String())
	}
	return proof
}
