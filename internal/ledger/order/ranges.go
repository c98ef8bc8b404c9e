package order

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// Ranges is a set of positions, as ascending runs with both ends included.
type Ranges [][2]uint64

// Add adds a position that is greater than all in the set.
func (r *Ranges) Add(position uint64) {
	if last := len(*r) - 1; last >= 0 && (*r)[last][1]+1 == position {
		(*r)[last][1] = position
		return
	}
	*r = append(*r, [2]uint64{position, position})
}

// Has reports whether position is in the set.
func (r Ranges) Has(position uint64) bool {
	i := sort.Search(len(r), func(i int) bool { return r[i][1] >= position })
	return i < len(r) && r[i][0] <= position
}

// Len counts the positions.
func (r Ranges) Len() (count uint64) {
	for _, run := range r {
		count += run[1] - run[0] + 1
	}
	return count
}

// All yields the positions in order.
func (r Ranges) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, run := range r {
			for position := run[0]; position <= run[1]; position++ {
				if !yield(position) {
					return
				}
			}
		}
	}
}

// ascendBelow reports whether the runs are in order and all below limit.
func (r Ranges) ascendBelow(limit uint64) bool {
	for i, run := range r {
		if run[0] > run[1] || run[1] >= limit || i > 0 && run[0] <= r[i-1][1] {
			return false
		}
	}
	return true
}

// cut splits the set after at most n runs.
func (r Ranges) cut(n int) (head, tail Ranges) {
	n = min(n, len(r))
	return r[:n], r[n:]
}

// cutPositions splits the set after at most n positions.
func (r Ranges) cutPositions(n uint64) (head, tail Ranges) {
	for i, run := range r {
		if n == 0 {
			return r[:i], r[i:]
		}
		if run[1]-run[0] >= n {
			first := run[0] + n
			return append(r[:i:i], [2]uint64{run[0], first - 1}), append(Ranges{{first, run[1]}}, r[i+1:]...)
		}
		n -= run[1] - run[0] + 1
	}
	return r, nil
}

// Union returns the positions that are in r or in other.
func (r Ranges) Union(other Ranges) Ranges {
	runs := slices.Concat(r, other)
	slices.SortFunc(runs, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	var union Ranges
	for _, run := range runs {
		if last := len(union) - 1; last >= 0 && run[0] <= union[last][1]+1 {
			union[last][1] = max(union[last][1], run[1])
		} else {
			union = append(union, run)
		}
	}
	return union
}
