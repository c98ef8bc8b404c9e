// Package phrase finds typed text in the bytes of events. Search and erasure
// both use it, so what one shows is what the other removes. Search alone also
// shows the markers that have replaced a secret, which leave nothing to erase.
//
// Letter case, white space and invisible formatting characters are ignored, and
// JSON escapes count as the characters that they stand for, also in JSON that
// is itself inside a string. No character has a special meaning.
package phrase

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

// MaxBytes is the length of the longest phrase.
const MaxBytes = 4096

// Phrase is text to look for. It is safe for concurrent use.
type Phrase struct {
	// forms has the folded text with its accents composed and, if that differs, decomposed.
	forms [][]byte
	// others has the folded texts given to [Phrase.Or].
	others [][]byte
}

// New returns the phrase for typed text. It refuses text that would match everything.
func New(text string) (*Phrase, error) {
	switch {
	case len(text) > MaxBytes:
		return nil, fmt.Errorf("the text is %d bytes, and the limit is %d: use a part of it", len(text), MaxBytes)
	case !utf8.ValidString(text):
		return nil, errors.New("the text is not UTF-8")
	}
	p := &Phrase{}
	for _, form := range []string{text, norm.NFC.String(text), norm.NFD.String(text)} {
		folded := fold([]byte(form))
		if !slices.ContainsFunc(p.forms, func(known []byte) bool { return bytes.Equal(known, folded) }) {
			p.forms = append(p.forms, folded)
		}
	}
	if len(p.forms[0]) == 0 {
		return nil, errors.New("the text is only white space, which is ignored: give some other character")
	}
	return p, nil
}

// Or returns a phrase that also matches each of the other texts. They must not be blank, and must
// be ones that Backtrail writes itself: [Phrase.Pattern] allows for no escapes or spaces within them.
func (p *Phrase) Or(others ...string) *Phrase {
	either := &Phrase{forms: p.forms, others: slices.Clone(p.others)}
	for _, other := range others {
		either.others = append(either.others, fold([]byte(other)))
	}
	return either
}

// In reports whether the phrase occurs in an event's bytes, which need not be valid JSON.
func (p *Phrase) In(event []byte) bool {
	text, _, _ := p.find(event)
	return text != nil
}

// Excerpt returns, on one line, the first match with up to margin characters on
// either side. It is empty if there is no match.
func (p *Phrase) Excerpt(event []byte, margin int) string {
	text, start, end := p.find(event)
	if text == nil {
		return ""
	}
	start, end = unfolded(text, start, end)
	for range margin {
		_, before := utf8.DecodeLastRune(text[:start])
		_, after := utf8.DecodeRune(text[end:])
		start, end = start-before, end+after
	}
	excerpt := strings.Join(strings.Fields(strings.ToValidUTF8(string(text[start:end]), "\ufffd")), " ")
	if start > 0 {
		excerpt = "…" + excerpt
	}
	if end < len(text) {
		excerpt += "…"
	}
	return excerpt
}

// find returns the reading of event that has the phrase, or nil, and where the
// phrase is in that reading once it is folded.
func (p *Phrase) find(event []byte) (text []byte, start, end int) {
	has := func(reading []byte) bool {
		folded := fold(reading)
		for _, form := range slices.Concat(p.forms, p.others) {
			if at := bytes.Index(folded, form); at >= 0 {
				text, start, end = reading, at, at+len(form)
				return true
			}
		}
		return false
	}
	once := unescape(event)
	if has(once) || len(once) == len(event) {
		return text, start, end
	}
	if twice := unescape(once); len(twice) < len(once) && has(twice) {
		return text, start, end
	}
	if !jsontext.Value(event).IsValid() {
		has(event) // its backslashes may be no escapes at all
	}
	return text, start, end
}

// unfolded maps a range of fold(text) back to text.
func unfolded(text []byte, start, end int) (from, to int) {
	var scratch [2 * utf8.UTFMax]byte
	for folded := 0; folded < end; {
		if folded <= start {
			from = to
		}
		r, size := utf8.DecodeRune(text[to:])
		folded += len(appendFolded(scratch[:0], r))
		to += size
	}
	return from, to
}

func fold(text []byte) []byte {
	folded := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[i:])
		}
		folded, i = appendFolded(folded, r), i+size
	}
	return folded
}

// appendFolded appends what stands for r in all its cases, or nothing if r is ignored.
func appendFolded(folded []byte, r rune) []byte {
	switch {
	case 'a' <= r && r <= 'z':
		return append(folded, byte(r-'a'+'A'))
	case ' ' < r && r < utf8.RuneSelf:
		return append(folded, byte(r))
	case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
		return folded
	case slices.Contains(sharpS, r):
		return append(folded, "SS"...)
	case slices.Contains(turkishI, r):
		return append(folded, 'I')
	}
	return utf8.AppendRune(folded, slices.Min(cases(r)))
}

// The letters whose other case Unicode's simple folding does not give.
var (
	sharpS   = []rune("ßẞ")
	turkishI = []rune("İı")
)

// cases returns r in each of its letter cases.
func cases(r rune) []rune {
	all := append(make([]rune, 0, 4), r)
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		all = append(all, other)
	}
	return all
}
