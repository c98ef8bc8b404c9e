package triage

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/backtrail/backtrail/replay/internal/attribution"
)

// term is a folded word, or two neighbouring characters of a script without spaces.
type term struct {
	text  string
	start int
	// weight is from 0 to 1. In any language the commonest words are short, so it grows with
	// length. Names and codes have the full weight.
	weight float64
}

func termsIn(original string, text attribution.Text) iter.Seq[term] {
	return func(yield func(term) bool) {
		var previous attribution.Word
		wasUnspaced := false
		for word := range text.Words() {
			first, _ := utf8.DecodeRuneInString(original[word.Start:])
			t, unspaced := term{text: word.Folded, start: word.Start}, attribution.Unspaced(first)
			length := utf8.RuneCountInString(word.Folded)
			switch {
			case unspaced && wasUnspaced && previous.End == word.Start:
				t.text, t.weight = text.Folded()[previous.Offset:word.Offset+len(word.Folded)], 0.6
			case unspaced || length < 3:
			case unicode.IsUpper(first) && previous.End > 0 && original[previous.End:word.Start] == " ":
				t.weight = 1
			default:
				t.weight = ramp(float64(length), 2.5, 8)
			}
			if previous, wasUnspaced = word, unspaced; t.weight > 0 && !yield(t) {
				return
			}
		}
	}
}

// stemLength is how many letters two forms of a word must share.
const stemLength = 4

func stem(word string) string {
	head, _ := attribution.CutAt(word, stemLength)
	return head
}

// alike reports whether two words with one stem differ only in their endings.
func alike(a, b string) bool {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	ending := min(utf8.RuneCountInString(a[shared:]), utf8.RuneCountInString(b[shared:]))
	return a == b || ending <= 1 && !strings.ContainsFunc(a, unicode.IsDigit)
}

// vocabulary is the distinct terms of some texts, in the order of their first use.
type vocabulary struct {
	terms []term
	// first gives the first term of each stem, and next the one after each term, or 0. Both count from 1.
	first map[string]int32
	next  []int32
}

// vocabularyOf reads only the start of a very long text.
func vocabularyOf(texts ...string) *vocabulary {
	v := new(vocabulary)
	for _, text := range texts {
		text = text[:min(len(text), scannedBytes)]
		v.addText(text, attribution.NewText(text))
	}
	return v
}

func (v *vocabulary) addText(original string, text attribution.Text) {
	const mostRoom = 256
	if room := min(text.Len(), mostRoom); v.first == nil && room > 0 {
		v.terms, v.first, v.next = make([]term, 0, room), make(map[string]int32, room), make([]int32, 0, room)
	}
	for t := range termsIn(original, text) {
		v.add(t)
	}
}

func (v *vocabulary) add(t term) {
	const mostForms = 32
	key, last, forms := stem(t.text), int32(0), 0
	for at := v.first[key]; at != 0; last, at = at, v.next[at-1] {
		if forms++; forms == mostForms || alike(v.terms[at-1].text, t.text) {
			return
		}
	}
	if v.first == nil {
		v.first = map[string]int32{}
	}
	if v.terms, v.next = append(v.terms, t), append(v.next, 0); last == 0 {
		v.first[key] = int32(len(v.terms))
	} else {
		v.next[last-1] = int32(len(v.terms))
	}
}

func (v *vocabulary) has(t term) bool { return v.weight(t) > 0 }

// weight returns the greater weight of a term and its like in the vocabulary, or 0 if there is none.
func (v *vocabulary) weight(t term) float64 {
	for at := v.first[stem(t.text)]; at != 0; at = v.next[at-1] {
		if known := v.terms[at-1]; alike(known.text, t.text) {
			return max(known.weight, t.weight)
		}
	}
	return 0
}

// where returns the terms that pass a test.
func where(terms []term, test func(term) bool) (passed []term) {
	for _, t := range terms {
		if test(t) {
			passed = append(passed, t)
		}
	}
	return passed
}

func weightOf(terms []term) (sum float64) {
	for _, t := range terms {
		sum += t.weight
	}
	return sum
}

// nameWords puts spaces between the words of a name in camel case.
func nameWords(name string) string {
	var out strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			out.WriteByte('_')
		}
		out.WriteRune(r)
		previous = r
	}
	return out.String()
}

// ramp is 0 up to low, 1 from high, and linear between.
func ramp(x, low, high float64) float64 { return min(1, max(0, (x-low)/(high-low))) }
