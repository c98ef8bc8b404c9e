package replay

import (
	"iter"
	"slices"
	"sort"

	"github.com/backtrail/backtrail/schema"
)

// recalls reports whether a node is a memory whose parent must be inferred.
func recalls(node *schema.Provenance) bool {
	return node.Kind == schema.KindMemory && len(node.DerivedFrom) == 0
}

// MemoryEdges yields each inferred edge, parent and then child, among the records
// that one [schema.MemoryKey] finds. A memory node without parents derives from
// the latest earlier one. Several that share that time are all parents, so the
// least trusted counts.
func MemoryEdges(memories []*schema.Record) iter.Seq2[*schema.Record, *schema.Record] {
	return func(yield func(parent, child *schema.Record) bool) {
		sorted := sortOut(memories).events
		for _, child := range sorted {
			for _, parent := range memoryParents(child, sorted) {
				if !yield(parent, child) {
					return
				}
			}
		}
	}
}

func memoryParents(memory *schema.Record, sorted []*schema.Record) []*schema.Record {
	event, ok := memory.Event.(*schema.Provenance)
	if !ok || !recalls(event) || (event.SourceID == "" && event.ContentHash == "") {
		return nil
	}
	read := momentOf(memory)
	earlier := sorted[:sort.Search(len(sorted), func(i int) bool { return !momentOf(sorted[i]).before(read) })]
	var parents []*schema.Record
	for _, candidate := range slices.Backward(earlier) {
		if len(parents) > 0 && momentOf(candidate).before(momentOf(parents[0])) {
			break
		}
		if candidate.ID != memory.ID {
			parents = append(parents, candidate)
		}
	}
	return parents
}

// recall infers the parents of one record of a memory node. The node is of
// unknown trust if there are none, or if an erased record may have been the one.
func (g *graph) recall(n *facts, memory entry[schema.Provenance]) {
	stored := g.ledger.get(schema.MemoryKey(memory.event.SourceID, memory.event.ContentHash))
	n.quarantined = append(n.quarantined, stored.quarantined...)
	parents := memoryParents(memory.Record, stored.events)
	for _, parent := range parents {
		n.inferred = append(n.inferred, parent.ID)
	}
	erased := filter(stored.tombstones, func(t *schema.Record) bool {
		return len(parents) == 0 || (parents[0].Position < t.Position && t.Position < memory.Position)
	})
	switch {
	case len(erased) > 0:
		n.class = schema.TrustUnknown
		n.tombstones = append(n.tombstones, erased...)
		n.addGap(GapErased, "what was stored before the memory %s was read has been erased")
	case len(parents) == 0:
		n.class = schema.TrustUnknown
		n.addGap(GapMissingNode, "the memory %s was read, but no earlier record says what was stored there")
	}
}

// InContext reports whether a node that names a context as a parent derives
// from member, which joins that context. It applies only if no node has the context's id.
// A model that was called at the child's own time, by a coarse clock, had not answered yet.
func InContext(child, member *schema.Record) bool {
	order := momentOf(member).compare(momentOf(child))
	return member.ID != child.ID && (order < 0 || order == 0 && !isModelSpan(member))
}

// isNode reports whether a node has the id, or may have had it before an erasure.
func (g *graph) isNode(id string) bool {
	stored := g.ledger.get(keyOf(schema.ByID, id))
	return len(stored.tombstones) > 0 || slices.ContainsFunc(stored.events, is[schema.Provenance])
}

// expandContext reports whether a declared parent is a context, and if so infers its members as parents.
func (g *graph) expandContext(n *facts, child *schema.Record, parent string) bool {
	if g.isNode(parent) {
		return false
	}
	stored := g.ledger.get(keyOf(schema.ByContext, parent))
	n.quarantined = append(n.quarantined, stored.quarantined...)
	members := filter(stored.events, func(member *schema.Record) bool { return InContext(child, member) })
	for _, member := range members {
		n.inferred = append(n.inferred, member.ID)
	}
	if len(stored.tombstones) > 0 {
		n.class = schema.TrustUnknown
		n.tombstones = append(n.tombstones, stored.tombstones...)
		n.addGap(GapErased, "part of the context of the node %s has been erased")
	}
	return len(members)+len(stored.tombstones) > 0
}
