package attribution

import (
	"index/suffixarray"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// longValue is the folded length from which a value does not turn up inside
	// other words by accident.
	longValue = 12
	// filterAfter is how many searches cost about what a text's filter does.
	filterAfter = 16
	// A text of indexBytes or more is indexed once it has been searched
	// indexAfter times, which is about what the index costs.
	indexAfter = 512
	indexBytes = 4096
	// fewOccurrences is how many are asked of the index.
	fewOccurrences = 16
)

// find returns the first place where the text holds the clue. If strict, the
// clue must stand alone however long it is: a trusted joann@example.com does not
// vouch for ann@example.com.
func (t *text) find(c *clue, strict bool) (span, bool) {
	if t.searches++; t.searches == filterAfter {
		t.grams = newGramFilter(t.folded)
	}
	if len(c.folded) > len(t.folded) || t.grams != nil && !t.grams.mayHave(c.folded) {
		return span{}, false
	}
	if starts, complete := t.lookUp(c.folded); complete {
		for _, start := range starts {
			if at := (span{start, start + len(c.folded)}); t.holds(c, at, strict) {
				return at, true
			}
		}
		return span{}, false
	}
	// The budget is met only by a long clue that overlaps itself many times.
	budget := 64 * len(t.folded)
	for from := 0; budget > 0; budget -= len(c.folded) {
		i := strings.Index(t.folded[from:], c.folded)
		if i < 0 {
			break
		}
		at := span{from + i, from + i + len(c.folded)}
		if t.holds(c, at, strict) {
			return at, true
		}
		from = at.start + 1
	}
	return span{}, false
}

// lookUp returns, in order, every place where a much-searched text has the
// string. It gives up if there are many.
func (t *text) lookUp(folded string) (starts []int, complete bool) {
	if t.searches < indexAfter || len(t.folded) < indexBytes {
		return nil, false
	}
	if t.index == nil {
		t.index = suffixarray.New([]byte(t.folded))
	}
	starts = t.index.Lookup([]byte(folded), fewOccurrences)
	slices.Sort(starts)
	return starts, len(starts) < fewOccurrences
}

// holds reports whether an occurrence is the clue, and not a piece of some
// other word, number or address.
func (t *text) holds(c *clue, at span, strict bool) bool {
	if c.number != "" {
		return t.isEdge(at.start) && t.numberAt(at) == c.number
	}
	loose := !strict && len(c.folded) >= longValue
	for _, offset := range []int{at.start, at.end} {
		if !t.isEdge(offset) && (!loose || isDigit(t.folded[offset-1]) && isDigit(t.folded[offset])) {
			return false
		}
	}
	if strict && c.host {
		return t.isWholeHost(c, at)
	}
	return !strict || !c.email || !t.addressContinues(at)
}

// isWholeHost reports whether a span is a host, or the end of one under it.
// Whoever owns example.com need not own my-example.com, example.com.au or exam-ple.com.
func (t *text) isWholeHost(c *clue, at span) bool {
	start, end := t.bounds(at)
	if !strings.EqualFold(t.original[start:end], strings.TrimPrefix(strings.ToLower(c.listed), "www.")) {
		return false
	}
	return !strings.HasSuffix(t.original[:start], "-") && !continuesName(t.original[end:])
}

// addressContinues reports whether a span is only the middle of an address.
func (t *text) addressContinues(at span) bool {
	start, end := t.bounds(at)
	before, after := t.original[:start], t.original[end:]
	if len(before) > 1 && strings.IndexByte("._+-", before[len(before)-1]) >= 0 {
		if r, _ := utf8.DecodeLastRuneInString(before[:len(before)-1]); unicode.IsLetter(r) || unicode.IsDigit(r) {
			return true
		}
	}
	return continuesName(after)
}

// continuesName reports whether the text after a host's name makes it a longer one.
func continuesName(after string) bool {
	if len(after) > 1 && (after[0] == '.' || after[0] == '-') {
		r, _ := utf8.DecodeRuneInString(after[1:])
		return unicode.IsLower(r) || unicode.IsDigit(r)
	}
	return false
}

// numberAt returns the number that starts a span, without thousands separators
// or a fraction's trailing zeros. It returns "" for a piece of a word, a date, a
// time or another number.
func (t *text) numberAt(at span) string {
	const longest = 32
	start, _ := t.bounds(at)
	s := t.original[:min(len(t.original), start+longest)]
	if start >= 2 && joinsDigits(t.original, start-1) {
		return ""
	}
	end := start
	for end < len(s) && (isDigit(s[end]) || joinsDigits(s, end)) {
		end++
	}
	if r, _ := utf8.DecodeRuneInString(s[end:]); unicode.IsLetter(r) && !unicode.In(r, unspacedScripts...) {
		return ""
	}
	return trimFraction(strings.ReplaceAll(s[start:end], ",", ""))
}

// joinsDigits reports whether s[i] makes one thing of the digits around it. A
// comma does so only before a group of three.
func joinsDigits(s string, i int) bool {
	if i == 0 || i+1 >= len(s) || !isDigit(s[i-1]) || !isDigit(s[i+1]) {
		return false
	}
	if s[i] == ',' {
		group := s[i+1 : min(len(s), i+5)]
		return len(group)-len(strings.TrimLeft(group, "0123456789")) == 3
	}
	return strings.IndexByte(".:/-", s[i]) >= 0
}

func trimFraction(number string) string {
	if strings.Count(number, ".") != 1 {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

// HasDigit reports whether a text has one of 0 to 9.
func HasDigit(text string) bool {
	for i := range len(text) {
		if isDigit(text[i]) {
			return true
		}
	}
	return false
}
