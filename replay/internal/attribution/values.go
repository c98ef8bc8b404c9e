package attribution

import (
	"iter"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Argument is one string or number of an action, or one of its listed destinations.
type Argument struct {
	Field, Text string
	Destination bool
}

// List returns the action's arguments in their order, and then its listed destinations.
func (a Action) List() []Argument {
	var list []Argument
	for _, argument := range a.values() {
		list = append(list, Argument{argument.field, argument.value, argument.destination})
	}
	return list
}

// Value is something to look for in a [Text].
type Value struct {
	// Text is the value as it was written.
	Text string
	clue clue
}

// NewValue returns a value that is compared as an argument is.
func NewValue(text string) Value {
	v := Value{text, newClue("", text)}
	if strings.Contains(text, ".") && hostName.MatchString(text) && v.clue.number == "" {
		v.clue.listed, v.clue.host = text, true
	}
	return v
}

// Folded returns the value's letters and digits, in lower case.
func (v Value) Folded() string { return v.clue.folded }

// Bare returns the value without a leading scheme or "www.", which are not compared.
func (v Value) Bare() string { return withoutScheme(strings.TrimSpace(v.Text)) }

// Addresses returns the e-mail addresses, URLs, hosts and long numbers in a text.
func Addresses(text string) []string { return addressesAndNumbers(text) }

// Emails returns the e-mail addresses in a text.
func Emails(text string) []string {
	if !strings.Contains(text, "@") {
		return nil
	}
	return emailAddress.FindAllString(text, -1)
}

// Host returns, in lower case, the host of a URL, which may lack its scheme. It is empty for other text.
func Host(text string) string {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	if !found {
		rest = scheme
	}
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		rest = rest[:end]
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && found {
		rest = rest[at+1:]
	}
	host := strings.ToLower((&url.URL{Host: rest}).Hostname())
	if host == "" || !found && !hostName.MatchString(strings.ReplaceAll(host, "_", "-")) {
		return ""
	}
	return host
}

// Text is a string that values can be found in.
type Text struct{ *text }

// NewText folds s.
func NewText(s string) Text { return Text{fold(s)} }

// Folded returns the text's letters and digits, in lower case.
func (t Text) Folded() string { return t.folded }

// Word is a run of letters and digits, or one character of a script that is written without spaces.
type Word struct {
	Folded string
	// Offset is where it starts in the folded text. Start and End are in the original.
	Offset, Start, End int
}

// Len counts the words.
func (t Text) Len() int { return len(t.words) }

// Words yields the words in order.
func (t Text) Words() iter.Seq[Word] {
	return func(yield func(Word) bool) {
		for i, w := range t.words {
			end := len(t.folded)
			if i+1 < len(t.words) {
				end = int(t.words[i+1].folded)
			}
			if !yield(Word{t.folded[w.folded:end], int(w.folded), int(w.start), int(w.end)}) {
				return
			}
		}
	}
}

// Unspaced reports whether a character's script is compared character by character.
func Unspaced(r rune) bool {
	return r >= 0xE00 && r != utf8.RuneError && unicode.In(r, unspacedScripts...)
}

// Holds reports whether the text has the value as a whole, as a trusted source must to vouch for it.
func (t Text) Holds(v Value) bool {
	_, found := t.find(&v.clue, true)
	return found && v.clue.folded != ""
}

// Places returns where in the original the value's first occurrences start.
func (t Text) Places(v Value) (starts []int) {
	const mostPlaces, mostTries = 8, 256
	c := &v.clue
	for from, tries := 0, 0; c.folded != "" && len(starts) < mostPlaces && tries < mostTries; tries++ {
		i := strings.Index(t.folded[from:], c.folded)
		if i < 0 {
			break
		}
		at := span{from + i, from + i + len(c.folded)}
		if t.holds(c, at, false) {
			start, _ := t.bounds(at)
			starts = append(starts, start)
		}
		from = at.start + 1
	}
	return starts
}
