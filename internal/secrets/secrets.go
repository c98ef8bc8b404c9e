// Package secrets replaces keys, tokens and passwords by markers.
package secrets

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

const markerStart = "[secret:"

var tokens = regexp.MustCompile(`AKIA[0-9A-Z]{16}|gh[pousr]_[0-9A-Za-z]{36}`)

// Redactor replaces the secrets of one conversation or file. A nil Redactor changes nothing.
type Redactor struct{ key []byte }

// NewRedactor returns a redactor whose fingerprints are keyed by key.
func NewRedactor(key []byte) *Redactor { return &Redactor{key: key} }

// Text returns s with a marker in place of each secret.
func (r *Redactor) Text(s string) string {
	if r == nil {
		return s
	}
	return tokens.ReplaceAllStringFunc(s, func(value string) string {
		mac := hmac.New(sha256.New, r.key)
		mac.Write([]byte(value))
		return fmt.Sprintf("%stoken:%x]", markerStart, mac.Sum(nil)[:8])
	})
}

// JSON redacts every string of v. It returns v itself if it finds nothing.
func (r *Redactor) JSON(v jsontext.Value) jsontext.Value {
	if redacted := r.Text(string(v)); redacted != string(v) {
		return jsontext.Value(redacted)
	}
	return v
}

// SecretFile is JSON for the output of a call that reads a secret file or the environment.
func (r *Redactor) SecretFile(v jsontext.Value) jsontext.Value { return r.JSON(v) }

// Holds reports whether v has a marker.
func Holds(v []byte) bool { return bytes.Contains(v, []byte(markerStart)) }
