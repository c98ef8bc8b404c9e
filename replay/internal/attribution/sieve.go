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

// Sieve holds an action's destinations, and the print of each.
type Sieve struct {
	clues  []clue
	prints []Print
}

// NewSieve reads the destinations among an action's arguments.
func NewSieve(action Action) (s Sieve) {
	if action.hasDestinations() {
		s.clues = destinationClues(action.values())
	}
	s.prints = make([]Print, len(s.clues))
	for i := range s.clues {
		s.prints[i].add(s.clues[i].folded)
	}
	return s
}

// Empty reports whether the action has no destination to look for.
func (s Sieve) Empty() bool { return len(s.clues) == 0 }

// Passes is false only if [Cache.Destinations] would find nothing in the contents that have the print.
func (s Sieve) Passes(p *Print) bool {
	for i := range s.prints {
		if p.covers(&s.prints[i]) {
			return true
		}
	}
	return false
}
