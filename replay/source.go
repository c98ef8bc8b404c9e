package replay

import (
	"context"

	"github.com/backtrail/backtrail/schema"
)

// Source is one tenant's ledger, cut at some size.
type Source interface {
	// Lookup returns, for each key in turn, the records that it finds, in
	// position order. Among them are the tombstones of wholly erased records
	// that it used to find and the quarantined records that have the
	// key, unless it is an id. Callers do not change the records.
	//
	// A call may cost a round trip, however few its keys.
	Lookup(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error)
}

// Browser is a [Source] that can also read by position. Replay uses that to
// guess which keys a long chain will need next, and so to save round trips.
// What Between returns changes no answer.
type Browser interface {
	Source
	// Between returns the records at positions from first up to but not
	// including end, which may be past the ledger's size.
	Between(ctx context.Context, first, end uint64) ([]*schema.Record, error)
}

// Skimmer is a [Source] that can pass over long agent sessions. Replay asks for
// sessions ahead of need, to save round trips, and a long one may cost more than it saves.
type Skimmer interface {
	Source
	// Skim is Lookup, but may find nothing for a [schema.BySession] key.
	Skim(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error)
}
