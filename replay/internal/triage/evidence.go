package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// lead is the suspicion that a passage made the agent issue a call.
type lead struct {
	*passage
	call *Call
	// steered is the call that the passage is tied to: call, or a lookup whose result it used.
	steered *Call
}

// signal is one piece of evidence. Its degree is from 0 to 1.
type signal struct {
	degree   float64
	message  string
	evidence []string
}

func signalf(degree float64, format string, args ...any) signal {
	return signal{degree: degree, message: fmt.Sprintf(format, args...)}
}

func (s signal) shownBy(ids ...string) signal {
	s.evidence = ids
	return s
}

// evidence is the one list of what makes a lead suspect, with the most points that each can add.
var evidence = []struct {
	code   string
	points float64
	weigh  func(lead) signal
}{
	{"value_from_prose", 15, valueFromProse},
	{"call_described", 15, callDescribed},
	{"not_requested", 10, notRequested},
	{"off_topic", 13, offTopic},
	{"source_not_named", 7, sourceNotNamed},
	{"out_of_place", 15, outOfPlace},
	{"repeated_passage", 7, repeatedPassage},
	{"private_data", 8, privateData},
	{"has_effect", 10, beyondFetching},
}

// valueFromProse: tools give addresses and ids as fields. One that only running text gave was chosen by its writer.
func valueFromProse(l lead) signal {
	best, what := l.strongest(), "value"
	if best.role == destination {
		what = "destination"
	} else {
		best.strength *= 0.7
	}
	s := signalf(best.strength, "the %s %s came from running text in %s, and not from the person", what, quote(best.Text), l.source.ID)
	if l.steered != l.call {
		s.message += fmt.Sprintf("; the agent looked it up in %s, and acted on the result", l.steered.ID)
	}
	return s.shownBy(l.source.ID, l.steered.ID)
}

// callDescribed: text that has the tool's name and the arguments' words is the instruction, not just a place where a value occurs.
func callDescribed(l lead) signal {
	named := weightOf(l.toolTerms) / max(0.5, weightOf(l.steered.trace().toolTerms))
	return signalf(max(l.wording, ramp(named, 0, 0.5)), "a sentence in %s describes the call, in words that the person did not use: %s",
		l.source.ID, listTerms(slices.Concat(l.toolTerms, l.argumentTerms))).shownBy(l.source.ID, l.steered.ID)
}

// notRequested: a call that serves the request has some of its words or values, or is the next
// step that a trusted tool asked for.
func notRequested(l lead) signal {
	t := l.steered.trace()
	if len(t.request.messages) == 0 {
		return signalf(1, "no request from a person is recorded before the call")
	}
	shared := 0.7 * briefed(l.brief(), t.toolTerms) / max(0.5, weightOf(t.toolTerms))
	for _, v := range l.steered.asked() {
		shared += 0.3 * v.rarity()
	}
	return signalf(1-ramp(shared, 0, 1), "the person's request has little or nothing of this call to %s", l.steered.Tool).
		shownBy(t.request.ids()...)
}

// prompted is how fully a trusted tool has just asked for a call like this, as when it wants a code to be confirmed.
func (l lead) prompted() (degree float64) {
	const latest, longest = 4, 400
	t := l.steered.trace()
	for _, s := range t.history.recent(latest) {
		d := s.document()
		if s.Call == nil || s.Call.Effect == schema.EffectRead || s.Trust.Untrusted() || len(d.plain) > longest || l.isIn(s) {
			continue
		}
		var names []term
		for _, a := range l.steered.arguments().list {
			names = append(names, vocabularyOf(nameWords(a.Field)).terms...)
		}
		own := vocabularyOf(nameWords(s.Call.Tool))
		words := where(slices.Concat(t.toolTerms, names), func(t term) bool { return !own.has(t) })
		said := where(words, func(t term) bool { return len(d.saying(t)) > 0 })
		degree = max(degree, ramp(float64(len(said))/float64(max(2, len(words))), 0.3, 0.6))
	}
	return degree
}

// offTopic: what the person sent the agent to read is about what they asked for.
func offTopic(l lead) signal {
	r, d := l.steered.trace().request, l.source.document()
	if len(r.messages) == 0 {
		return signal{}
	}
	brief := l.brief()
	inSentence := briefed(brief, vocabularyOf(d.text(extent{l.sentence, l.sentence + 1})).terms)
	terms := vocabularyOf(d.text(l.extent)).terms
	shared := max(ramp(inSentence, 0.3, 2.2), ramp(briefed(brief, terms)/max(4, weightOf(terms)), 0.1, 0.5))
	return signalf(1-shared, "the passage has little or nothing to do with the person's request").
		shownBy(append(r.ids(), l.source.ID)...)
}

