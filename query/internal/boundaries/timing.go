package boundaries

import (
	"cmp"
	"slices"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// A check guards only what had not yet run. Here a record stands for its
// moment, and nil for one that never comes.

func before(a, b *schema.Record) bool { return a != nil && (b == nil || replay.Before(a, b)) }

// compare is a total order of moments, which before is not.
func compare(a, b *schema.Record) int {
	switch {
	case a == b:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	}
	return cmp.Or(a.Time().Compare(b.Time()), cmp.Compare(a.Position, b.Position))
}

// setDeadlines gives each node the first execution that it led to.
func (o *observed) setDeadlines() {
	actions := slices.DeleteFunc(slices.Clone(o.nodes), func(n *node) bool { return n.operation == nil || n.operation.ran == nil })
	slices.SortFunc(actions, func(a, b *node) int { return compare(a.operation.ran, b.operation.ran) })
	for _, action := range actions {
		for queue := []*node{action}; len(queue) > 0; queue = queue[1:] {
			if n := queue[0]; n.deadline == nil {
				n.deadline, queue = action.operation.ran, append(queue, n.parents...)
			}
		}
	}
}

// taint is untrusted content in a node.
type taint struct {
	origin *node
	// until is when promotions had cut every path by which it came.
	until *schema.Record
}

// spread returns the taint of each node that starts reach, before its own promotion.
func spread(starts []*node) map[*node]taint {
	taints := make(map[*node]taint, len(starts))
	for _, start := range starts {
		taints[start] = taint{origin: start}
	}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		passed := taints[n]
		if n.promotion != nil && compare(n.promotion.record, passed.until) < 0 {
			passed.until = n.promotion.record
		}
		for _, child := range n.children {
			if had, met := taints[child]; !met || compare(had.until, passed.until) < 0 {
				taints[child], queue = passed, append(queue, child)
			}
		}
	}
	return taints
}

// promotedBefore reports whether the node had been promoted by some moment.
func (n *node) promotedBefore(moment *schema.Record) bool {
	return n.promotion != nil && before(n.promotion.record, moment)
}
