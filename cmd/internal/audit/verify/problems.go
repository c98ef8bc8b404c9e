package verify

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/backtrail/backtrail/query/api"
)

// mostOfAKind is how many problems of one kind are listed.
const mostOfAKind = 10

// nowhere is the position of a problem that has none.
const nowhere = math.MaxUint64

// problems holds the first few of each kind.
type problems []api.Problem

func (p *problems) add(kind api.ProblemKind, position uint64, format string, args ...any) {
	if p.count(kind) >= mostOfAKind {
		return
	}
	problem := api.Problem{Kind: kind, Message: fmt.Sprintf(format, args...), Repairable: derived(kind)}
	if position != nowhere {
		problem.Position = &position
	}
	*p = append(*p, problem)
}

func (p *problems) count(kind api.ProblemKind) (n int) {
	for _, problem := range *p {
		if problem.Kind == kind {
			n++
		}
	}
	return n
}

func (p *problems) has(kinds ...api.ProblemKind) bool {
	return slices.ContainsFunc(*p, func(problem api.Problem) bool { return slices.Contains(kinds, problem.Kind) })
}

func derived(kind api.ProblemKind) bool {
	return kind == api.ProblemColumn || kind == api.ProblemLookup || kind == api.ProblemTree || kind == api.ProblemVerdict
}

// inOrder puts damage to the record first, and then goes by position.
func inOrder(a, b api.Problem) int {
	rank := func(p api.Problem) (class int, position uint64) {
		if derived(p.Kind) {
			class = 1
		}
		return class, *cmp.Or(p.Position, new(uint64(nowhere)))
	}
	classA, positionA := rank(a)
	classB, positionB := rank(b)
	return cmp.Or(cmp.Compare(classA, classB), cmp.Compare(positionA, positionB))
}

// span names the positions from first to last.
func span(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("the event at position %d", first)
	}
	return fmt.Sprintf("the events at the positions %d to %d", first, last)
}
