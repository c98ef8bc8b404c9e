package secrets

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// assignmentLine is NAME=, name = or name:, after whatever a viewer, grep or a diff puts before it.
	assignmentLine = regexp.MustCompile(`^[ \t+#\x{feff}-]*(?:export |set |declare -\w+ |ENV )?"?([A-Za-z_][\w.-]*)"?(=|[ \t]*=[ \t]*|:[ \t]+)`)
	// printedAssignment is NAME= as a command prints it, to write it to a file.
	printedAssignment = regexp.MustCompile(`\b(?:echo|printf)(?: +-\w+| +'%s\\n')* +(["']?)(?:\\n)?(?:export )?([A-Za-z_][\w.-]*)=`)
	netrcPassword     = regexp.MustCompile(`(?:^|\blogin\s+\S+)\s*\bpassword[ \t]+([^\s=:]\S*)`)
	pgpassLine        = regexp.MustCompile(`^[\w.*-]+:(?:\d+|\*):[\w*-]+:[\w.*-]+:(\S+)$`)
	// searchedLine is NAME= after the name of a .env file, as grep prints a match or its context.
	searchedLine = regexp.MustCompile(`^(?:[^\s:]*[/\\])?(\.env(?:\.[\w.]+)?)(?::\d+:|-\d+-|:)(?:export )?\w+=`)
	exampleFile  = regexp.MustCompile(`example|sample|template|tmpl|tpl|dist|defaults|schema`)

	// plainSettings are values that tell nothing, and plainVariables those that a shell sets itself.
	plainSettings = wordSet(`debug info warn warning error trace verbose development dev production prod staging test local localhost
		127.0.0.1 0.0.0.0 utf-8 utf8 utc json http https`)
	plainVariables = wordSet(`PATH HOME PWD OLDPWD SHELL USER LOGNAME HOSTNAME LANG LANGUAGE LC_ALL LC_CTYPE TERM COLORTERM TERM_PROGRAM
		EDITOR VISUAL PAGER TZ LS_COLORS _`)
	numberChars = setOf(digitList + ".")
)

// fileLines adds the values in a secret file or in a listing of the environment.
func (sc *scan) fileLines() {
	s := sc.s
	for at := 0; at < len(s); {
		length := strings.IndexByte(s[at:], '\n')
		if length < 0 {
			length = len(s) - at
		}
		end := at + len(strings.TrimRight(s[at:at+length], " \t\r"))
		at = max(at+length, sc.fileLine(at, end)) + 1
	}
	sc.printedValues()
}

// searchedLines adds the values in the lines of a .env file that a search of many files printed.
func (sc *scan) searchedLines() {
	if !strings.Contains(sc.s, ".env") {
		return
	}
	at := 0
	for line := range strings.Lines(sc.s) {
		if match := searchedLine.FindStringSubmatch(lineAt(line, 0)); match != nil && !exampleFile.MatchString(match[1]) {
			sc.fileLine(at, at+len(strings.TrimRight(line, " \t\r\n")))
		}
		at += len(line)
	}
}

// printedValues adds the values in commands such as echo NAME=value >> .env.
func (sc *scan) printedValues() {
	s := sc.s
	for _, match := range printedAssignment.FindAllStringSubmatchIndex(s, -1) {
		start, stops := match[1], cmp.Or(s[match[2]:match[3]], " >;|&")
		if quotes[byteAt(s, start)] && s[start:start+1] != stops {
			start, stops = start+1, s[start:start+1]
		}
		value := s[start:min(len(s), start+longestRemembered)]
		if length := strings.IndexAny(value, stops+"\n"); length >= 0 {
			value = strings.TrimSuffix(value[:length], `\n`)
		}
		sc.fileValue(nameOf(s[match[4]:match[5]]), start, start+len(value), value)
	}
}

