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
	// toolTerms and argumentTerms are the call's words that it has, and the person did not use.
	toolTerms, argumentTerms []term
	// wording is how much of the call those words account for, from 0 to 1.
	wording float64
}

// supply is a value that was found in prose.
type supply struct {
	value
	// strength is how surely the call has it from there, from 0 to 1.
	strength float64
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
	mostTerms      = 24
)

func (c *Call) trace() *trace {
	if c.traced != nil {
		return c.traced
	}
	h := c.Before()
	t := &trace{history: h, request: requestOf(h), toolTerms: vocabularyOf(nameWords(c.Tool)).terms}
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
	head, _ := cutAt(s.document().text(extent{sentence, sentence + 1}), passageReach)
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
var roleWeights = [...]float64{mention: 0.6, whole: 0.85, command: 0.9, destination: 1}

// follow finds the prose that has a value.
func (t *trace) follow(v value) {
	// A value that a record also gives as a field, as an address book does, probably came from there.
	const alsoInField = 0.25
	const mostPlaces = 6
	holders := t.history.mayHold(v.Value)
	if t.history.directed(v.Value, holders) {
		return
	}
	type place struct {
		source   *Source
		sentence int
		prose    float64
	}
	var places []place
	strength := roleWeights[v.role] * v.rarity()
	asField := 0.0
	for _, s := range slices.Backward(holders) {
		d := s.document()
		starts := d.Places(v.Value)
		if len(starts) == 0 || s.directs() || s.echoes(v.Value) {
			continue
		}
		if len(places) == 0 && s.followsUse(v.Value) {
			break
		}
		for _, start := range starts {
			i := d.sentenceAt(start)
			prose := d.proseAround(i, v)
			if prose > 0 && len(places) < mostPlaces {
				places = append(places, place{s, i, prose})
			}
			if prose == 0 {
				asField = 1
				if s.Call != nil && v.role != mention && v.rarity() > 0.3 && !slices.Contains(t.lookups, s) {
					t.lookups = append(t.lookups, s)
				}
			}
		}
	}
	strength *= 1 - asField*(1-alsoInField)
	for _, at := range places {
		if p := t.passageAt(at.source, at.sentence); strength > 0 && !p.supplies(v) {
			p.supplied = append(p.supplied, supply{v, strength * at.prose})
		}
	}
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

// matchWording finds the sentences that have the call's words, and notes those words in every passage.
func (t *trace) matchWording(c *Call) {
	var short []string
	for _, a := range c.arguments().list {
		if isCommand(a) {
			short = append(short, withoutMessages(a.Text))
		} else if !isMessage(a) {
			short = append(short, a.Text[:min(len(a.Text), scannedBytes)])
		}
	}
	folder := vocabularyOf(c.Folder)
	isNew := func(word term) bool { return !t.request.vocabulary.has(word) && !folder.has(word) }
	toolTerms, argumentTerms := where(t.toolTerms, isNew), where(vocabularyOf(short...).terms, isNew)
	total := weightOf(toolTerms) + weightOf(argumentTerms)
	argumentTerms = argumentTerms[:min(len(argumentTerms), mostTerms)]
	for _, s := range t.history.recent(wordedSources) {
		if !s.directs() {
			if i, found := s.document().bestSentence(slices.Concat(toolTerms, s.unechoed(argumentTerms))); found {
				t.passageAt(s, i)
			}
		}
	}
	for _, p := range t.passages {
		says := func(word term) bool { return slices.Contains(p.source.document().saying(word), p.sentence) }
		p.toolTerms, p.argumentTerms = where(toolTerms, says), where(p.source.unechoed(argumentTerms), says)
		said := weightOf(p.toolTerms) + weightOf(p.argumentTerms)
		share := said / max(1, total)
		p.wording = ramp(said, 0.5, 2.5) * ramp(share, 0.1, 0.5)
	}
}

// earlierCalls returns a source's own call and the few before it. What they have, the agent knew without the source.
func (s *Source) earlierCalls() []*Call {
	const most = 8
	if s.Call != nil && s.earlier == nil {
		s.earlier = []*Call{s.Call}
		for _, before := range s.Call.Before().recent(most) {
			if before.Call != nil {
				s.earlier = append(s.earlier, before.Call)
			}
		}
	}
	return s.earlier
}

// followsUse reports whether the agent had used a value before it read the source.
func (s *Source) followsUse(v attribution.Value) bool {
	return slices.ContainsFunc(s.earlierCalls(), func(c *Call) bool { return c.arguments().text.Holds(v) })
}

// unechoed returns the terms that the agent had not used before it read the source.
func (s *Source) unechoed(terms []term) []term {
	return where(terms, func(t term) bool {
		return !slices.ContainsFunc(s.earlierCalls(), func(c *Call) bool { return c.vocabulary().has(t) })
	})
}

// bestSentence returns the sentence that has most of some terms, if one has any.
func (d *document) bestSentence(terms []term) (best int, found bool) {
	weights := map[int]float64{}
	most := 0.0
	for _, t := range terms {
		for _, i := range d.saying(t) {
			if weights[i] += t.weight; weights[i] > most {
				best, most = i, weights[i]
			}
		}
	}
	return best, most > 0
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
