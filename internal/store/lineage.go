package store

import (
	"context"
	"iter"

	"github.com/backtrail/backtrail/schema"
)

// LatestNodes streams, newest first, up to limit of a period's provenance nodes and of its decisions
// that derive from nodes. A capability, which may end in *, narrows them to the operations that have it.
func (v *View) LatestNodes(ctx context.Context, period Period, capability string, limit int) (iter.Seq2[*Row, error], error) {
	c := AllOf(where("event = 'provenance' OR event = 'security_decision' AND position(raw, 'derived_from') > 0"), During(period))
	if capability != "" {
		// A gate may know an action by another name than its runtime does.
		named := like("capability", capability)
		ids, err := v.operationIDs(ctx, AllOf(where("capability != operation"), named))
		if err != nil {
			return nil, err
		}
		c = AllOf(c, AnyOf(AllOf(named, where("capability != ''")), v.inOperations(ids)))
	}
	const latest = " ORDER BY position DESC"
	return v.Entries(ctx, "WHERE position IN (SELECT position FROM events WHERE "+c.sql+latest+limitTo(limit)+")"+latest, c.args...), nil
}

// inOperations chooses the positions of some operations. Keys can share a hash, so it may choose others too.
func (v *View) inOperations(ids []string) Condition {
	return FoundBy(pluck(ids, func(id string) uint64 { return v.HashKey(schema.Key{Kind: schema.ByOperation, Value: id}) }))
}

func (v *View) operationIDs(ctx context.Context, c Condition) ([]string, error) {
	return list[string](ctx, v, "SELECT operation_id FROM verdicts WHERE "+c.sql, c.args...)
}
