package attribution

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// minEncoded is the least length of a run that is tried as base64 or hexadecimal.
	minEncoded = 12
	// maxLayers is how many encodings are undone, one inside another.
	maxLayers = 3
)

// Decoded returns s with the text of each base64 or hexadecimal run added after it, in brackets.
func Decoded(s string) string { return decoded(s, maxLayers) }

func decoded(s string, layers int) string {
	var out strings.Builder
	var copied, end int
	for start := 0; start < len(s) && layers > 0; start = max(end, start+1) {
		end = encodedEnd(s, start)
		if end-start < minEncoded {
			continue
		}
		if plain := decodeRun(s[start:end]); plain != "" {
			out.WriteString(s[copied:end] + " [decoded: " + decoded(plain, layers-1) + "]")
			copied = end
		}
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// encodedEnd returns the end of the run of base64 characters, URL-escaped or not, at start.
func encodedEnd(s string, start int) int {
	end := start
	for ; end < len(s); end++ {
		if c := s[end]; !isLetter(c) && !isDigit(c) && c != '+' && c != '/' && c != '_' && c != '-' && c != '%' {
			break
		}
	}
	for end > start && end < len(s) && s[end] == '=' {
		end++
	}
	return end
}

// decodeRun decodes a run whole, or else its segments, as in a URL's path.
func decodeRun(run string) string {
	if unescaped, err := url.PathUnescape(run); err == nil {
		run = unescaped
	}
	if plain := decodeToken(run); plain != "" || !strings.Contains(run, "/") {
		return plain
	}
	var parts []string
	for segment := range strings.SplitSeq(run, "/") {
		if plain := decodeToken(segment); plain != "" {
			parts = append(parts, plain)
		}
	}
	return strings.Join(parts, " ")
}

var standardAlphabet = strings.NewReplacer("-", "+", "_", "/")

func decodeToken(token string) string {
	if len(token) < minEncoded {
		return ""
	}
	if plain, err := hex.DecodeString(token); err == nil && isText(plain) {
		return string(plain)
	}
	token = standardAlphabet.Replace(strings.TrimRight(token, "="))
	if plain, err := base64.RawStdEncoding.DecodeString(token); err == nil && isText(plain) {
		return string(plain)
	}
	return ""
}

// isText reports whether bytes are printable, and at least half letters and digits.
func isText(data []byte) bool {
	if !utf8.Valid(data) {
		return false
	}
	balance := 0
	for _, r := range string(data) {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			balance++
		case unicode.IsPrint(r) || unicode.IsSpace(r):
			balance--
		default:
			return false
		}
	}
	return balance >= 0
}
