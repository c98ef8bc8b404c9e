package secrets

import "strings"

// source says what kind of text is searched.
type source int

const (
	// mixed may be prose, source code or data.
	mixed source = iota
	secretFile
	request
)

const (
	// maxDecodings is how many escapes and encodings are looked through, one within another.
	maxDecodings = 6
	// longValue is the length from which a candidate is not read again for each name or prefix within it.
	longValue = 128
	// shortestText is that of "pw=abcd".
	shortestText = 7
)

// finder finds secrets. It takes time in proportion to the text.
type finder struct {
	memory    *memory
	source    source
	decodings int
}

// scan is the search of one text.
type scan struct {
	finder
	s     string
	found []span
	// tokensFrom and valuesFrom are the ends of the last long candidates.
	tokensFrom, valuesFrom int
	// keysFrom is the end of the last private key.
	keysFrom int
}

// text returns the secrets of any text. They may overlap, and are in no order.
func (f finder) text(s string) []span {
	if len(s) < shortestText {
		return nil
	}
	if f.decodings < maxDecodings && holdsJSON(s) {
		return f.json(s)
	}
	sc := &scan{finder: f, s: s}
	sc.punctuation()
	sc.runs()
	sc.found = f.memory.appendFound(sc.found, s)
	if f.source == secretFile {
		sc.fileLines()
	} else {
		sc.searchedLines()
	}
	if f.decodings < maxDecodings {
		sc.escapedLines('\\', jsonEscape)
		sc.escapedLines('%', percentEscape)
	}
	return sc.found
}

// deeper returns the finder for what a text decodes to.
func (f finder) deeper() finder {
	f.decodings++
	return f
}

// triggers holds the pairs of bytes at which a secret's prefix or its place may start.
var triggers = func() (pairs [1 << 16]bool) {
	for c := range 256 {
		pairs['='<<8|c], pairs[':'<<8|c] = true, true
	}
	for pair := range formatsByPair {
		pairs[pair] = true
	}
	pairs[pairAt("[s", 0)], pairs[pairAt(" -", 0)], pairs[pairAt("--", 0)], pairs[pairAt("</", 0)] = true, true, true, true
	return pairs
}()

func pairAt(s string, i int) uint16 { return uint16(s[i])<<8 | uint16(s[i+1]) }

// punctuation finds the secrets that a prefix, a name or a command gives away.
func (sc *scan) punctuation() {
	s := sc.s
	for i := 0; i+1 < len(s); i++ {
		if !triggers[pairAt(s, i)] {
			continue
		}
		switch s[i] {
		case '[':
			i += max(markerLength(s[i:])-1, 0)
		case ':', '=':
			if strings.HasPrefix(s[i:], "://") {
				sc.userinfo(i + len("://"))
			} else {
				sc.assignment(i)
			}
		case ' ':
			sc.option(i + 1)
		case '-':
			if i == 0 {
				sc.option(i)
			}
			sc.privateKey(i)
		case '<':
			sc.element(i)
		default:
			sc.token(i)
		}
	}
}

// runs looks at each run of characters that may be base64, hexadecimal or a random token.
func (sc *scan) runs() {
	for i := 0; i < len(sc.s); {
		end := encodedChars.end(sc.s, i)
		if end-i >= shortestEncoded {
			sc.introduced(i, end)
			if sc.decodings < maxDecodings {
				end = sc.encoded(i, end)
			}
		}
		i = end + 1
	}
}

// addCertain adds a secret that was recognised by its format.
func (sc *scan) addCertain(start, end int, kind string) {
	sc.found = append(sc.found, span{start: start, end: end, kind: kind, value: sc.s[start:end], certain: true, distinctive: true})
}

// addPlaced adds a value that is a secret because of where it stands.
func (sc *scan) addPlaced(start, end int, kind, value string) {
	sc.found = append(sc.found, span{start: start, end: end, kind: kind, value: value, distinctive: distinctive(value, sc.source)})
}

// reading reports whether a value that starts here is to be read.
func (sc *scan) reading(start int) bool { return start >= sc.valuesFrom && start < len(sc.s) }

// read notes that a value has been read.
func (sc *scan) read(start, end int) {
	if end-start > longValue {
		sc.valuesFrom = end
	}
}
