package impact

import (
	"slices"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// followMemory reaches the later reads of what a memory holds.
func (w *walk) followMemory(record *schema.Record) {
	node := nodeOf(record)
	if node.Kind != schema.KindMemory || node.SourceID+node.ContentHash == "" {
		return
	}
	key := schema.MemoryKey(node.SourceID, node.ContentHash)
	if w.recalls[key] == nil {
		w.recalls[key] = map[string][]*schema.Record{}
		memories := slices.DeleteFunc(w.events(key, record.ID, "a read or a write of the memory %s has been erased"), func(other *schema.Record) bool {
			memory := nodeOf(other)
			return memory == nil || memory.Kind != schema.KindMemory || memory.SourceID != node.SourceID || memory.ContentHash != node.ContentHash
		})
		for parent, child := range replay.MemoryEdges(memories) {
			w.recalls[key][parent.ID] = append(w.recalls[key][parent.ID], child)
		}
	}
	for _, child := range w.recalls[key][record.ID] {
		w.reach(child)
	}
}

// followContext reaches the nodes that name a context, from the time that a member joined it.
func (w *walk) followContext(member *schema.Record, context string) {
	readers, met := w.readers[context]
	if !met {
		readers = slices.DeleteFunc(w.events(keyOf(schema.ByParent, context), context, erasedChild), func(record *schema.Record) bool {
			return nodeOf(record) == nil || !slices.Contains(nodeOf(record).DerivedFrom, context)
		})
		slices.SortFunc(readers, replay.Compare)
	}
	for _, last := range slices.Backward(readers) {
		if last.ID != member.ID && !replay.InContext(last, member) {
			break
		}
		readers = readers[:len(readers)-1]
		w.reach(last)
	}
	w.readers[context] = readers
}
