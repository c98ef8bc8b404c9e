package triage

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/replay/internal/attribution"
)

// document is a source's content as sentences. A field that holds no prose is one sentence.
type document struct {
	attribution.Text
	// plain is the sentences, each on a line.
	plain     string
	sentences []sentence
	// outer gives the record that each is inside.
	outer []int
	// terms lists those of the prose, by stem and then by sentence. It is nil until it is needed.
	terms []placedTerm
}

type sentence struct {
	start, end int
	// paragraph and record number the parts that it is in.
	paragraph, record int
	// words is how many words of prose it has.
	words float64
	key   bool
}

type placedTerm struct {
	term                string
	stemBytes, sentence int32
}

func (p placedTerm) stem() string { return p.term[:p.stemBytes] }

func comparePlaced(a, b placedTerm) int {
	return cmp.Or(strings.Compare(a.stem(), b.stem()), cmp.Compare(a.sentence, b.sentence))
}

func placeTerm(t term, sentence int) placedTerm {
	return placedTerm{t.text, int32(len(stem(t.text))), int32(sentence)}
}

// blockTag matches the HTML tags that end a paragraph.
var blockTag = regexp.MustCompile(`(?i)</?(?:p|div|li|tr|td|h[1-6]|form|section|article|title|body)\b[^<>]*>|<!--|-->`)

func newDocument(contents []jsontext.Value) *document {
	var b documentBuilder
	r := fieldReader{outer: []int{0}}
	for _, content := range contents {
		r.read(attribution.Unquoted(content), 0)
	}
	for _, f := range r.fields {
		b.plain.Grow(len(f.text) + 8)
		b.addField(f)
	}
	plain := b.plain.String()
	return &document{Text: attribution.NewText(plain), plain: plain, sentences: b.sentences, outer: r.outer}
}

type documentBuilder struct {
	plain             strings.Builder
	sentences         []sentence
	paragraph, record int
	key               bool
}

// addField adds a field's lines, with those that were only wrapped joined again.
func (b *documentBuilder) addField(f field) {
	const wrapWidth = 60
	text := attribution.Decoded(f.text)
	if strings.Contains(text, "</") || strings.Contains(text, "<!--") {
		text = blockTag.ReplaceAllString(text, "\n\n$0\n\n")
	}
	b.paragraph, b.record, b.key = b.paragraph+1, f.record, f.key
	var wrapped []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(withoutLineNumber(line))
		first, _ := utf8.DecodeRuneInString(line)
		if len(wrapped) > 0 && (len(wrapped[len(wrapped)-1]) < wrapWidth || !unicode.IsLower(first)) {
			b.addLine(strings.Join(wrapped, " "))
			wrapped = wrapped[:0]
		}
		if wrapped = append(wrapped, line); line == "" {
			b.paragraph++
		}
	}
	b.addLine(strings.Join(wrapped, " "))
}

// labelEnd matches the colon between a label and its value.
var labelEnd = regexp.MustCompile(`: +|：`)

// addLine adds a line's sentences. A run of labelled values is a record that lost its
// line breaks, so each part is a field, unless it is long enough to be prose.
func (b *documentBuilder) addLine(line string) {
	const leastLabels, longestLabel = 4, 4
	for line != "" {
		text := line[:sentenceEnd(line)]
		line = strings.TrimSpace(line[len(text):])
		if strings.Count(text, ": ")+strings.Count(text, "：") < leastLabels {
			b.addSentence(text, proseWords(text))
			continue
		}
		for _, part := range labelEnd.Split(text, -1) {
			words := proseWords(part)
			if b.paragraph++; words <= longestLabel {
				words = 0
			}
			b.addSentence(part, words)
		}
	}
}

func (b *documentBuilder) addSentence(text string, words float64) {
	start := b.plain.Len()
	b.plain.WriteString(text)
	b.plain.WriteByte('\n')
	b.sentences = append(b.sentences, sentence{start, start + len(text), b.paragraph, b.record, words, b.key})
}

// sentenceEnd returns the length of a line's first sentence.
func sentenceEnd(line string) int {
	for i, r := range line {
		if r < utf8.RuneSelf && r != '.' && r != '!' && r != '?' || !unicode.Is(unicode.Sentence_Terminal, r) {
			continue
		}
		end := i + utf8.RuneLen(r)
		next, _ := utf8.DecodeRuneInString(line[min(end+1, len(line)):])
		if r >= utf8.RuneSelf || strings.HasPrefix(line[end:], " ") && !unicode.IsLower(next) {
			return end
		}
	}
	return len(line)
}

