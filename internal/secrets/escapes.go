package secrets

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escape decodes the escape that s starts with, appends it to out, and returns its length. That is 0 if it is none.
type escape func(out []byte, s string) (_ []byte, length int)

func jsonEscape(out []byte, s string) ([]byte, int) {
	if at := strings.IndexByte(`"\/bfnrt`, byteAt(s, 1)); at >= 0 {
		return append(out, "\"\\/\b\f\n\r\t"[at]), 2
	}
	const length = len(`\u0000`)
	unit := func(at int) rune {
		if len(s) < at+length || s[at:at+2] != `\u` || !hexDigits.all(s[at+2:at+length]) {
			return -1
		}
		n, _ := strconv.ParseUint(s[at+2:at+length], 16, 16)
		return rune(n)
	}
	first := unit(0)
	if first < 0 {
		return out, 0
	}
	if pair := utf16.DecodeRune(first, unit(length)); pair != utf8.RuneError {
		return utf8.AppendRune(out, pair), 2 * length
	}
	return utf8.AppendRune(out, first), length
}

func percentEscape(out []byte, s string) ([]byte, int) {
	if !hexDigits.at(s, 1) || !hexDigits.at(s, 2) {
		return out, 0
	}
	return append(out, nibble(s[1])<<4|nibble(s[2])), 3
}

func nibble(digit byte) byte { return digit&0xf + 9*(digit>>6) }

// shift says that from an offset of a decoded text on, the same bytes are further on in the written one.
type shift struct{ from, by int }

// decode replaces the escapes that start with lead. Each adds to shifts, unless that is nil.
func decode(s string, lead byte, e escape, shifts *[]shift) string {
	if strings.IndexByte(s, lead) < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; ; {
		plain := strings.IndexByte(s[i:], lead)
		if plain < 0 {
			return string(append(out, s[i:]...))
		}
		var length int
		if out, length = e(append(out, s[i:i+plain]...), s[i+plain:]); length == 0 {
			out, length = append(out, lead), 1
		}
		if i += plain + length; shifts != nil {
			*shifts = append(*shifts, shift{len(out), i - len(out)})
		}
	}
}

func unescaped(s string) string      { return decode(s, '\\', jsonEscape, nil) }
func percentDecoded(s string) string { return decode(s, '%', percentEscape, nil) }

// written returns where an offset of a decoded text is in the written one.
func written(shifts []shift, offset int) int {
	n, _ := slices.BinarySearchFunc(shifts, offset+1, func(s shift, target int) int { return s.from - target })
	if n == 0 {
		return offset
	}
	return offset + shifts[n-1].by
}

// asWritten moves spans from the decoding of s to s.
func asWritten(spans []span, s string, lead byte, e escape) []span {
	if len(spans) == 0 {
		return nil
	}
	var shifts []shift
	plain := decode(s, lead, e, &shifts)
	for i := range spans {
		start, end := spans[i].start, spans[i].end
		// One escape stands for a whole character.
		for start > 0 && !utf8.RuneStart(plain[start]) && spans[i].start-start < utf8.UTFMax-1 {
			start--
		}
		for end < len(plain) && !utf8.RuneStart(plain[end]) && end-spans[i].end < utf8.UTFMax-1 {
			end++
		}
		spans[i].start, spans[i].end = written(shifts, start), written(shifts, end)
	}
	return spans
}

// escapedLines searches each line that has escapes once more, with them decoded.
func (sc *scan) escapedLines(lead byte, e escape) {
	s := sc.s
	for done := 0; ; {
		at := strings.IndexByte(s[done:], lead)
		if at < 0 {
			return
		}
		start := done + strings.LastIndexByte(s[done:done+at], '\n') + 1
		line, _, _ := strings.Cut(s[start:], "\n")
		if plain := decode(line, lead, e, nil); len(plain) < len(line) {
			found := sc.deeper().text(plain)
			if lead == '%' && strings.Contains(line, "+") {
				// A form has plus signs for spaces.
				found = sc.memory.appendFound(found, decode(strings.ReplaceAll(line, "+", " "), lead, e, nil))
			}
			sc.found = append(sc.found, decoded(shifted(asWritten(found, line, lead, e), start), "")...)
		}
		done = start + len(line)
	}
}

// decoded notes that spans were found under one more decoding.
func decoded(spans []span, encoding string) []span {
	for i := range spans {
		spans[i].decodings++
		if encoding != "" {
			spans[i].encoding = encoding
		}
	}
	return spans
}
