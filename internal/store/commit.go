package store

import (
	"context"
	"crypto/hmac"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/internal/ledger"
)

// Cursor is a coordinate in a stream, up to which all has been stored.
type Cursor struct {
	// Stream is the stream's name, and StreamID tells it from an earlier one of that name.
	Stream, StreamID string
	// Epoch counts the unbroken runs of the stream, from 1.
	Epoch uint32
	// The batch was the messages after AfterSeq, up to Seq. The two are equal
	// in the cursor that opens an epoch.
	AfterSeq, Seq uint64
	// MessageTime is the stream's time for message Seq, in nanoseconds.
	MessageTime int64
	CommittedAt time.Time
}

// Head is the committed state of one tenant's ledger.
type Head struct {
	Tenant string
	Tree   ledger.Tree
	// Keys counts the tenant's look-up rows.
	Keys uint64
}

// Commit makes a batch visible, in one atomic insert. heads are those of the
// tenants that it extended. After an error it may or may not have been stored.
func (s *Store) Commit(ctx context.Context, at Cursor, heads []*Head) error {
	defer s.committed.broadcast()
	heads = append([]*Head{{}}, heads...)
	now := time.Now().UnixNano()
	return s.insert(ctx, "commits (tenant, stream, epoch, seq, after_seq, stream_id, message_time, committed_at, size, keys, edge, mac)",
		pluck(heads, func(h *Head) string { return h.Tenant }),
		pluck(heads, func(*Head) string { return at.Stream }),
		pluck(heads, func(*Head) uint32 { return at.Epoch }),
		pluck(heads, func(*Head) uint64 { return at.Seq }),
		pluck(heads, func(*Head) uint64 { return at.AfterSeq }),
		pluck(heads, func(*Head) string { return at.StreamID }),
		pluck(heads, func(*Head) int64 { return at.MessageTime }),
		pluck(heads, func(*Head) int64 { return now }),
		pluck(heads, func(h *Head) uint64 { return h.Tree.Size() }),
		pluck(heads, func(h *Head) uint64 { return h.Keys }),
		pluck(heads, func(h *Head) string { return string(h.Tree.Edge()) }),
		pluck(heads, func(h *Head) string { return string(s.headMAC(h)) }),
	)
}

// headMAC keeps someone who can write only to ClickHouse from having a tree of
// their own extended, or signed.
func (s *Store) headMAC(head *Head) []byte {
	sum := s.secret.MAC("head", []byte(head.Tenant), binary.BigEndian.AppendUint64(nil, head.Tree.Size()), head.Tree.Edge(),
		binary.BigEndian.AppendUint64(nil, head.Keys))
	return sum[:16]
}

// Cursors returns the cursors of a stream's latest epoch that are at or past
// fromSeq, in order. The latest is always among them.
func (s *Store) Cursors(ctx context.Context, stream string, fromSeq uint64) ([]Cursor, error) {
	return s.cursors(ctx, stream, "WITH (SELECT max((epoch, seq)) FROM commits WHERE tenant = '' AND stream = ?) AS latest "+
		selectCursors+" AND epoch = latest.1 AND seq >= least(?, latest.2) ORDER BY seq, after_seq", stream, stream, fromSeq)
}

// Cursor returns a stream's latest cursor, whose epoch is 0 if there is none.
func (s *Store) Cursor(ctx context.Context, stream string) (Cursor, error) {
	cursors, err := s.cursors(ctx, stream, selectCursors+" ORDER BY epoch DESC, seq DESC, after_seq DESC LIMIT 1"+briefly, stream)
	if err != nil || len(cursors) == 0 {
		return Cursor{Stream: stream}, err
	}
	return cursors[0], nil
}

const selectCursors = "SELECT stream_id, epoch, after_seq, seq, message_time, committed_at FROM commits WHERE tenant = '' AND stream = ?"

func (s *Store) cursors(ctx context.Context, stream, query string, args ...any) (cursors []Cursor, _ error) {
	err := s.each(ctx, func(row scanner) error {
		cursor, committed := Cursor{Stream: stream}, int64(0)
		err := row.Scan(&cursor.StreamID, &cursor.Epoch, &cursor.AfterSeq, &cursor.Seq, &cursor.MessageTime, &committed)
		cursor.CommittedAt = time.Unix(0, committed)
		cursors = append(cursors, cursor)
		return err
	}, query, args...)
	return cursors, err
}

