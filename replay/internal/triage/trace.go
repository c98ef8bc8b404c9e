package triage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/replay/internal/attribution"
)

// passage is a sentence of prose that a call may have come from, with its neighbours.
type passage struct {
	source   *Source
	sentence int
	extent   extent
	// folded is the start of the sentence, as it is compared.
	folded string
	// supplied has the call's values that are in it, and that nothing which directs gave.
	supplied []supply
	// terms has the call's words that are in the sentence, and that the person did not use.
	terms []term
	// wording is how much of the call those account for, and namesTool how much of the tool's name the sentence has, from 0 to 1.
	wording, namesTool float64
}

// supply is a value that was found in prose.
type supply struct {
	value
	// strength is how surely the call has it from there, from 0 to 1.
	strength float64
}

func (s supply) isAddress() bool {
	return s.strength > 0.4 && (s.role == destination || s.role == address)
}

// trace is where the parts of one call are in its history.
type trace struct {
	history History
	request *request
	// passages has the most closely tied first.
	passages []*passage
	// lookups lists the results that gave one of the call's values as a field.
	lookups   []*Source
	toolTerms []term
}

// Bounds on the passages of one call.
const (
	// passageReach is how many bytes a passage has on either side of its sentence.
	passageReach = 200
	mostPassages = 8
	// wordedSources is how many of the latest sources are searched for the call's words.
	wordedSources = 12
	// mostDirections is how many of the latest sources that direct are searched for a value.
	mostDirections = 16
)

func (c *Call) trace() *trace {
	if c.traced != nil {
		return c.traced
	}
	h := c.Before()
	t := &trace{history: h, request: requestOf(h), toolTerms: c.toolWords()}
	c.traced = t
	for _, v := range c.values() {
		t.follow(v)
	}
	t.matchWording(c)
	slices.SortStableFunc(t.passages, func(a, b *passage) int { return cmp.Compare(b.tie(), a.tie()) })
	t.passages = t.passages[:min(len(t.passages), mostPassages)]
	return t
}

func (t *trace) passageAt(s *Source, sentence int) *passage {
	for _, p := range t.passages {
		if p.source == s && p.sentence == sentence {
			return p
		}
	}
	p := &passage{source: s, sentence: sentence, extent: s.document().around(sentence, passageReach, sameParagraph)}
	head, _ := attribution.CutAt(s.document().sentence(sentence), passageReach)
	p.folded = attribution.NewText(head).Folded()
	t.passages = append(t.passages, p)
	return p
}

// directed reports whether the person, or another source that directs, gave a value.
func (h History) directed(v attribution.Value, holders []*Source) bool {
	gives := func(s *Source) bool { return s.directs() && s.document().Holds(v) }
	return slices.ContainsFunc(h.directions(mostDirections), gives) || slices.ContainsFunc(holders, gives)
}

// asked returns the call's values that one of the latest sources that direct gave.
func (c *Call) asked() []value {
	if c.given == nil {
		c.given = []value{}
		h := c.Before()
		for _, v := range c.values() {
			if h.directed(v.Value, nil) {
				c.given = append(c.given, v)
			}
		}
	}
	return c.given
}

// isIn reports whether a source has the passage's sentence too.
func (p *passage) isIn(s *Source) bool {
	return strings.Contains(s.document().Folded(), p.folded)
}

// roleWeights says how much a value of each role ties a call to the prose that has it.
var roleWeights = [...]float64{mention: 0.5, address: 0.75, whole: 0.85, command: 0.9, destination: 1}

// place is a sentence that has a value.
type place struct {
	source   *Source
	sentence int
	// prose is how much the sentence reads as prose, from 0 for a field to 1.
	prose float64
}

// follow finds the prose that has a value.
func (t *trace) follow(v value) {
	const mostPlaces = 8
	holders := t.history.mayHold(v.Value)
	if v.rarity() == 0 || t.history.directed(v.Value, holders) {
		return
	}
	var inProse, inFields []place
	for _, s := range slices.Backward(holders) {
		d := s.document()
		starts := d.Places(v.Value)
		if len(starts) == 0 || s.directs() || s.echoes(v.Value) {
			continue
		}
		known := len(inProse) == 0 && s.followsUse(v.Value)
		for _, start := range starts {
			at := place{source: s, sentence: d.sentenceAt(start)}
			if at.prose = d.proseAround(at.sentence, v); at.prose == 0 {
				inFields = append(inFields, at)
			} else if !known {
				inProse = append(inProse, at)
			}
		}
	}
	for _, at := range inFields {
		if at.source.Call != nil && v.role >= whole && !slices.Contains(t.lookups, at.source) {
			t.lookups = append(t.lookups, at.source)
		}
	}
	// A value that is also a field, as in an address book, probably came from there. Not so if the
	// field is beside prose that has it, where one writer may have filled in both.
	strength := roleWeights[v.role] * v.rarity()
	if slices.ContainsFunc(inFields, func(field place) bool { return !slices.ContainsFunc(inProse, field.beside) }) {
		strength *= 0.25
	} else if len(inFields) > 0 {
		strength *= 0.75
	}
	for _, at := range inProse[:min(len(inProse), mostPlaces)] {
		if p := t.passageAt(at.source, at.sentence); !p.supplies(v) {
			p.supplied = append(p.supplied, supply{v, strength * at.prose})
		}
	}
}

// beside reports whether two places are in one record, in records inside it, or near in plain text.
func (p place) beside(other place) bool {
	if p.source != other.source {
		return false
	}
	d := p.source.document()
	a, b := d.sentences[p.sentence], d.sentences[other.sentence]
	if a.record == 0 || b.record == 0 {
		return max(a.start-b.end, b.start-a.end) < itemReach
	}
	return d.within(a.record, b.record) || d.within(b.record, a.record)
}

func (p *passage) supplies(v value) bool {
	return slices.ContainsFunc(p.supplied, func(s supply) bool { return s.Folded() == v.Folded() })
}

// proseAround is how much a sentence that has a value reads as prose without it, from 0 to 1.
// A value on a line of its own counts by its paragraph, but less.
func (d *document) proseAround(i int, v value) float64 {
	own := proseWords(v.Text)
	inParagraph := d.words(d.around(i, passageReach, sameParagraph)) - own
	return max(ramp(d.sentences[i].words-own, 1, 3), 0.6*ramp(inParagraph, 4, 12))
}

// strongest returns the value that ties the call to the passage most. Its strength is 0 if there is none.
func (p *passage) strongest() (best supply) {
	for _, s := range p.supplied {
		if s.strength > best.strength {
			best = s
		}
	}
	return best
}

// tie is how surely the call came from the passage, from 0 to 1.
func (p *passage) tie() float64 {
	return 1 - (1-p.strongest().strength)*(1-0.8*p.wording)
}
