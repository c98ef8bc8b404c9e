// Package arguments finds and masks a call's arguments where a source_id quotes them, as in
// send_email({"body":"…"}). They are payload, though they stand in the envelope.
package arguments

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// mask is what follows the tool's name in a masked source_id.
const mask = "(…)"

var (
	// opening matches the start of arguments in JSON, after any name. They may be cut short.
	opening = regexp.MustCompile(`\([{\["]`)
	// plainName matches a plain tool name and its bracket, after which arguments may have any form.
	plainName = regexp.MustCompile(`^[\w.-]+\(`)
)

// Mask returns a source_id with its arguments left out, as in send_email(…). One that has none is returned as it is.
func Mask(sourceID string) string {
	if !strings.Contains(sourceID, "(") {
		return sourceID
	}
	if name := plainName.FindString(sourceID); name != "" && strings.HasSuffix(sourceID, ")") && len(sourceID) > len(name)+1 {
		return strings.TrimSuffix(name, "(") + mask
	}
	if at := opening.FindStringIndex(sourceID); at != nil {
		return sourceID[:at[0]] + mask
	}
	return sourceID
}

// Quoted reports whether a source_id quotes arguments.
func Quoted(sourceID string) bool { return Mask(sourceID) != sourceID }

// InEvent reports whether the source_id of a valid event does.
func InEvent(event []byte) bool {
	if !bytes.Contains(event, []byte(`"source_id"`)) && !bytes.Contains(event, []byte(`\u00`)) {
		return false
	}
	var envelope struct {
		SourceID string `json:"source_id"`
	}
	_ = json.Unmarshal(event, &envelope, jsontext.AllowInvalidUTF8(true)) // what is not a string quotes nothing
	return Quoted(envelope.SourceID)
}

// Pattern returns what to look for in place of a source_id, or a prefix of one that ends in *, on behalf
// of a caller who may not see arguments. A masked id stands for every call of its tool. ok is false if
// what is found would depend on arguments.
func Pattern(typed string) (pattern string, ok bool) {
	if name, masked := strings.CutSuffix(typed, mask); masked {
		typed = name + "(*"
	}
	prefix := strings.TrimSuffix(typed, "*")
	name := plainName.FindString(prefix)
	return typed, !opening.MatchString(prefix) && (name == "" || name == prefix)
}