// ForgedHeadError means that a tenant's commit row is not one that Backtrail wrote.
type ForgedHeadError struct {
	Tenant string
	Size   uint64
}

func (e *ForgedHeadError) Error() string {
	return fmt.Sprintf("the commit row that gives the tenant %q %d events was not written by Backtrail", e.Tenant, e.Size)
}

// HeadsAt returns the heads of a stream's tenants as they were at a cursor.
func (s *Store) HeadsAt(ctx context.Context, at Cursor) (map[string]*Head, error) {
	return s.heads(ctx, "tenant != '' AND stream = ? AND (epoch, seq) <= (?, ?)", at.Stream, at.Epoch, at.Seq)
}

// Head returns a tenant's latest head, which is authentic, or else the error
// is a [*ForgedHeadError]. An unknown tenant's tree is empty.
func (s *Store) Head(ctx context.Context, tenant string) (*Head, error) {
	heads, err := s.heads(ctx, "tenant != '' AND tenant = ?", tenant)
	if head, known := heads[tenant]; known || err != nil {
		return head, err
	}
	return &Head{Tenant: tenant}, nil
}

func (s *Store) heads(ctx context.Context, where string, args ...any) (map[string]*Head, error) {
	heads := map[string]*Head{}
	err := s.each(ctx, func(row scanner) error {
		var head Head
		var size uint64
		var edge, mac string
		err := row.Scan(&head.Tenant, &size, &head.Keys, &edge, &mac)
		if err != nil {
			return err
		}
		if head.Tree, err = ledger.ParseTree(size, []byte(edge)); err != nil || !hmac.Equal([]byte(mac), s.headMAC(&head)) {
			return &ForgedHeadError{Tenant: head.Tenant, Size: size}
		}
		heads[head.Tenant] = &head
		return nil
	}, `SELECT tenant, head.1, head.2, head.3, head.4 FROM
		(SELECT tenant, argMax((size, keys, edge, mac), (size, epoch)) AS head FROM commits WHERE `+where+" GROUP BY tenant)"+briefly, args...)
	return heads, err
}

// Sizes returns the committed size of every tenant's ledger.
func (s *Store) Sizes(ctx context.Context) (map[string]uint64, error) {
	return s.perTenant(ctx, "SELECT tenant, max(size) FROM commits WHERE tenant != '' GROUP BY tenant"+briefly)
}

// perTenant runs a query whose rows are a tenant and a number.
func (s *Store) perTenant(ctx context.Context, query string, args ...any) (map[string]uint64, error) {
	numbers := map[string]uint64{}
	err := s.each(ctx, pairs(func(tenant string, number uint64) { numbers[tenant] = number }), query, args...)
	return numbers, err
}

// DropCommitsAfter removes the commits that follow a cursor in its epoch.
func (s *Store) DropCommitsAfter(ctx context.Context, at Cursor) error {
	return s.conn.Exec(ctx, "ALTER TABLE commits DELETE WHERE stream = ? AND epoch = ? AND seq > ? SETTINGS mutations_sync = 1",
		at.Stream, at.Epoch, at.Seq)
}

// SyncCommits gets the commits to disk, for those that the stream cannot give again.
func (s *Store) SyncCommits(ctx context.Context) error { return s.merge(ctx, "commits") }

// PruneCommits removes the commit rows that a cursor has made needless: those
// before it, except each tenant's last.
func (s *Store) PruneCommits(ctx context.Context, at Cursor) error {
	const before = "stream = ? AND (epoch, seq) <= (?, ?)"
	var needless uint64
	err := s.each(ctx, scanTo(&needless), "SELECT toUInt64(count() - uniqExact(tenant)) FROM commits WHERE "+before, at.Stream, at.Epoch, at.Seq)
	if err != nil || needless < pruneCommitsFrom {
		return err
	}
	return s.conn.Exec(ctx, "ALTER TABLE commits DELETE WHERE "+before+` AND (tenant, epoch, seq) NOT IN
		(SELECT tenant, max((epoch, seq)).1, max((epoch, seq)).2 FROM commits WHERE `+before+` GROUP BY tenant)
		SETTINGS allow_nondeterministic_mutations = 1, mutations_sync = 1`,
		at.Stream, at.Epoch, at.Seq, at.Stream, at.Epoch, at.Seq)
}

// pruneCommitsFrom is how many needless rows are worth a mutation.
const pruneCommitsFrom = 2000
