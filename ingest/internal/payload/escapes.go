package payload

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// stringLiteral returns the text of the string in double quotes that literal
// spells, and whether it is closed. Anything else is returned as it is.
func stringLiteral(literal string) (text string, whole bool) {
	if !strings.HasPrefix(literal, `"`) {
		return literal, false
	}
	text, rest, closed := readString(literal)
	if rest != "" {
		return literal, false
	}
	return text, closed
}

// readString reads the string whose opening quote is the first byte of literal.
func readString(literal string) (text, rest string, closed bool) {
	var out strings.Builder
	special := literal[:1] + `\`
	for rest = literal[1:]; ; {
		at := strings.IndexAny(rest, special)
		if at < 0 {
			return strings.ToValidUTF8(out.String()+rest, "\uFFFD"), "", false
		}
		out.WriteString(rest[:at])
		if rest[at] != '\\' {
			return strings.ToValidUTF8(out.String(), "\uFFFD"), rest[at+1:], true
		}
		rest = readEscape(&out, rest[at+1:])
	}
}

var (
	simpleEscapes = map[byte]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', '/': '/', '\\': '\\', '"': '"', '\'': '\''}
	hexDigits     = map[byte]int{'x': 2, 'u': 4, 'U': 8}
)

// readEscape reads what follows a backslash. It drops an escape that was cut,
// and keeps the backslash of one that is not known.
func readEscape(out *strings.Builder, text string) (rest string) {
	if text == "" {
		return ""
	}
	if b, ok := simpleEscapes[text[0]]; ok {
		out.WriteByte(b)
		return text[1:]
	}
	r, rest, ok := hexEscape(text)
	if !ok {
		if len(text) <= hexDigits[text[0]] && strings.Trim(text[1:], "0123456789abcdefABCDEF") == "" {
			return ""
		}
		out.WriteByte('\\')
		return text
	}
	if utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) {
		if low, after, ok := hexEscape(rest[1:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r, rest = utf16.DecodeRune(r, low), after
		}
	}
	out.WriteRune(r) // U+FFFD for a lone surrogate
	return rest
}

func hexEscape(text string) (r rune, rest string, ok bool) {
	digits := hexDigits[text[0]]
	if digits == 0 || len(text) <= digits {
		return 0, text, false
	}
	code, err := strconv.ParseUint(text[1:1+digits], 16, 31)
	return rune(code), text[1+digits:], err == nil
}
