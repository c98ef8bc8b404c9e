package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/schema"
)

// TypeStreamGap is the ledger event which says that events may have been lost before it.
const TypeStreamGap schema.Type = "backtrail.stream_gap"

// ErrUnbroken means that there is no break for a new epoch to get past.
var ErrUnbroken = errors.New("the stream goes on from where the store ends, so there is no gap to accept")

// StreamGap holds the fields of a [TypeStreamGap] event.
type StreamGap struct {
	Stream string `json:"stream"`
	Epoch  uint32 `json:"epoch"`
	// Cause is what the ingester found, and Reason what the operator said.
	Cause  string `json:"cause"`
	Reason string `json:"reason"`
}

// OpenEpoch accepts a break in the stream, so that ingest goes on with the
// messages that are left. The gap is recorded in every tenant's ledger, since
// nobody can tell whose events were lost.
func (in *Intake) OpenEpoch(ctx context.Context, operator, reason string) (StreamGap, error) {
	backlog, err := in.Backlog(ctx)
	if err != nil {
		return StreamGap{}, err
	}
	if backlog.Break == nil {
		return StreamGap{}, ErrUnbroken
	} else if backlog.Break.Damage != nil {
		return StreamGap{}, backlog.Break
	}
	last, err := in.store.Cursor(ctx, in.stream.Name())
	if err != nil {
		return StreamGap{}, err
	}
	gap := StreamGap{Stream: last.Stream, Epoch: max(last.Epoch, 1) + 1, Cause: backlog.Break.Reason, Reason: reason}

	// Another stream is read from its start, and the same one from past its hole.
	stream, err := in.stream.ensure(ctx)
	if err != nil {
		return gap, err
	}
	from := last.Seq
	if err := sameHistory(ctx, stream, last); errors.As(err, new(*BreakError)) {
		from = 0
	} else if err != nil {
		return gap, err
	}
	next, err := nextSeq(ctx, stream, from)
	if err != nil {
		return gap, err
	}

	// The gap goes on the stream first, so that no crash can open an epoch without it.
	if err := in.recordGap(ctx, operator, gap); err != nil {
		return gap, err
	}
	if err := in.store.DropUncommitted(ctx, last.Stream); err != nil {
		return gap, err
	}
	if err := in.store.Commit(ctx, opening(stream, gap.Epoch, next-1), nil); err != nil {
		return gap, err
	}
	// This comes last, or ingest could go on in the old epoch.
	return gap, in.stream.resetWatermark(ctx)
}

func (in *Intake) recordGap(ctx context.Context, operator string, gap StreamGap) error {
	last, err := in.store.Cursor(ctx, gap.Stream)
	if err != nil {
		return err
	}
	heads, err := in.store.HeadsAt(ctx, last)
	if err != nil {
		return err
	}
	fields, err := json.Marshal(gap)
	if err != nil {
		return err
	}
	// The default tenant, or a shard's first, gets it too, so that a store with no tenant yet keeps the record.
	heads[cmp.Or(append(slices.Clip(in.stream.options.Tenants), "default")...)] = nil
	for tenant := range heads {
		event := &schema.Custom{Envelope: schema.Envelope{Type: TypeStreamGap, Principal: operator, Extra: fields}}
		if _, err := in.Record(ctx, tenant, event); err != nil {
			return fmt.Errorf("record the gap for the tenant %s: %w", tenant, err)
		}
	}
	return nil
}