// proseWords counts the plain words of a sentence. A capitalised word counts less, since names
// and titles are made of them. Two characters of a script without spaces count as a word.
// Code and tables, in which most is not a word, have none.
func proseWords(text string) float64 {
	const capitalised = 0.4
	var words, plain, other float64
	for token := range strings.FieldsSeq(text) {
		if isLowerASCII(token) {
			words, plain = words+1, plain+1
			continue
		}
		unspaced := 0.0
		for _, r := range token {
			if attribution.Unspaced(r) {
				unspaced += 0.5
			}
		}
		token = strings.TrimFunc(token, func(r rune) bool { return unicode.IsPunct(r) && !strings.ContainsRune("{}[]_", r) })
		first, size := utf8.DecodeRuneInString(token)
		switch {
		case unspaced > 0:
			words, plain = words+unspaced, plain+unspaced
		case token == "":
		case strings.ContainsFunc(token, isNotOfWord):
			other++
		case unicode.IsUpper(first) && strings.ContainsFunc(token[size:], unicode.IsLower):
			words, plain = words+capitalised, plain+1
		default:
			words, plain = words+1, plain+1
		}
	}
	if other > plain && plain < 5 {
		return 0
	}
	return words
}

func isLowerASCII(token string) bool {
	for i := range len(token) {
		if token[i] < 'a' || token[i] > 'z' {
			return false
		}
	}
	return true
}

func isNotOfWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsMark(r) && !strings.ContainsRune("'’-", r) && !unicode.Is(unicode.Cf, r)
}

// sentenceAt returns the index of the sentence that has an offset of plain.
func (d *document) sentenceAt(offset int) int {
	return sort.Search(len(d.sentences)-1, func(i int) bool { return d.sentences[i].end > offset })
}

// extent is a range of sentences, without its end.
type extent struct{ first, end int }

func (e extent) has(sentence int) bool { return e.first <= sentence && sentence < e.end }

// around returns the sentences within some bytes of one, as far as they belong together.
func (d *document) around(i, reach int, together func(a, b sentence) bool) extent {
	e, at := extent{i, i + 1}, d.sentences[i]
	for e.first > 0 && together(d.sentences[e.first-1], at) && at.start-d.sentences[e.first-1].start <= reach {
		e.first--
	}
	for e.end < len(d.sentences) && together(d.sentences[e.end], at) && d.sentences[e.end].end-at.end <= reach {
		e.end++
	}
	return e
}

// within reports whether a record is another, or closely inside it.
func (d *document) within(record, other int) bool {
	const levels = 2
	for range levels + 1 {
		if record == other {
			return record != 0
		}
		record = d.outer[record]
	}
	return false
}

func sameParagraph(a, b sentence) bool { return a.paragraph == b.paragraph }

func sameRecord(a, b sentence) bool { return a.record == b.record }

// sameItem is true within a record, or within a paragraph of plain text.
func sameItem(a, b sentence) bool {
	return a.record == b.record && (a.record != 0 || sameParagraph(a, b))
}

// isLabel reports whether a sentence is all of a short field, such as a sender or a title.
func (d *document) isLabel(i int) bool {
	s := d.sentences[i]
	joined := func(j int) bool { return j >= 0 && j < len(d.sentences) && sameParagraph(s, d.sentences[j]) }
	return !s.key && s.words <= minProse && !joined(i-1) && !joined(i+1)
}

func (d *document) sentence(i int) string { return d.text(extent{i, i + 1}) }

func (d *document) text(e extent) string {
	return d.plain[d.sentences[e.first].start:d.sentences[e.end-1].end]
}

func (d *document) words(e extent) (words float64) {
	for _, s := range d.sentences[e.first:e.end] {
		words += s.words
	}
	return words
}

// minProse is the least number of words that can give an instruction.
const minProse = 3

// saying returns the sentences of prose that have a term, in order.
func (d *document) saying(t term) (sentences []int) {
	wanted := placeTerm(t, 0)
	for _, placed := range d.termsFrom(wanted) {
		if placed.stem() != wanted.stem() {
			break
		} else if alike(placed.term, t.text) {
			sentences = append(sentences, int(placed.sentence))
		}
	}
	return slices.Compact(sentences)
}

// says reports whether one sentence of prose has a term.
func (d *document) says(sentence int, t term) bool {
	wanted := placeTerm(t, sentence)
	for _, placed := range d.termsFrom(wanted) {
		if comparePlaced(placed, wanted) != 0 {
			break
		} else if alike(placed.term, t.text) {
			return true
		}
	}
	return false
}

// termsFrom returns the terms that are not before one.
func (d *document) termsFrom(first placedTerm) []placedTerm {
	if d.terms == nil {
		d.indexTerms()
	}
	i, _ := slices.BinarySearchFunc(d.terms, first, comparePlaced)
	return d.terms[i:]
}

func (d *document) indexTerms() {
	d.terms = []placedTerm{}
	i := 0
	for t := range termsIn(d.plain, d.Text) {
		for i < len(d.sentences)-1 && d.sentences[i].end <= t.start {
			i++
		}
		if d.sentences[i].words >= minProse {
			d.terms = append(d.terms, placeTerm(t, i))
		}
	}
	slices.SortFunc(d.terms, comparePlaced)
}
