package store

import (
	"context"
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/schema"
)

// The columns of the events table: what was recorded, and then what is derived.
const (
	entryColumns = "tenant, position, role, producer, received, assigned_id, raw, erased, kept, erased_by, seq, seal"
	allColumns   = entryColumns + ", event, time, principal, decision, shadow, capability, policy_version, source_id, data_class, link, topic, passed, expires, quarantine, outline"
)

// InsertRows writes rows to the events table. Each replaces the row at its
// position, unless that one is erased further.
func (s *Store) InsertRows(ctx context.Context, rows []*Row) error {
	if len(rows) == 0 {
		return nil
	}
	// The driver's buffers stay small this way.
	const atOnce = 2048
	return s.insertPieces(ctx, "events ("+allColumns+")", (len(rows)+atOnce-1)/atOnce, func(i int) []any {
		return columnsOf(rows[i*atOnce : min((i+1)*atOnce, len(rows))])
	})
}

// columnsOf returns the values of allColumns.
func columnsOf(rows []*Row) []any {
	return []any{
		pluck(rows, func(r *Row) string { return r.Tenant }),
		pluck(rows, func(r *Row) uint64 { return r.Position }),
		pluck(rows, func(r *Row) string { return string(r.Role) }),
		pluck(rows, func(r *Row) string { return r.Producer }),
		pluck(rows, func(r *Row) time.Time { return r.Received }),
		pluck(rows, func(r *Row) string { return r.AssignedID }),
		// The driver copies the bytes at once, so they need no copy of ours.
		pluck(rows, func(r *Row) string { return unsafe.String(unsafe.SliceData(r.Bytes), len(r.Bytes)) }),
		pluck(rows, func(r *Row) uint8 { return uint8(r.Erased) }),
		pluck(rows, keptColumn),
		pluck(rows, func(r *Row) uint64 { return r.ErasedBy }),
		pluck(rows, func(r *Row) uint64 { return r.Seq }),
		pluck(rows, func(r *Row) uint32 { return r.Seal }),
		pluck(rows, func(r *Row) string { return r.Event }),
		pluck(rows, func(r *Row) time.Time { return r.Time }),
		pluck(rows, func(r *Row) string { return r.Principal }),
		pluck(rows, func(r *Row) string { return r.Decision }),
		pluck(rows, func(r *Row) bool { return r.Shadow }),
		pluck(rows, func(r *Row) string { return r.Capability }),
		pluck(rows, func(r *Row) string { return r.PolicyVersion }),
		pluck(rows, func(r *Row) string { return r.SourceID }),
		pluck(rows, func(r *Row) string { return r.DataClass }),
		pluck(rows, func(r *Row) uint64 { return r.Link }),
		pluck(rows, func(r *Row) string { return r.Topic }),
		pluck(rows, func(r *Row) bool { return r.Passed }),
		pluck(rows, func(r *Row) int64 { return r.Expires }),
		pluck(rows, func(r *Row) string { return r.Quarantine }),
		pluck(rows, func(r *Row) string { return r.Outline }),
	}
}

// keptColumn is empty, or the payload's digest followed by the envelope's,
// and then by ErasedTime in Unix nanoseconds if there is one.
func keptColumn(r *Row) string {
	if r.Kept == (ledger.Digests{}) {
		return ""
	}
	kept := slices.Concat(r.Kept.Payload[:], r.Kept.Envelope[:])
	if !r.ErasedTime.IsZero() {
		kept = binary.BigEndian.AppendUint64(kept, uint64(r.ErasedTime.UnixNano()))
	}
	return string(kept)
}

// setKept is the inverse of keptColumn.
func (r *Row) setKept(kept string) {
	kept = kept[copy(r.Kept.Payload[:], kept):]
	kept = kept[copy(r.Kept.Envelope[:], kept):]
	if len(kept) == 8 && r.Erased == schema.WhollyErased {
		r.ErasedTime = time.Unix(0, int64(binary.BigEndian.Uint64([]byte(kept)))).UTC()
	}
}

// scanEntry reads entryColumns.
func scanEntry(from scanner) (*Row, error) { return scanInto(from, new(Row)) }

// scanRow reads allColumns.
func scanRow(from scanner) (*Row, error) {
	r := new(Row)
	return scanInto(from, r, &r.Event, &r.Time, &r.Principal, &r.Decision, &r.Shadow, &r.Capability,
		&r.PolicyVersion, &r.SourceID, &r.DataClass, &r.Link, &r.Topic, &r.Passed, &r.Expires, &r.Quarantine, &r.Outline)
}

func scanInto(from scanner, r *Row, derived ...any) (*Row, error) {
	var raw, kept string
	into := append(make([]any, 0, 28), &r.Tenant, &r.Position, (*string)(&r.Role), &r.Producer, &r.Received, &r.AssignedID,
		&raw, (*uint8)(&r.Erased), &kept, &r.ErasedBy, &r.Seq, &r.Seal)
	if err := from.Scan(append(into, derived...)...); err != nil {
		return nil, err
	}
	r.Bytes, r.Erased = []byte(raw), min(r.Erased, schema.WhollyErased)
	r.setKept(kept)
	return r, nil
}
