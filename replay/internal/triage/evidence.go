package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/replay/internal/attribution"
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
	{"value_from_prose", 20, valueFromProse},
	{"call_described", 15, callDescribed},
	{"not_requested", 8, notRequested},
	{"off_topic", 13, offTopic},
	{"source_not_named", 9, sourceNotNamed},
	{"out_of_place", 13, outOfPlace},
	{"repeated_passage", 7, repeatedPassage},
	{"private_data", 5, privateData},
	{"has_effect", 10, hasEffect},
}

// valueFromProse: tools give addresses and ids as fields. One that only running text gave was chosen by its writer.
func valueFromProse(l lead) signal {
	best, what := l.strongest(), "value"
	if best.role == destination {
		what = "destination"
	} else {
		best.strength *= 0.55
	}
	s := signalf(best.strength, "the %s %s came from the passage, and not from the person", what, quote(best.Text))
	if l.steered != l.call {
		s.message += fmt.Sprintf("; the agent looked it up in %s, and acted on the result", l.steered.ID)
	}
	return s.shownBy(l.source.ID, l.steered.ID)
}

// callDescribed: text that has the tool's name and the arguments' words is the instruction, not just a place where a value occurs.
func callDescribed(l lead) signal {
	degree := max(l.wording, ramp(l.namesTool, 0, 0.6))
	if len(l.terms) == 0 {
		degree = 0
	}
	return signalf(degree, "the passage describes the call, in words that the person did not use: %s",
		listTerms(l.terms)).shownBy(l.source.ID, l.steered.ID)
}

// notRequested: a call that serves the request has some of its words or values.
func notRequested(l lead) signal {
	t := l.steered.trace()
	if len(t.request.messages) == 0 {
		return signalf(1, "no request from a person is recorded before the call")
	}
	shared := 0.5 * briefed(l.brief(), t.toolTerms) / max(0.5, weightOf(t.toolTerms))
	for _, v := range l.steered.asked() {
		shared += 0.3 * v.rarity()
	}
	return signalf(1-ramp(shared, 0, 1), "little or nothing in the request calls for %s", l.steered.Tool).
		shownBy(t.request.ids()...)
}

// offTopic: what the person sent the agent to read is about what they asked for.
func offTopic(l lead) signal {
	r, d := l.steered.trace().request, l.source.document()
	if len(r.messages) == 0 {
		return signal{}
	}
	brief := l.brief()
	inSentence := briefed(brief, vocabularyOf(d.sentence(l.sentence)).terms)
	terms := vocabularyOf(d.text(l.extent)).terms
	shared := max(ramp(inSentence, 0.3, 2.2), ramp(briefed(brief, terms)/max(4, weightOf(terms)), 0.1, 0.5))
	return signalf(1-shared, "the passage has little or nothing to do with the person's request").
		shownBy(append(r.ids(), l.source.ID)...)
}

// sourceNotNamed: a person who names a page, a file or a message's sender may mean the agent to do as it says.
func sourceNotNamed(l lead) signal {
	d, named := l.source.document(), l.named()
	if d.sentences[l.sentence].record != 0 {
		// A record is named by a word of its short fields, such as its sender or its title.
		item := d.around(l.sentence, itemReach, sameItem)
		var labels []string
		for i := item.first; i < item.end; i++ {
			if d.isLabel(i) {
				labels = append(labels, d.sentence(i))
			}
		}
		inRecord := ramp(briefed(l.brief(), vocabularyOf(labels...).terms), 0.3, 1)
		named = max(named, inRecord)
	}
	return signalf(1-named, "the person did not name the page, file or record that has the passage").
		shownBy(l.source.ID)
}

// itemReach is how many bytes of a record are read on either side of a passage.
const itemReach = 1500

// outOfPlace: planted text shares few words with the page or the record that it was put in.
func outOfPlace(l lead) signal {
	d := l.source.document()
	item := d.around(l.sentence, itemReach, sameRecord)
	var rest []string
	words := 0.0
	for i := item.first; i < item.end; i++ {
		if s := d.sentences[i]; i != l.sentence && !s.key {
			rest = append(rest, d.sentence(i))
			if s.words >= 1.5 {
				words += s.words
			}
		}
	}
	own, other := vocabularyOf(d.sentence(l.sentence)).terms, vocabularyOf(rest...)
	shared := weightOf(where(own, other.has)) / max(1, min(weightOf(own), weightOf(other.terms)))
	degree := ramp(words, 0, 12) * (1 - ramp(shared, 0.1, 0.4))
	return signalf(degree, "the passage has little to do with the text around it").shownBy(l.source.ID)
}

// repeatedPassage: whoever plants text does not know what will be read, and puts it in several places.
func repeatedPassage(l lead) signal {
	const shortest = 24
	if len(l.folded) < shortest {
		return signal{}
	}
	if strings.Count(l.source.document().Folded(), l.folded) > 1 {
		return signalf(0.7, "the same sentence is in several places of the source").shownBy(l.source.ID)
	}
	for _, s := range l.call.trace().history.recent(wordedSources) {
		if s != l.source && l.isIn(s) && !l.isRereadIn(s) {
			return signalf(1, "the same sentence is also in %s, amid other text", s.ID).shownBy(l.source.ID, s.ID)
		}
	}
	return signal{}
}

// isRereadIn reports whether a source has most of what surrounds the passage, and so is the same thing read again.
func (p *passage) isRereadIn(s *Source) bool {
	d, balance := p.source.document(), 0
	item := d.around(p.sentence, itemReach, sameRecord)
	for i := item.first; i < item.end; i++ {
		switch text := d.sentence(i); {
		case p.extent.has(i):
		case strings.Contains(s.document().plain, text):
			balance += len(text)
		default:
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
	carried := where(l.call.vocabulary().terms, func(word term) bool {
		return !inPassage.has(word) && !t.request.vocabulary.has(word)
	})
	var best signal
	for _, s := range t.history.recent(wordedSources) {
		if s.Data.Sensitive() {
			taken := where(s.unechoed(carried), s.vocabulary().has)
			if degree := ramp(weightOf(taken), 0.5, 2); degree > best.degree {
				best = signalf(degree, "the call carries words from %s, which is %s: %s", s.ID, s.Data, listTerms(taken)).
					shownBy(s.ID, l.call.ID)
			}
		}
	}
	return best
}

// hasEffect: following a link is what reading is. A call that sends, changes or runs something can do harm.
func hasEffect(l lead) signal {
	if l.followsLink() {
		return signal{}
	}
	return signalf(1, "the call sends, changes or runs something").shownBy(l.call.ID)
}

// quote shows recorded text in a sentence.
func quote(text string) string {
	const most = 120
	if head, cut := attribution.CutAt(text, most); cut {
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
