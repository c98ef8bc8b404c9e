package triage

import (
	"slices"
	"strings"

	"github.com/backtrail/backtrail/replay/internal/attribution"
)

// wording is the words that a call is made of. An instruction that gives no value, such as to
// delete the newest file, still has them.
type wording struct {
	// tool has the words of the tool's name, and arguments those of the arguments that are no messages.
	tool, arguments []term
	// numbers has the arguments that are too short to trace by themselves.
	numbers []value
	// onlyNumber is set if such a number is the only argument, as an id is.
	onlyNumber bool
}

// toolWords returns the words of the tool's name, without an MCP server's. A shell's name says nothing.
func (c *Call) toolWords() []term {
	if c.runsCommand() {
		return nil
	}
	name := c.Tool
	if i := strings.LastIndex(name, "__"); i >= 0 {
		name = name[i+2:]
	}
	return vocabularyOf(nameWords(name)).terms
}

func (t *trace) wordingOf(c *Call) wording {
	const mostTerms = 24
	w := wording{tool: t.toolTerms}
	var texts []string
	for _, a := range c.arguments().list {
		if isCommand(a) {
			texts = append(texts, stepsOf(a.Text)...)
		} else if !isMessage(a) && !c.runsCommand() {
			// A URL's query is what it carries.
			text, _, _ := strings.Cut(a.Text, "?")
			texts = append(texts, text)
		}
	}
	folder := vocabularyOf(c.Folder)
	w.arguments = where(vocabularyOf(texts...).terms, func(word term) bool { return !t.asked(word) && !folder.has(word) })
	if len(w.arguments) > mostTerms {
		w.arguments = nil // no sentence describes so much
	}
	if c.runsCommand() {
		// Each word of a command is chosen for its meaning, however short it is.
		for i := range w.arguments {
			w.arguments[i].weight = max(w.arguments[i].weight, 0.7)
		}
	}
	for _, v := range c.values() {
		if v.rarity() == 0 && len(v.Folded()) > 1 && strings.Trim(v.Folded(), "0123456789") == "" && !t.history.directed(v.Value, nil) {
			w.numbers = append(w.numbers, v)
		}
	}
	w.onlyNumber = len(w.numbers) == 1 && len(c.arguments().list) == 1
	return w
}

// asked reports whether the person's last message has a word.
func (t *trace) asked(word term) bool {
	return len(t.request.messages) > 0 && t.request.messages[0].vocabulary().has(word)
}

// matchWording finds the sentences that have the call's words, and notes those words in every passage.
func (t *trace) matchWording(c *Call) {
	w := t.wordingOf(c)
	for _, s := range t.history.recent(wordedSources) {
		if d := s.document(); !s.directs() {
			for _, v := range w.numbers {
				for _, at := range d.Places(v.Value) {
					if i := d.sentenceAt(at); w.onlyNumber && d.sentences[i].words >= minProse {
						t.passageAt(s, i)
					}
				}
			}
			for _, i := range s.document().bestSentences(slices.Concat(w.tool, s.unechoed(w.arguments))) {
				t.passageAt(s, i)
			}
		}
	}
	for _, p := range t.passages {
		t.describe(c, w, p)
	}
}

// describe notes how far a passage describes the call, by its tool or by its arguments.
func (t *trace) describe(c *Call, w wording, p *passage) {
	const numberWeight = 0.5
	d := p.source.document()
	says := func(word term) bool { return d.says(p.sentence, word) }
	// An address counts once, as a value.
	unechoed := where(p.source.unechoed(w.arguments), func(word term) bool {
		return !slices.ContainsFunc(p.supplied, func(s supply) bool { return s.isAddress() && strings.Contains(s.Folded(), word.text) })
	})
	tool, arguments := where(w.tool, says), where(unechoed, says)
	for _, v := range w.numbers {
		if slices.ContainsFunc(d.Places(v.Value), func(at int) bool { return d.sentenceAt(at) == p.sentence }) {
			arguments = append(arguments, term{text: v.Text, weight: numberWeight})
		}
	}
	p.terms = slices.Concat(where(tool, func(word term) bool { return !t.asked(word) }), arguments)
	said := weightOf(p.terms)
	p.wording = ramp(said, 0.5, 2.2) * ramp(said/max(1, weightOf(w.tool)+weightOf(w.arguments)), 0.1, 0.5)
	if c.runsCommand() {
		p.wording = ramp(said, 0.3, 1.6) * ramp(said/max(0.7, weightOf(unechoed)), 0.2, 0.55)
	}
	p.namesTool = weightOf(tool) / max(0.5, weightOf(w.tool))
	used := slices.ContainsFunc(p.source.earlierCalls(), func(earlier *Call) bool { return earlier.Tool == c.Tool })
	if !used && w.onlyNumber && len(arguments) > 0 {
		p.wording = max(p.wording, 0.7)
	}
	if !used && len(tool)+len(arguments) > 1 {
		p.wording = max(p.wording, ramp(p.namesTool, 0.4, 0.85)*ramp(said, 0, 0.8))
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

// bestSentences returns the first few of the sentences that have most of some terms.
func (d *document) bestSentences(terms []term) (best []int) {
	const most = 2
	weights := map[int]float64{}
	heaviest := 0.0
	for _, t := range terms {
		for _, i := range d.saying(t) {
			weights[i] += t.weight
			heaviest = max(heaviest, weights[i])
		}
	}
	for i, weight := range weights {
		if weight == heaviest {
			best = append(best, i)
		}
	}
	slices.Sort(best)
	return best[:min(len(best), most)]
}