// fileLine returns where it stopped reading, which is past the line's end if a value has several lines.
func (sc *scan) fileLine(lineStart, end int) int {
	s := sc.s
	at := afterPrefix(s[:end], lineStart, "")
	for _, from := range []int{lineStart, at} {
		if match := pgpassLine.FindStringSubmatchIndex(lineAt(s[:end], from)); match != nil {
			sc.fileValue(name{kind: kindPassword}, from+match[2], end, s[from+match[2]:end])
			return end
		}
	}
	head := lineAt(s[:end], at)
	if match := netrcPassword.FindStringSubmatchIndex(head); match != nil {
		sc.fileValue(name{kind: kindPassword}, at+match[2], at+match[3], head[match[2]:match[3]])
		return end
	}
	// A line that is one random word is a token.
	if word := s[at:end]; isLongWord(word) {
		if Random(word) && !isLocation(word) && !isIdentifier(word) && at >= sc.keysFrom {
			sc.addPlaced(at, end, kindToken, word)
		}
		return end
	}
	match := assignmentLine.FindStringSubmatch(head)
	if match == nil || at+len(match[0]) == end {
		return end
	}
	n, start := nameOf(match[1]), at+len(match[0])
	start, end, value := fileValueAt(s, start, end)
	// Other lines than NAME=value may be a message, or source code that the same command printed.
	oneWord := !strings.ContainsAny(value, " \n") && !isCode(value)
	if match[2] == "=" || n.isEnv() && strings.Contains(match[2], "=") || oneWord && (n.kind != "" && !n.vague || Random(value)) {
		sc.fileValue(n, start, end, value)
	}
	return end
}

// isLongWord reports whether text could be a token. Base64 that ends in = is no assignment.
func isLongWord(text string) bool {
	return len(text) >= 16 && paddedChars.all(text) && !strings.Contains(strings.TrimRight(text, "="), "=")
}

// fileValueAt reads a value as a .env file has it: in quotes, or up to a comment or the line's end.
func fileValueAt(s string, start, lineEnd int) (from, to int, value string) {
	if quotes[s[start]] {
		to, value = quoted(s, start)
		if byteAt(s, to) != s[start] {
			// The quote that closes a value of several lines ends a line.
			if length := strings.IndexByte(s[to:], s[start]); length >= 0 && endsLine(s, to+length+1) {
				to += length
				value = s[start+1 : to]
			}
		}
		return start + 1, to, value
	}
	value, _, _ = strings.Cut(s[start:lineEnd], " #")
	value = strings.TrimRight(value, " \t")
	return start, start + len(value), value
}

// fileValue adds any value but a plain setting, a path, or a URL that has nothing random in it.
func (sc *scan) fileValue(n name, start, end int, value string) {
	named := n.kind != "" && !n.vague
	lower := strings.ToLower(value)
	switch {
	case plainVariables[n.text] || keywords[lower] || value == "" || replaced(value) || strings.HasPrefix(value, "-----BEGIN"):
	case strings.HasPrefix(value, "$") && isPlaceholder(value):
	case isLocation(value):
		sc.locationValue(start, end, value)
	case named:
		sc.addPlaced(start, end, n.kind, value)
	case !plainSettings[lower] && (len(value) > 6 || !numberChars.all(value)):
		generated := Random(value) || isUUID(value) || hasSymbol(value) && digits.any(value)
		sc.found = append(sc.found, span{
			start: start, end: end, kind: kindEnv, value: value,
			distinctive: generated && !n.tellsAbout() && !strings.Contains(value, " ") && distinctive(value, mixed),
		})
	}
}

// locationValue adds the random segments of a URL's path, as a webhook has. Its host stays readable.
func (sc *scan) locationValue(start, end int, value string) {
	_, rest, isURL := strings.Cut(value, "://")
	path := strings.IndexByte(rest, '/')
	if !isURL || path < 0 || len(value) != end-start {
		return
	}
	for at := end - len(rest) + path; at < end; at++ {
		to := tokenChars.end(sc.s[:end], at)
		if segment := sc.s[at:to]; len(segment) >= 16 && (Random(segment) || isUUID(segment)) {
			sc.addPlaced(at, to, kindEnv, segment)
		}
		at = to
	}
}
