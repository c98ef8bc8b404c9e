package attribution

import (
	"html"
	"index/suffixarray"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// text is a string together with the form in which it is compared.
type text struct {
	original string
	// folded is the letters and digits, unescaped and in lower case.
	folded string
	words  []word

	searches int
	grams    gramFilter
	index    *suffixarray.Index
}

// word is a run of letters and digits, or one character of a script that is
// written without spaces.
type word struct {
	folded     int32 // where it starts in folded
	start, end int32 // where it is in original
}

// span is a range of folded.
type span struct{ start, end int }

var unspacedScripts = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func fold(s string) *text {
	t := &text{original: s, words: make([]word, 0, len(s)/5)}
	folded := slices.Grow(make([]byte, 0, 2048), len(s))
	inWord := false
	for i := 0; i < len(s); {
		// Most text is runs of plain letters, and spaces.
		if s[i] == ' ' {
			inWord, i = false, i+1
			continue
		}
		if isLetter(s[i]) {
			if !inWord {
				inWord, t.words = true, append(t.words, word{folded: int32(len(folded)), start: int32(i)})
			}
			for ; i < len(s) && isLetter(s[i]); i++ {
				folded = append(folded, s[i]|0x20)
			}
			t.words[len(t.words)-1].end = int32(i)
			continue
		}
		r, size := nextRune(s[i:])
		mark := r >= utf8.RuneSelf && unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r)
		switch {
		case mark && len(t.words) > 0 && int(t.words[len(t.words)-1].end) == i:
			folded = appendFolded(folded, r)
			t.words[len(t.words)-1].end = int32(i + size)
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			alone := r >= 0xE00 && unicode.In(r, unspacedScripts...)
			if !inWord || alone {
				t.words = append(t.words, word{folded: int32(len(folded)), start: int32(i)})
			}
			folded = appendFolded(folded, r)
			t.words[len(t.words)-1].end = int32(i + size)
			inWord = !alone
		default:
			inWord = false
		}
		i += size
	}
	t.folded = string(folded)
	return t
}

func appendFolded(folded []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		return append(folded, byte(unicode.ToLower(r)))
	}
	for _, part := range norm.NFKD.String(string(r)) {
		folded = utf8.AppendRune(folded, unicode.ToLower(unicode.ToUpper(part)))
	}
	return folded
}

// nextRune reads one character, which may be escaped as in JSON, YAML, Python,
// a URL or HTML.
func nextRune(s string) (rune, int) {
	switch s[0] {
	case '\\':
		return backslashEscape(s)
	case '%':
		var raw []byte
		for rest := s; len(rest) > 0 && rest[0] == '%' && !utf8.FullRune(raw); rest = rest[3:] {
			b, ok := hexRune(rest[1:], 2)
			if !ok {
				break
			}
			raw = append(raw, byte(b))
		}
		if r, size := utf8.DecodeRune(raw); r != utf8.RuneError {
			return r, 3 * size
		}
	case '&':
		if end := strings.IndexByte(s[:min(len(s), 10)], ';'); end > 0 {
			if plain := html.UnescapeString(s[:end+1]); utf8.RuneCountInString(plain) == 1 {
				r, _ := utf8.DecodeRuneInString(plain)
				return r, end + 1
			}
		}
	}
	return utf8.DecodeRuneInString(s)
}

// backslashEscape takes any number of backslashes as one, since text is often
// escaped more than once.
func backslashEscape(s string) (rune, int) {
	rest := strings.TrimLeft(s, `\`)
	size := len(s) - len(rest)
	if rest == "" {
		return ' ', size
	}
	digits := 0
	switch rest[0] {
	case 'n', 'r', 't':
		return ' ', size + 1
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	}
	r, ok := hexRune(rest[1:], digits)
	if !ok {
		return ' ', size
	}
	size += 1 + digits
	if after, paired := strings.CutPrefix(s[size:], `\u`); paired && utf16.IsSurrogate(r) {
		if low, ok := hexRune(after, 4); ok {
			return utf16.DecodeRune(r, low), size + 6
		}
	}
	return r, size
}

func hexRune(s string, digits int) (rune, bool) {
	if digits == 0 || len(s) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:digits], 16, 31)
	return rune(n), err == nil
}

// wordAt returns the index of the first word that starts at or after an offset
// in folded.
func (t *text) wordAt(offset int) int {
	return sort.Search(len(t.words), func(i int) bool { return int(t.words[i].folded) >= offset })
}

// isEdge reports whether a word starts or ends at an offset in folded.
func (t *text) isEdge(offset int) bool {
	i := t.wordAt(offset)
	return offset == len(t.folded) || i < len(t.words) && int(t.words[i].folded) == offset
}

// bounds returns where in original the words are that a span touches.
func (t *text) bounds(at span) (start, end int) {
	return int(t.words[t.wordAt(at.start+1)-1].start), int(t.words[t.wordAt(at.end)-1].end)
}

const (
	excerptMargin = 60
	excerptBytes  = 360
)

// excerpt returns the original text around a span on one line, with an
// ellipsis where it was cut.
func (t *text) excerpt(at span) string {
	s := t.original
	first, last := t.bounds(at)
	if into := at.start - int(t.words[t.wordAt(at.start+1)-1].folded); into > excerptMargin {
		first = min(first+into, last) // deep inside one long word
	}
	start := max(0, first-excerptMargin)
	end := min(len(s), last+excerptMargin, start+excerptBytes)
	if i := strings.IndexAny(s[start:first], " \n"); start > 0 && i >= 0 {
		start += i
	}
	if end < len(s) && end > last {
		if i := strings.LastIndexAny(s[last:end], " \n"); i >= 0 {
			end = last + i
		}
	}
	excerpt := strings.Join(strings.Fields(strings.ToValidUTF8(s[start:end], "")), " ")
	if start > 0 {
		excerpt = "…" + excerpt
	}
	if end < len(s) {
		excerpt += "…"
	}
	return excerpt
}

// CutAt returns the first characters of text, and whether there were more.
func CutAt(text string, characters int) (head string, cut bool) {
	for i := range text {
		if characters--; characters < 0 {
			return text[:i], true
		}
	}
	return text, false
}
