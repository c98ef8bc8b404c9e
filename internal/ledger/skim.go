package ledger

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Skim finds the payload of a valid JSON object, several times faster than
// [Scan], and no ids. In other bytes it may find anything. That is safe for a
// verifier: digests that lead to a leaf commit to the bytes, however they were cut.
func Skim(data []byte) Scanned {
	scanned := Scanned{bytes: data}
	// name is the last string, and start is where a payload value begins, or 0 outside one.
	var name []byte
	depth, start := 0, 0
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			end := closingQuote(data, at)
			name, at = data[at:end], end-1
		case '{', '[':
			depth++
		case ':':
			if depth == 1 && namesPayload(name) {
				start = len(data) - len(bytes.TrimLeft(data[at+1:], whiteSpace))
			}
		case '}', ']', ',':
			if depth == 1 && start > 0 {
				if value := bytes.TrimRight(data[start:at], whiteSpace); string(value) != "null" {
					scanned.payload = append(scanned.payload, span{start, start + len(value)})
				}
				start = 0
			}
			if data[at] != ',' {
				depth--
			}
		}
	}
	return scanned
}

const whiteSpace = " \t\r\n"

// closingQuote returns where the string that opens at an offset ends.
func closingQuote(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at+1:], '"')
		if next < 0 {
			return len(data)
		}
		at += next + 1
		slashes := 0
		for data[at-1-slashes] == '\\' { // the opening quote stops it
			slashes++
		}
		if slashes%2 == 0 {
			return at + 1
		}
	}
}

func namesPayload(quoted []byte) bool {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted) == `"content"` || string(quoted) == `"input"`
	}
	name, _ := jsontext.AppendUnquote(nil, quoted) // bad UTF-8 is replaced, and matches no name of ours
	return string(name) == "content" || string(name) == "input"
}
