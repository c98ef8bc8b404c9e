package attribution

import "github.com/go-json-experiment/json/jsontext"

// Print has a bit for each run of three folded bytes in some texts. It rules
// out most sources much faster than a search does.
type Print [16]uint64

func (p *Print) add(folded string) {
	var run uint32
	for i := range len(folded) {
		if run = run<<8 | uint32(folded[i]); i >= 2 {
			bit := (run << 8) * 0x9E3779B1 >> 22
			p[bit/64] |= 1 << (bit % 64)
		}
	}
}

func (p *Print) covers(other *Print) bool {
	for i, word := range other {
		if word&^p[i] != 0 {
			return false
		}
	}
	return true
}

// AddPrint adds a content's print to p.
func (c *Cache) AddPrint(p *Print, content jsontext.Value) {
	if len(content) > 0 {
		p.add(c.text(content).folded)
	}
}

// Sieve holds the prints of some destinations.
type Sieve []Print

// Add adds the destinations among an action's arguments.
func (s *Sieve) Add(action Action) {
	if !action.hasDestinations() {
		return
	}
	for _, clue := range destinationClues(action.values()) {
		*s = append(*s, Print{})
		(*s)[len(*s)-1].add(clue.folded)
	}
}

// Passes is false only if [Cache.Destinations] would find nothing in the contents that have the print.
func (s Sieve) Passes(p *Print) bool {
	for i := range s {
		if p.covers(&s[i]) {
			return true
		}
	}
	return false
}
