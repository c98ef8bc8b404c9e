package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// FingerprintOf returns the fingerprint that text is, or is the marker of, or else "".
func FingerprintOf(text string) string {
	text = strings.TrimSpace(text)
	if marker := "[" + strings.Trim(text, "[]") + "]"; markerLength(marker) == len(marker) {
		return marker[len(marker)-1-fingerprintDigits : len(marker)-1]
	}
	if len(text) == fingerprintDigits && hexDigits.all(text) {
		return text
	}
	return ""
}

// Mention is a marker, and the name that it is assigned to, if any.
type Mention struct{ Marker, Name string }

var (
	mention    = regexp.MustCompile(`(?:([\w.-]+)[\\"' ]{0,4}[=:][\\"' ]{0,4})?(\[secret:\w+:([0-9a-f]{16})\])`)
	lineEscape = regexp.MustCompile(`\\+[nrt]`)
)

// Mentions returns the markers in JSON text that have one of some fingerprints.
func Mentions(json []byte, fingerprints []string) (found []Mention) {
	for _, m := range mention.FindAllSubmatch(lineEscape.ReplaceAll(json, []byte("\n")), -1) {
		if slices.Contains(fingerprints, string(m[3])) {
			found = append(found, Mention{Marker: string(m[2]), Name: string(m[1])})
		}
	}
	return found
}
