package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// A node's outline is what links it to others, so that lineage can be followed
// forwards without reading the events. It is a run of texts, each after its
// length as a varint, and of lists, each after its number of texts:
//
//	kind, id, session_id, operation_id, derived_from, joins, source_id, content_hash
//
// The last two are empty unless it is a memory or an artifact. One byte comes
// first, which is 1 if the event has a time of its own, and else 0.
func outlineOf(id string, node *schema.Provenance) string {
	data := append(make([]byte, 0, 256), 0)
	if !node.Time.IsZero() {
		data[0] = 1
	}
	texts := func(texts ...string) {
		for _, text := range texts {
			data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
		}
	}
	texts(string(node.Kind), id, node.SessionID, node.OperationID)
	for _, list := range [...][]string{node.DerivedFrom, node.Joins} {
		data = binary.AppendUvarint(data, uint64(len(list)))
		texts(list...)
	}
	if node.Kind == schema.KindMemory || node.Kind == schema.KindArtifact {
		texts(node.SourceID, node.ContentHash)
	} else {
		texts("", "")
	}
	return string(data)
}

// outlineReader takes an outline apart.
type outlineReader struct {
	rest    string
	damaged bool
}

func (r *outlineReader) count() int {
	count, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 || count > uint64(len(r.rest)-size) {
		r.rest, r.damaged = "", true
		return 0
	}
	r.rest = r.rest[size:]
	return int(count)
}

func (r *outlineReader) text() (text string) {
	size := r.count()
	text, r.rest = r.rest[:size], r.rest[size:]
	return text
}

func (r *outlineReader) list() (texts []string) {
	for range r.count() {
		texts = append(texts, r.text())
	}
	return texts
}

// nodeFrom is the inverse of outlineOf, for an outline that is not empty. at is the record's time.
func nodeFrom(outline string, at time.Time) (*schema.Provenance, bool) {
	r, node := outlineReader{rest: outline[1:]}, &schema.Provenance{Envelope: schema.Envelope{Type: schema.TypeProvenance}}
	if outline[0] == 1 {
		node.Time = at
	}
	node.Kind, node.ID, node.SessionID, node.OperationID = schema.Kind(r.text()), r.text(), r.text(), r.text()
	node.DerivedFrom, node.Joins, node.SourceID, node.ContentHash = r.list(), r.list(), r.text(), r.text()
	return node, !r.damaged && r.rest == ""
}

// Outlines returns the provenance nodes among some positions, in no order. Each
// has only its position, role and time, and the fields of its outline. Unlike
// [View.At], it passes over a row that is missing.
func (v *View) Outlines(ctx context.Context, positions []uint64) ([]*schema.Record, error) {
	if len(positions) == 0 {
		return nil, nil
	}
	var (
		position uint64
		role     string
		outline  string
		nanos    int64
	)
	into, records := []any{&position, &role, &outline, &nanos}, make(map[uint64]*schema.Record, len(positions)/2)
	query, set := among(`SELECT position, role, outline, toUnixTimestamp64Nano(time) FROM events
		WHERE (outline != '' OR erased = ?) AND position IN`, positions)
	err := v.store.each(v.scope(ctx, false), func(row scanner) error {
		if err := row.Scan(into...); err != nil {
			return err
		}
		if _, met := records[position]; outline == "" {
			records[position] = nil // it outranks its original
		} else if !met {
			at := time.Unix(0, nanos).UTC()
			node, sound := nodeFrom(outline, at)
			if !sound {
				return fmt.Errorf("the outline at position %d is damaged: run backtrail verify", position)
			}
			records[position] = &schema.Record{Position: position, Role: schema.Role(role), Received: at, ID: node.ID, Event: node}
		}
		return nil
	}, query, uint8(schema.WhollyErased), set)
	nodes := make([]*schema.Record, 0, len(records))
	for _, record := range records {
		if record != nil {
			nodes = append(nodes, record)
		}
	}
	return nodes, err
}
