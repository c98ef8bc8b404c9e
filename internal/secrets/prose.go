package secrets

import "strings"

// element adds the text before the XML end tag at i, if the tag's name says secret.
func (sc *scan) element(i int) {
	s := sc.s
	n := nameOf(s[i+2 : dottedChars.end(s[:min(len(s), i+longestName)], i+2)])
	if n.kind == "" {
		return
	}
	start := elementChars.start(s, i, longestRemembered)
	if strings.HasSuffix(s[:start], "<"+n.text+">") && n.holds(s[start:i], literal) {
		sc.addPlaced(start, i, n.kind, s[start:i])
	}
}

var elementChars = allBut("<>")

// introduced adds the random run from start to end if the words before it call it a secret, as in
// "Bearer …", "the API key is …" and "aws configure set aws_secret_access_key …".
func (sc *scan) introduced(start, end int) {
	s, at := sc.s, start
	if quotes.at(s, at-1) {
		at--
	}
	if end-start < 16 || !blanks.at(s, at-1) || !sc.reading(start) {
		return
	}
	wordBefore := func() string {
		to := blanks.start(s, at, longestName)
		if byteAt(s, to-1) == ':' {
			to--
		}
		at = tokenChars.start(s, to, longestName)
		return s[at:to]
	}
	word := wordBefore()
	if word == "is" {
		word = wordBefore()
	}
	if strings.EqualFold(word, "key") {
		word = wordBefore() + "_key"
	}
	n, bearer := nameOf(word), word == "Bearer"
	if bearer {
		n = name{kind: kindHeader}
	}
	if n.kind == "" || n.vague {
		return
	}
	end = bareChars.end(s, end)
	sc.read(start, end)
	value := trimPunctuation(cutAtNextPair(s[start:end]))
	if credentialChars.all(value) && !strings.Contains(strings.TrimRight(value, "="), "=") && Random(value) &&
		n.holds(value, expression) && (bearer || !isIdentifier(value)) {
		sc.addPlaced(start, start+len(value), n.kind, value)
	}
}
