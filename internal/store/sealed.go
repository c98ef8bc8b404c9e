package store

import (
	"context"
	"iter"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"

	"github.com/backtrail/backtrail/schema"
)

// rawInBulk names the raw column where it comes in blocks of 2,048 rows. The
// driver would grow each block's buffer in small steps, and so copy it five times.
const rawInBulk = "raw_in_bulk"

func init() {
	column.WithColStrProvider(func(name string) (values proto.ColStr) {
		if name == rawInBulk {
			values.Buf = make([]byte, 0, 2048*576)
		}
		return values
	})
}

// Sealed streams, in order, the rows that meet a condition. They have only
// their entry and the two derived columns that an export needs, Time and
// Quarantine. Their bytes must not be changed. It is the fastest way to read many, and its memory stays flat.
func (v *View) Sealed(ctx context.Context, c Condition) iter.Seq2[*Row, error] {
	var next Row
	var raw, kept string
	into := []any{&next.Position, (*string)(&next.Role), &next.Producer, &next.Received, &next.AssignedID, &raw, (*uint8)(&next.Erased), &kept, &next.Time, &next.Quarantine}
	return stream(ctx, v, func(from scanner) (*Row, error) {
		err := from.Scan(into...)
		r := new(next)
		// The driver has copied the string, and nothing else refers to it.
		r.Tenant, r.Bytes, r.Erased = v.tenant, unsafe.Slice(unsafe.StringData(raw), len(raw)), min(r.Erased, schema.WhollyErased)
		r.setKept(kept)
		return r, err
	}, "SELECT position, role, producer, received, assigned_id, raw AS "+rawInBulk+`, erased, kept, time, quarantine
		FROM events WHERE `+c.sql+" ORDER BY position"+inSmallBlocks, c.args...)
}

// inSmallBlocks keeps the memory of a long read flat.
const inSmallBlocks = " SETTINGS max_block_size = 2048, max_threads = 1"

// Citations is what some events refer to.
type Citations struct {
	// Events counts them.
	Events         uint64
	PolicyVersions []string
	// Orders holds the positions of the orders that erased any of them.
	Orders []uint64
}

// Citations returns those of the events that meet a condition.
func (v *View) Citations(ctx context.Context, c Condition) (cited Citations, err error) {
	err = v.query(ctx, scanTo(&cited.Events, &cited.PolicyVersions, &cited.Orders), `SELECT count(),
		groupUniqArrayIf(toString(policy_version), policy_version != ''), groupUniqArrayIf(erased_by, erased != 0)
		FROM events WHERE `+c.sql, c.args...)
	return cited, err
}
