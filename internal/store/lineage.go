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
	return v.entries(ctx, firstRows("events", c, "position DESC", limit), c.args...), nil
}

// inOperations chooses the positions of some operations. Keys can share a hash, so it may choose others too.
func (v *View) inOperations(ids []string) Condition {
	return FoundBy(pluck(ids, func(id string) uint64 { return v.HashKey(schema.Key{Kind: schema.ByOperation, Value: id}) }))
}

func (v *View) operationIDs(ctx context.Context, c Condition) ([]string, error) {
	return list[string](ctx, v, "SELECT operation_id FROM verdicts WHERE "+c.sql, c.args...)
}

// EachSourceWithPrefix visits the events whose source_id starts with a prefix.
func (v *View) EachSourceWithPrefix(ctx context.Context, prefix string, visit func(position uint64, id string)) error {
	return v.query(ctx, pairs(visit), "SELECT position, source_id FROM events PREWHERE source_id != '' AND startsWith(source_id, ?)", prefix)
}

// PositionsOfPrincipal returns those of the events that a principal made, or that were made for it.
func (v *View) PositionsOfPrincipal(ctx context.Context, name string) ([]uint64, error) {
	return list[uint64](ctx, v, "SELECT position FROM events PREWHERE "+reported+` WHERE principal = ? OR position(raw, 'on_behalf_of') > 0
		AND (JSONExtractString(raw, 'on_behalf_of') = ? OR JSONExtractRaw(raw, 'on_behalf_of') = ?)`, name, name, name)
}

// PositionsOfVerifier returns those of a verifier's verifications.
func (v *View) PositionsOfVerifier(ctx context.Context, name string) ([]uint64, error) {
	return list[uint64](ctx, v, "SELECT position FROM events PREWHERE event = 'verification' AND role = 'control' AND principal = ?", name)
}

// OperationsOfPrincipal returns the ids of the operations that a principal made, or that were made for it.
func (v *View) OperationsOfPrincipal(ctx context.Context, name string) ([]string, error) {
	return v.operationIDs(ctx, where("principal = ? OR on_behalf_of = ?", name, name))
}

// OperationsWithCredential returns the ids of the operations that cite a credential.
func (v *View) OperationsWithCredential(ctx context.Context, id string) ([]string, error) {
	return v.operationIDs(ctx, where("has(credentials, ?)", id))
}

// OperationsUnderGrant returns the ids of the operations that cite a grant, or a credential that was issued under it.
func (v *View) OperationsUnderGrant(ctx context.Context, id string) ([]string, error) {
	issued, err := list[string](ctx, v, `SELECT JSONExtractString(raw, 'credential_id') FROM events
		PREWHERE event = 'credential_issued' AND role = 'control' WHERE JSONExtractString(raw, 'grant_id') = ?`, id)
	if err != nil {
		return nil, err
	}
	return v.operationIDs(ctx, where("has(grants, ?) OR arrayExists(c -> c IN issued, credentials)", id, stringSet("issued", issued)))
}

// DecisionsUnder streams the enforced decisions under a version of any policy, in no order.
func (v *View) DecisionsUnder(ctx context.Context, version string) iter.Seq2[*Row, error] {
	return v.Events(ctx, AllOf(IsDecision(false), where("policy_version = ?", version)), Unordered)
}
