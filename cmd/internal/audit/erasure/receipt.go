package erasure

import (
	"context"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
)

// Erasures returns the receipts of a view's erasures, oldest first, as the ledger has them.
func (e *Eraser) Erasures(ctx context.Context, view *store.View) ([]*api.Erasure, error) {
	known, err := e.readOrders(ctx, view)
	if err != nil {
		return nil, err
	}
	var receipts []*api.Erasure
	for _, each := range known.erasures {
		receipts = append(receipts, each.receipt())
	}
	return receipts, nil
}

// Receipt sweeps again, and then says how one erasure stands.
func (e *Eraser) Receipt(ctx context.Context, tenant, id string) (*api.Erasure, error) {
	_, known, err := e.current(ctx, tenant)
	if err != nil {
		return nil, err
	}
	found := known.erasure(id)
	if found == nil {
		return nil, UnknownError(fmt.Sprintf(`there is no erasure %q: "backtrail erase list" shows them`, id))
	}
	pending, err := e.sweep(ctx, tenant, true)
	receipt := found.receipt()
	if !found.complete {
		receipt.Complete, receipt.Remains = len(pending) == 0, append(pending, receipt.Remains...)
	}
	return receipt, err
}

func (e *erasure) receipt() *api.Erasure {
	all := *e.parts[0].Erasure
	all.Payloads, all.Whole = nil, nil
	var quarantined order.Ranges
	times := 0
	for _, p := range e.parts {
		times += len(p.Times)
		if all.Payloads = all.Payloads.Union(p.Payloads); p.Quarantined {
			quarantined = quarantined.Union(p.Whole)
		} else {
			all.Whole = all.Whole.Union(p.Whole)
		}
	}
	receipt := receiptOf(all, quarantined, e.parts[0].received)
	receipt.Complete, receipt.Remains = e.complete, remains(receipt, times)
	if len(e.parts) < all.Parts {
		receipt.Remains = append(receipt.Remains, api.Remainder{
			Where: "ledger", What: fmt.Sprintf("some of the chosen events, since only %d of the order's %d parts were recorded: erase them again", len(e.parts), all.Parts),
		})
	}
	return receipt
}

func receiptOf(e order.Erasure, quarantined order.Ranges, at time.Time) *api.Erasure {
	receipt := &api.Erasure{
		ID: e.ID, Time: at.UTC(), By: string(e.By), AskedBy: e.AskedBy, Reason: e.Reason,
		Payloads: positions(e.Payloads), Whole: positions(e.Whole.Union(quarantined)), Quarantined: quarantined.Len(),
		Quoting: api.Positions{Count: e.Quoting},
	}
	receipt.Erased = receipt.Payloads.Count + receipt.Whole.Count
	return receipt
}

func positions(ranges order.Ranges) api.Positions {
	return api.Positions{Count: ranges.Len(), Ranges: ranges}
}

// remains lists what stays for good. times is how many events' times the order keeps.
func remains(receipt *api.Erasure, times int) (list []api.Remainder) {
	add := func(count uint64, where, what string) {
		if count > 0 {
			list = append(list, api.Remainder{Where: where, What: what})
		}
	}
	add(receipt.Held.Count, "ledger", "all of each event that is on hold")
	add(receipt.Unerasable.Count, "ledger", "the text, where it is in a producer's name or in the envelope of one of Backtrail's own events")
	add(receipt.Quoting.Count, "ledger", fmt.Sprintf("the arguments of these calls, in each source_id that quotes them (%d); "+
		"to remove them, erase by text, or the session with --whole", receipt.Quoting.Count))
	add(receipt.Payloads.Count, "ledger", "every field but content and input of the events that lose their payload; ids, principal, source_id, resource and content_hash can be personal data too")
	add(receipt.Whole.Count, "ledger", "the position, role, producer and time of receipt of each event that is erased whole")
	add(uint64(times), "ledger", "the time of each valid event that is erased whole")
	add(receipt.Erased, "ledger", "salted digests and keyed hashes, with which the holder of the permanent secret can test a guess")
	add(receipt.Erased, "outside", "exports, backups and the producers' own copies")
	return list
}
