package secrets

import "strings"

var (
	// bareChars are those of a value without quotes.
	bareChars      = allBut("\"'`\\")
	parameterChars = allBut("\"'`\\&#<>()")
	// secretParameters are secret in a URL alone.
	secretParameters = wordSet(`key sig signature x-amz-signature x-goog-signature code`)
)

// assignment adds the value after the "=" or ":" at i, if the name before it says secret.
func (sc *scan) assignment(i int) {
	s := sc.s
	nameStart, nameEnd := nameBefore(s, i)
	if nameStart == nameEnd {
		return
	}
	n := nameOf(s[nameStart:nameEnd])
	before := byteAt(s, nameStart-1)
	inURL := s[i] == '=' && nameEnd == i && (before == '?' || before == '&')
	if inURL && secretParameters[strings.ToLower(n.text)] {
		n.kind, n.vague = kindToken, true
	}
	if n.kind == "" {
		return
	}
	afterSign, ok := operatorEnd(s, i)
	start := blanks.end(s, afterSign)
	if !ok || !sc.reading(start) || before == '{' && byteAt(s, nameStart-2) == '$' {
		return
	}
	tight := s[i] == '=' && nameEnd == i && start == i+1
	switch {
	case s[i] == '=' && nameEnd == i && start > afterSign:
		// NAME= is empty, and another word follows.
	case n.kind == kindHeader || n.kind == kindCookie:
		sc.header(n, start)
	case inURL && !quotes[s[start]]:
		end := parameterChars.end(s, start)
		sc.read(start, end)
		end = start + len(trimPunctuation(s[start:end]))
		if value := percentDecoded(s[start:end]); n.holds(value, argument) && !cutByEscape(s, end) {
			sc.addPlaced(start, end, n.kind, value)
		}
	case tight && (n.isEnv() || n.text[0] == '-' || before == ';'):
		sc.valueAt(n, start, argument)
	case s[i] == ':' && afterSign == i+1:
		sc.valueAt(n, start, scalar)
	default:
		sc.valueAt(n, start, expression)
	}
}

// nameBefore returns where the name before the sign at i is. It may be in quotes, in brackets or in bold.
func nameBefore(s string, i int) (start, end int) {
	end = blanks.start(s, i, longestName)
	for range 2 {
		if c := byteAt(s, end-1); c == ']' || c == '*' || quotes[c] {
			end--
		}
	}
	start = dottedChars.start(s, end, longestName)
	if byteAt(s, start-1) == '\\' && start < end {
		start++ // the letter of an escape
	}
	// In "password: str = ..." and "password string = ...", the name is before the type.
	if word := s[start:end]; s[i] == '=' && (word == "str" || word == "string" || word == "String") {
		end = blanks.start(s, start, 1)
		if byteAt(s, end-1) == ':' {
			end--
		}
		start = dottedChars.start(s, end, longestName)
	}
	return start, end
}

// operatorEnd returns the end of the "=", ":", ":=" or "=>" at i. A comparison and "::" assign nothing.
func operatorEnd(s string, i int) (end int, ok bool) {
	switch s[i : i+2] {
	case "==", "::":
		return 0, false
	case ":=", "=>":
		return i + 2, true
	case ":*":
		if strings.HasPrefix(s[i:], ":** ") {
			return i + 3, true
		}
	}
	return i + 1, true
}

// valueAt adds the value that starts here, in quotes or not, if it is the secret that its name speaks of.
func (sc *scan) valueAt(n name, start int, how setting) {
	s := sc.s
	if (s[start] == 'b' || s[start] == 'r') && quotes.at(s, start+1) {
		start++
	}
	if quotes[s[start]] {
		end, value := quoted(s, start)
		sc.read(start, end)
		// What follows the quote that closes "password: " is source code.
		closes := blanks.at(s, start+1) || strings.IndexByte(",)+;", byteAt(s, start+1)) >= 0
		if !closes && n.holds(value, max(how, literal)) {
			sc.addPlaced(start+1, end, n.kind, value)
		}
		return
	}
	end := bareChars.end(s, start)
	sc.read(start, end)
	if cutByEscape(s, end) {
		return
	}
	value := trimPunctuation(cutAtNextPair(s[start:end]))
	if how == scalar && !endsLine(s, start+len(value)) {
		how = expression
	}
	if how == argument && isCode(value) && strings.ContainsAny(value, "([.") {
		how = expression
	}
	if n.holds(value, how) {
		sc.addPlaced(start, start+len(value), n.kind, value)
	}
}

// quoted returns the end of the string whose quote is at i, and its text. It may be cut off by the line's end.
func quoted(s string, i int) (end int, value string) {
	for end = i + 1; end < len(s) && s[end] != s[i] && s[end] != '\n' && s[end] != '\r'; end++ {
		if s[end] == '\\' && s[i] == '"' && end+1 < len(s) {
			end++
		}
	}
	if s[i] == '"' {
		return end, unescaped(s[i+1 : end])
	}
	return end, s[i+1 : end]
}

// cutByEscape reports whether a value goes on with an escape. It is then found whole once that is decoded.
func cutByEscape(s string, end int) bool {
	return byteAt(s, end) == '\\' && strings.IndexByte(`/u`, byteAt(s, end+1)) >= 0
}

// cutAtNextPair ends a value before the next pair of a form or a connection string, or the next command.
func cutAtNextPair(value string) string {
	for i := range len(value) {
		if c := value[i]; c == '&' || c == ';' || c == ',' {
			next := dottedChars.end(value, i+1)
			if next > i+1 && byteAt(value, next) == '=' || strings.HasPrefix(value[i:], "&&") {
				return value[:i]
			}
		}
	}
	value, _, _ = strings.Cut(value, "</")
	return value
}

// trimPunctuation removes what ends a sentence, a statement or a list. A marker keeps its bracket.
func trimPunctuation(value string) string {
	if isPlaceholder(value) {
		return value
	}
	return strings.TrimRight(value, ".,;:)]}")
}

func endsLine(s string, i int) bool {
	next := blanks.end(s, i)
	return next == len(s) || s[next] == '\n' || s[next] == '\r' || s[next] == '#' && next > i
}
