package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// checkPosition checks all the rows at one position, since a query may read any
// of them, and returns its leaf. Repeats and erased forms have the same leaf.
func (p *pass) checkPosition(ctx context.Context, versions []*store.Row) (tlog.Hash, error) {
	slices.SortStableFunc(versions, func(a, b *store.Row) int { return cmp.Compare(b.Erased, a.Erased) })
	leaves, genuine := make([]tlog.Hash, len(versions)), -1
	for i, row := range versions {
		if leaves[i] = p.view.Leaf(row); genuine < 0 && store.SealOf(leaves[i]) == row.Seal {
			genuine = i
		}
	}
	position := versions[0].Position
	if genuine < 0 {
		if genuine = 0; len(p.unsealed) < mostOfAKind {
			p.unsealed = append(p.unsealed, ledger.Node{Index: position})
		}
	}
	leaf := leaves[genuine]
	if slices.ContainsFunc(leaves, func(other tlog.Hash) bool { return other != leaf }) {
		p.problems.add(api.ProblemInserted, position, "a second row, which Backtrail did not write, stands at this position")
		return leaf, nil
	}

	record := versions[0].Record()
	p.keys.expect(p.Store, p.tenant, record)
	p.noteLoss(record)
	if record.Erased != schema.Intact {
		p.report.Erased++
	}
	for _, row := range versions {
		if row.Erased < record.Erased {
			break // it is outranked, and waits for the sweeper
		}
		if err := p.checkRow(ctx, row, record, leaf); err != nil {
			return leaf, err
		}
	}
	return leaf, nil
}

func (p *pass) checkRow(ctx context.Context, row *store.Row, record *schema.Record, leaf tlog.Hash) error {
	want := store.ColumnsOf(record)
	if row.Erased != schema.Intact {
		erasure, err := p.orderAt(ctx, row.ErasedBy)
		switch {
		case err != nil:
			return err
		case erasure == nil || erasure.Degree(row.Position) < row.Erased:
			p.problems.add(api.ProblemErased, row.Position, "the event has lost bytes, and no erasure in the ledger ordered that")
			return nil
		case row.Erased == schema.WhollyErased && len(row.Bytes) > 0:
			p.problems.add(api.ProblemChanged, row.Position, "the event was erased whole, and yet its row has bytes")
			return nil
		case !row.ErasedTime.Equal(erasure.Time(row.Position)) && row.Erased == schema.WhollyErased:
			p.problems.add(api.ProblemChanged, row.Position, "the event was erased whole, and its time is not the one that the order kept")
			return nil
		case erasure.Quarantined:
			want.Quarantine = order.WasQuarantined
		}
	}
	column := firstDifference(row.Columns, want)
	if column != "" {
		p.problems.add(api.ProblemColumn, row.Position, "the column %s is not what the event's bytes give", column)
	} else if row.Seal == store.SealOf(leaf) {
		return nil
	}
	row.Columns, row.Seal = want, store.SealOf(leaf)
	return p.rewrite(ctx, row)
}

// firstDifference returns the name of a column in which two rows differ, if there is one.
func firstDifference(have, want store.Columns) string {
	if have.Time.Equal(want.Time) {
		have.Time = want.Time
	}
	if have == want {
		return ""
	}
	a, b := reflect.ValueOf(have), reflect.ValueOf(want)
	for i := range a.NumField() {
		if !a.Field(i).Equal(b.Field(i)) {
			return a.Type().Field(i).Tag.Get("ch")
		}
	}
	return ""
}

// orderAt returns the erasure at a position, or nil if there is none. The walk
// will prove one that it reaches; one that came since is proved here.
func (p *pass) orderAt(ctx context.Context, position uint64) (*order.Erasure, error) {
	if erasure, known := p.orders[position]; known {
		return erasure, nil
	}
	var rows map[uint64]*store.Row
	var err error
	if position < p.view.Size() {
		rows, err = p.view.At(ctx, []uint64{position})
	} else {
		rows, err = p.Store.Proved(ctx, p.tenant, []uint64{position})
	}
	if err == nil {
		p.orders[position], _ = order.ReadErasure(rows[position].Record()) // what cannot be read orders nothing
	} else if errors.Is(err, store.ErrMissing) || errors.Is(err, ledger.ErrNotProved) || errors.As(err, new(*store.ForgedHeadError)) {
		p.orders[position], err = nil, nil
	}
	return p.orders[position], err
}

// noteLoss keeps a sound ledger from passing for a complete one.
func (p *pass) noteLoss(record *schema.Record) {
	if record.Role != schema.System || record.Event == nil {
		return
	}
	var what string
	switch record.Event.Common().Type {
	case ingest.TypeStreamGap:
		what = "the stream had lost messages"
	case notary.TypeLossAccepted:
		what = "the ledger had lost events that were signed for"
	default:
		return
	}
	p.report.Notes = append(p.report.Notes, fmt.Sprintf("on %s, at position %d, an operator accepted that %s", record.Received.UTC().Format("2006-01-02"), record.Position, what))
}
