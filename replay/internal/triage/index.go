package triage

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/backtrail/backtrail/replay/internal/attribution"
)

// key is the first keyBytes of a folded text, from the start of a word on.
type key uint64

const keyBytes = 8

// postings lists the places that have each key. Most keys have one, and need no list.
type postings struct {
	// first has the only place, or else the complement of an index into lists.
	first map[key]int32
	lists [][]int
}

// add takes the places in ascending order.
func (p *postings) add(k key, place int) {
	switch first, known := p.first[k]; {
	case !known:
		p.first[k] = int32(place)
	case first < 0:
		if list := p.lists[^first]; list[len(list)-1] != place {
			p.lists[^first] = append(list, place)
		}
	case int(first) != place:
		p.first[k], p.lists = ^int32(len(p.lists)), append(p.lists, []int{int(first), place})
	}
}

func (p *postings) of(k key) []int {
	switch first, known := p.first[k]; {
	case !known:
		return nil
	case first < 0:
		return p.lists[^first]
	default:
		return []int{int(first)}
	}
}

// keysOf yields the keys of the words that have a digit, or are joined to the next as in an address.
func keysOf(original string, text attribution.Text) iter.Seq[key] {
	return func(yield func(key) bool) {
		for word := range text.Words() {
			after := original[word.End:]
			joined := len(after) > 1 && strings.IndexByte("@./_-+", after[0]) >= 0 && after[1] > ' '
			if !joined && !attribution.HasDigit(word.Folded) {
				continue
			}
			var head [keyBytes]byte
			if copy(head[:], text.Folded()[word.Offset:]) < keyBytes || !yield(key(binary.LittleEndian.Uint64(head[:]))) {
				return
			}
		}
	}
}

func (h History) index() {
	for part := range h.parts() {
		b := part.branch
		if b.keys.first == nil {
			b.keys.first = map[key]int32{}
		}
		for ; b.indexed < part.length; b.indexed++ {
			d := b.sources[b.indexed].document()
			for k := range keysOf(d.plain, d.Text) {
				b.keys.add(k, b.indexed)
			}
		}
	}
}

// Bounds on the search for one value.
const (
	// recentSources is how far back any value is looked for.
	recentSources = 32
	// mostHolders is how many of the sources that have a value's rarest key are read.
	mostHolders = 32
)

// mayHold returns the sources in which to look for a value, newest first: the recent ones, and
// older ones that may have it if it is an address or a code.
func (h History) mayHold(v attribution.Value) []*Source {
	sources := h.recent(recentSources)
	if len(sources) < recentSources {
		return sources
	}
	var rarest key
	least := 0
	for k := range keysOf(v.Bare(), attribution.NewText(v.Bare())) {
		h.index()
		count := 0
		for part := range h.parts() {
			count += sort.SearchInts(part.branch.keys.of(k), part.length)
		}
		// A source that breaks the value into other words lacks some keys.
		if count > 0 && (least == 0 || count < least) {
			rarest, least = k, count
		}
	}
	for _, s := range h.latest(min(least, mostHolders), func(b *branch) []int { return b.keys.of(rarest) }) {
		if !slices.Contains(sources, s) {
			sources = append(sources, s)
		}
	}
	return sources
}
