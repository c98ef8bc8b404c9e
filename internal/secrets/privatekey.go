package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// These are run only at the edge of a block and within it, on a few hundred bytes.
var (
	keyEdge = regexp.MustCompile(`^-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)? ?-{4,5}`)
	// linePrefix is a line's number, grep's path and number, an indent, and the start of a comment or a string.
	linePrefix = regexp.MustCompile(`^[ \t]*(?:\d+(?:→|\t|[:|-])|[^\s:]+[:-]\d+[:-]|[^\s:]*[./_][^\s:]*:)?(?:[ \t"'#>]|// |\* )*`)
	keyHeader  = regexp.MustCompile(`^(?:Proc-Type|DEK-Info|Version|Comment): `)
)

// lineEnders may follow a key's line in source code.
var lineEnders = setOf(" \t\r\"'`+,\\")

const (
	longestKeyLine = 400
	// shortestKeyLine is the length from which a line is part of a key, wherever it stands in the block.
	shortestKeyLine = 16
)

// privateKey adds the block whose first or last line starts at i. The other edge may be cut off.
func (sc *scan) privateKey(i int) {
	if i < sc.keysFrom {
		return
	}
	switch edge, length := keyEdgeAt(sc.s, i); edge {
	case "BEGIN":
		lines, end := keyBody(sc.s, i+length, diffSign(sc.s, i))
		sc.addKey(i, end, lines)
	case "END":
		lines, start := keyTail(sc.s[sc.keysFrom:i])
		sc.addKey(sc.keysFrom+start, i+length, lines)
	}
}

func keyEdgeAt(s string, i int) (edge string, length int) {
	head := s[i:min(len(s), i+80)]
	if !strings.HasPrefix(head, "----") || !strings.Contains(head, "PRIVATE KEY") {
		return "", 0
	}
	match := keyEdge.FindStringSubmatch(head)
	if match == nil {
		return "", 0
	}
	return match[1], len(match[0])
}

// diffSign returns the sign that a diff has put before the edge at i, and so before each line.
func diffSign(s string, i int) string {
	if before := byteAt(s, blanks.start(s, i, longestKeyLine)-1); before == '+' || before == '-' {
		return string(before)
	}
	return ""
}

func (sc *scan) addKey(start, end int, lines []string) {
	body := strings.Join(lines, "")
	if len(body) < shortestKeyLine {
		return
	}
	// The first line is much the same in all keys of a type, so it is no sign of this one.
	parts := slices.DeleteFunc(lines[1:], func(line string) bool { return len(line) < 2*shortestKeyLine || !Random(line) })
	sc.found = append(sc.found, span{start: start, end: end, kind: kindPrivateKey, value: body, parts: parts, certain: true, distinctive: true})
	sc.keysFrom = end
}

// keyBody returns the lines of base64 after a block's first line, and where the block ends.
func keyBody(s string, at int, sign string) (lines []string, end int) {
	const mostIdle = 6
	for idle := 0; at < len(s) && idle < mostIdle; idle++ {
		at = afterLineEnders(s, at)
		if byteAt(s, at) == '\n' {
			at = afterPrefix(s, at+1, sign)
		}
		if edge, length := keyEdgeAt(s, at); edge == "END" {
			return lines, at + length
		}
		if line := lineAt(s, at); keyHeader.MatchString(line) {
			at += len(line)
			continue
		}
		to := base64Chars.end(s, at)
		if to == at {
			continue
		}
		// A short word is the key's only if it is alone on its line, after a full one.
		if next := afterLineEnders(s, to); to-at < shortestKeyLine {
			alone := next == len(s) || s[next] == '\n' || s[next] == '-'
			if n := len(lines); !alone || n == 0 || len(lines[n-1]) < shortestKeyLine && s[at] != '=' {
				break
			}
		}
		lines, at, end, idle = append(lines, s[at:to]), to, to, 0
	}
	return lines, end
}

// afterLineEnders also passes an escaped line break that ends a line of source code. Where a whole
// key is on one line with such escapes, it is found once they are decoded.
func afterLineEnders(s string, at int) int {
	to := lineEnders.end(s, at)
	if next := byteAt(s, to); to > at && s[to-1] == '\\' && (next == 'n' || next == 'r') {
		if after := lineEnders.end(s, to+1); byteAt(s, after) == '\n' {
			return after
		}
		return to - 1
	}
	// A plus sign may also start the next piece of base64.
	for to > at && s[to-1] == '+' && base64Chars.at(s, to) {
		to--
	}
	return to
}

func afterPrefix(s string, at int, sign string) int {
	if strings.HasPrefix(s[at:], sign) {
		at += len(sign)
	}
	return at + len(linePrefix.FindString(lineAt(s, at)))
}

// lineAt returns the rest of a line, or its head if it is long.
func lineAt(s string, at int) string {
	line, _, _ := strings.Cut(s[at:min(len(s), at+longestKeyLine)], "\n")
	return line
}

// keyTail returns the lines of base64 that s ends with, before its last line, and where they start.
func keyTail(s string) (lines []string, start int) {
	lineStart := func(end int) int {
		floor := max(0, end-longestKeyLine)
		return floor + strings.LastIndexByte(s[floor:end], '\n') + 1
	}
	for end := lineStart(len(s)) - 1; byteAt(s, end) == '\n'; {
		from := lineStart(end)
		at := afterPrefix(s, from, "")
		line := strings.TrimRight(s[at:end], "\r")
		if !base64Chars.all(line) || len(lines) > 0 && len(line) < shortestKeyLine {
			break
		}
		lines, start, end = append(lines, line), at, from-1
	}
	slices.Reverse(lines)
	return lines, start
}
