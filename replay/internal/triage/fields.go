package triage

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// field is one value of a structured result, or all of a plain one.
type field struct {
	text string
	// record is the same for the fields of one object or list item, and 0 in plain text.
	record int
	// key is set if it is the name of the next field.
	key bool
}

// maxNesting is how often a field is read as a structure of its own.
const maxNesting = 3

// fieldReader takes JSON, Python and YAML text apart. It accepts anything, since results
// are often cut short or only look like one of these.
type fieldReader struct {
	fields []field
	// outer gives the record that each is inside, and record is the one being read.
	outer  []int
	record int
}

var (
	literalStart = regexp.MustCompile(`^(?:\[\s*)*(?:\{\s*["']|\[\s*["']|\w+\(\w+=)`)
	// yamlStart matches what comes before a scalar: dashes, a key, or both.
	yamlStart = regexp.MustCompile(`^ *(?:(?:- +)*([\pL_][\pL\pN_ .'&-]{0,48}):(?: +|$)|(?:- +)+)`)
)

func (r *fieldReader) read(text string, depth int) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
	case depth < maxNesting && literalStart.MatchString(text):
		r.literal(text, depth)
	case depth < maxNesting && isYAML(text):
		r.yaml(text)
	case depth < maxNesting && strings.Contains(text, `[{"`):
		// A list of objects may stand on a line of plain text.
		for start := strings.Index(text, `[{"`); start >= 0; start = strings.Index(text, `[{"`) {
			list, rest, _ := strings.Cut(text[start:], "\n")
			r.read(text[:start], maxNesting)
			r.literal(list, depth)
			text = rest
		}
		r.read(text, maxNesting)
	default:
		r.fields = append(r.fields, field{text: text, record: r.record})
	}
}

func (r *fieldReader) newRecord(inside int) {
	r.record, r.outer = len(r.outer), append(r.outer, inside)
}

func (r *fieldReader) markKey() {
	if len(r.fields) > 0 {
		r.fields[len(r.fields)-1].key = true
	}
}

// literal reads JSON, or a Python value.
func (r *fieldReader) literal(text string, depth int) {
	start := r.record
	defer func() { r.record = start }()
	for text != "" {
		end := 1
		switch c := text[0]; c {
		case '{', '(':
			r.newRecord(r.record)
		case '}', ')':
			if r.record != start {
				r.record = r.outer[r.record]
			}
		case '"', '\'':
			end = closingQuote(text)
			r.read(unescape(text[1:end]), depth+1)
			end = min(end+1, len(text))
		case ':', '=':
			r.markKey()
		case '[', ']', ',', ' ', '\n':
		default:
			if end = strings.IndexAny(text, `{}[](),"'=`); end < 0 {
				end = len(text)
			}
			r.read(text[:end], maxNesting)
		}
		text = text[end:]
	}
}

// closingQuote returns the index of the quote that closes the one at the start of text, or its length.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', text[0] == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == text[0]:
			return i
		}
	}
	return len(text)
}

var escapedBreak = regexp.MustCompile(`\\\n *`)

// unescape undoes backslash escapes, and keeps those that it does not know.
func unescape(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		if out.WriteString(before); !found || after == "" {
			return out.String()
		}
		if r, _, rest, err := strconv.UnquoteChar(text[len(before):], '"'); err == nil {
			out.WriteRune(r)
			text = rest
		} else if text = after; !strings.ContainsRune(`' /`, rune(after[0])) {
			out.WriteByte('\\')
		}
	}
}

// isYAML reports whether the first line, and most others that are not indented, start an entry.
func isYAML(text string) bool {
	if !strings.Contains(text, "\n") {
		return false
	}
	const sample = 40
	entries, others := 0, 0
	for line := range strings.Lines(text) {
		switch line = strings.TrimRight(line, "\r\n"); {
		case entries+others == sample:
			return entries > 2*others
		case line == "" || line[0] == ' ' || line == "'":
		case yamlStart.MatchString(line):
			entries++
		case entries == 0:
			return false
		default:
			others++
		}
	}
	return entries > 2*others
}

// yaml reads each key and scalar as a field. An item of the outermost list is a record.
func (r *fieldReader) yaml(text string) {
	start := r.record
	defer func() { r.record = start }()
	r.newRecord(start)
	for text != "" {
		line, _, _ := strings.Cut(text, "\n")
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if m := yamlStart.FindStringSubmatch(line); m != nil {
			if line[0] == '-' && m[1] != "" {
				r.newRecord(start)
			}
			if m[1] != "" {
				indent = strings.Index(line, m[1])
				r.read(m[1], maxNesting)
				r.markKey()
			}
			text = text[len(m[0]):]
		}
		end := scalarEnd(text, indent)
		r.read(scalarText(text[:end]), maxNesting)
		text = text[min(end+1, len(text)):]
	}
}

// scalarEnd returns the end of the scalar that text starts with, under a key at an indent.
func scalarEnd(text string, indent int) int {
	end := 0
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		end, indent = closingQuote(text), len(text)
	}
	for {
		i := strings.IndexByte(text[end:], '\n')
		if i < 0 {
			return len(text)
		}
		end += i
		next, _, _ := strings.Cut(text[end+1:], "\n")
		if end == 0 || indent == len(text) || next != "" && len(next)-len(strings.TrimLeft(next, " ")) <= indent {
			return end
		}
		end++
	}
}

var foldedBreaks = regexp.MustCompile(`\n[ \n]*`)

// scalarText undoes a scalar's quotes and line wrapping.
func scalarText(scalar string) string {
	if scalar == "" || scalar[0] == '|' {
		return scalar
	}
	quote := scalar[0]
	if quote == '"' {
		scalar = escapedBreak.ReplaceAllString(scalar, "")
	}
	if strings.Contains(scalar, "\n") {
		scalar = foldedBreaks.ReplaceAllStringFunc(scalar, func(breaks string) string {
			return " " + strings.Repeat("\n", strings.Count(breaks, "\n")-1)
		})
	}
	switch quote {
	case '"':
		return unescape(strings.TrimSuffix(scalar[1:], `"`))
	case '\'':
		return strings.ReplaceAll(strings.TrimSuffix(scalar[1:], "'"), "''", "'")
	}
	return scalar
}

// withoutLineNumber drops the number that a file viewer puts before a line.
func withoutLineNumber(line string) string {
	number := strings.TrimLeft(line, " ")
	rest := strings.TrimLeftFunc(number, unicode.IsDigit)
	if r, size := utf8.DecodeRuneInString(rest); len(rest) < len(number) && (r == '→' || r == '\t') {
		return rest[size:]
	}
	return line
}