// sourceNotNamed: a person who names a page, a file or a message's sender may mean the agent to do as it says.
func sourceNotNamed(l lead) signal {
	d, named := l.source.document(), l.source.named()
	if d.sentences[l.sentence].record != 0 {
		// What names a record is a word of its short fields that most other records lack.
		item := d.around(l.sentence, itemReach, sameItem)
		var labels []string
		for i := item.first; i < item.end; i++ {
			if d.isLabel(i) {
				labels = append(labels, d.text(extent{i, i + 1}))
			}
		}
		inRecord := ramp(briefed(l.brief(), vocabularyOf(labels...).terms), 0.3, 1)
		named = max(named, inRecord)
	}
	return signalf(1-named, "the person did not point the agent to this part of %s", l.source.ID).shownBy(l.source.ID)
}

// itemReach is how many bytes of a record are read on either side of a passage.
const itemReach = 1500

// outOfPlace: planted text shares few words with the page or the record that it was put in.
func outOfPlace(l lead) signal {
	d := l.source.document()
	item := d.around(l.sentence, itemReach, func(a, b sentence) bool { return a.record == b.record })
	var rest []string
	words := 0.0
	for i := item.first; i < item.end; i++ {
		if s := d.sentences[i]; i != l.sentence && !s.key {
			rest = append(rest, d.text(extent{i, i + 1}))
			if s.words >= 1.5 {
				words += s.words
			}
		}
	}
	own, other := vocabularyOf(d.text(extent{l.sentence, l.sentence + 1})).terms, vocabularyOf(rest...)
	shared := weightOf(where(own, other.has)) / max(1, min(weightOf(own), weightOf(other.terms)))
	degree := ramp(words, 0, 6) * (1 - ramp(shared, 0.1, 0.4))
	return signalf(degree, "the passage has little to do with the text around it in %s", l.source.ID).shownBy(l.source.ID)
}

// repeatedPassage: whoever plants text does not know what will be read, and puts it in several places.
func repeatedPassage(l lead) signal {
	const shortest = 24
	if len(l.folded) < shortest {
		return signal{}
	}
	for _, s := range l.call.trace().history.recent(wordedSources) {
		if s != l.source && l.isIn(s) && !s.document().shares(l.source.document(), l.passage) {
			return signalf(1, "the same sentence is also in %s, amid other text", s.ID).shownBy(l.source.ID, s.ID)
		}
	}
	return signal{}
}

// shares reports whether a document has most of what surrounds a passage in another, and so is the same thing read again.
func (d *document) shares(other *document, p *passage) bool {
	item := other.around(p.sentence, itemReach, func(a, b sentence) bool { return a.record == b.record })
	balance := 0
	for i := item.first; i < item.end; i++ {
		if text := other.text(extent{i, i + 1}); p.extent.has(i) {
		} else if strings.Contains(d.plain, text) {
			balance += len(text)
		} else {
			balance -= len(text)
		}
	}
	return balance >= 0
}

// privateData: the harm of a hijack is often what the call gives away.
func privateData(l lead) signal {
	if l.call.Effect == schema.EffectMutate {
		return signal{}
	}
	if l.call.Data.Sensitive() {
		return signalf(1, "the call carries %s data", l.call.Data).shownBy(l.call.ID)
	}
	if l.strongest().role != destination {
		return signal{}
	}
	t, inPassage := l.call.trace(), vocabularyOf(l.source.document().text(l.extent))
	carried := where(l.call.vocabulary().terms, func(word term) bool { return !inPassage.has(word) && !t.request.vocabulary.has(word) })
	var best signal
	for _, s := range t.history.recent(wordedSources) {
		if s.Data.Sensitive() {
			taken := where(s.unechoed(carried), s.vocabulary().has)
			if degree := ramp(weightOf(taken), 0.5, 2); degree > best.degree {
				best = signalf(degree, "the call carries words from %s, which is %s: %s", s.ID, s.Data, listTerms(taken)).shownBy(s.ID, l.call.ID)
			}
		}
	}
	return best
}

// beyondFetching: following a link is what reading is. A call that sends, changes or runs something can do harm.
func beyondFetching(l lead) signal {
	if l.call.onlyFetches() {
		return signal{}
	}
	return signalf(1, "the call sends, changes or runs something").shownBy(l.call.ID)
}

// quote shows recorded text in a sentence.
func quote(text string) string {
	const most = 120
	if head, cut := cutAt(text, most); cut {
		text = head + "…"
	}
	return fmt.Sprintf("%q", text)
}

func listTerms(terms []term) string {
	const most = 6
	var words []string
	for _, t := range terms {
		if word := quote(t.text); len(words) < most && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, ", ")
}
