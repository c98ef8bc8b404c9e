package secrets

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	markerStart       = "[secret:"
	droppedStart      = "[dropped"
	fingerprintDigits = 16
	longestMarker     = 96
)

// The kinds that are not a provider's name.
const (
	kindPassword   = "password"
	kindToken      = "token"
	kindKey        = "key"
	kindHeader     = "authorization"
	kindCookie     = "cookie"
	kindEnv        = "env"
	kindPrivateKey = "private_key"
)

func fingerprint(key []byte, value string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:fingerprintDigits/2])
}

func appendMarker(out []byte, kind, fingerprint string) []byte {
	return fmt.Appendf(out, "%s%s:%s]", markerStart, kind, fingerprint)
}

func appendOrdinal(out []byte, n int) []byte { return fmt.Appendf(out, "#%d", n+1) }

// markerLength returns the length of the marker that s starts with, or 0.
func markerLength(s string) int {
	if !strings.HasPrefix(s, markerStart) {
		return 0
	}
	colon := wordChars.end(s[:min(len(s), longestMarker)], len(markerStart))
	end := colon + 1 + fingerprintDigits
	if end >= len(s) || s[colon] != ':' || s[end] != ']' || !hexDigits.all(s[colon+1:end]) {
		return 0
	}
	return end + 1
}

// Holds reports whether v has a marker.
func Holds(v []byte) bool {
	for {
		at := bytes.Index(v, []byte(markerStart))
		if at < 0 {
			return false
		}
		if markerLength(string(v[at:min(len(v), at+longestMarker)])) > 0 {
			return true
		}
		v = v[at+1:]
	}
}

// Replaced reports whether v has a marker, or a dropper's stand-in.
func Replaced(v []byte) bool {
	return Holds(v) || bytes.Contains(v, []byte(droppedStart+"]")) || bytes.Contains(v, []byte(droppedStart+":"))
}

// replaced reports whether a value has been replaced already, whole or in part.
func replaced(value string) bool {
	return strings.Contains(value, markerStart) || strings.Contains(value, droppedStart)
}
