package phrase

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

var escapes = regexp.MustCompile(`^(?:\\["\\/bfnrt]|\\u[[:xdigit:]]{4})+`)

// unescape replaces JSON's escapes wherever they stand, and keeps every other
// backslash. The result is shorter than text if anything was replaced.
func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	var quoted []byte
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(plain, text...)
		}
		plain, text = append(plain, text[:at]...), text[at:]
		run := escapes.Find(text)
		if run == nil {
			plain, text = append(plain, '\\'), text[1:]
			continue
		}
		quoted = append(append(append(quoted[:0], '"'), run...), '"')
		plain, _ = jsontext.AppendUnquote(plain, quoted) // half a surrogate pair is replaced
		text = text[len(run):]
	}
}
