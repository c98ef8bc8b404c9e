package rego

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A recording with the member "backtrail.dropped": {"version": 1} has had its credentials dropped.
// In its strings, each is replaced by [dropped] or by [dropped:<salt><digest>]. The salt is 8
// hexadecimal digits, and the digest the first 16 of SHA-256(salt, credential).
const (
	droppedMember  = "backtrail.dropped"
	droppedVersion = "1"
	droppedStart   = "[dropped"
)

var droppedCredential = regexp.MustCompile(`\[dropped(?::([0-9a-f]{8})([0-9a-f]{16}))?\]`)

// hasDropped reports whether any string of a value has lost a credential.
func hasDropped(value ast.Value) (found bool) {
	ast.WalkTerms(ast.NewTerm(value), func(term *ast.Term) bool {
		if text, ok := term.Value.(ast.String); ok && strings.Contains(string(text), droppedStart) {
			found = found || droppedCredential.MatchString(string(text))
		}
		return found
	})
	return found
}

// hasDroppedKey reports whether a credential was the name of a member.
func hasDroppedKey(value ast.Value) (found bool) {
	ast.WalkTerms(ast.NewTerm(value), func(term *ast.Term) bool {
		if object, ok := term.Value.(ast.Object); ok {
			found = found || object.Until(func(key, _ *ast.Term) bool { return hasDropped(key.Value) })
		}
		return found
	})
	return found
}

// couldBe reports whether actual gives recorded once its credentials are dropped.
func couldBe(recorded, actual ast.Value) bool {
	switch recorded := recorded.(type) {
	case ast.String:
		text, ok := actual.(ast.String)
		return ok && (text == recorded || textCouldBe(string(recorded), string(text)))
	case *ast.Array:
		items, ok := actual.(*ast.Array)
		ok = ok && items.Len() == recorded.Len()
		for i := 0; ok && i < items.Len(); i++ {
			ok = couldBe(recorded.Elem(i).Value, items.Elem(i).Value)
		}
		return ok
	case ast.Object:
		members, ok := actual.(ast.Object)
		return ok && members.Len() == recorded.Len() && !recorded.Until(func(key, value *ast.Term) bool {
			member := members.Get(key)
			return member == nil || !couldBe(value.Value, member.Value)
		})
	}
	return recorded.Compare(actual) == 0
}

// textCouldBe takes a credential to end where the text that follows it first occurs.
func textCouldBe(recorded, actual string) bool {
	places := droppedCredential.FindAllStringSubmatchIndex(recorded, -1)
	if len(places) == 0 {
		return false
	}
	actual, ok := strings.CutPrefix(actual, recorded[:places[0][0]])
	for i := 0; ok && i < len(places); i++ {
		var credential string
		place := places[i]
		if i == len(places)-1 {
			credential, ok = strings.CutSuffix(actual, recorded[place[1]:])
		} else {
			credential, actual, ok = strings.Cut(actual, recorded[place[1]:places[i+1][0]])
		}
		ok = ok && credential != ""
		// The policy may pass on a stand-in that it had from an earlier answer.
		if ok && place[2] >= 0 && credential != recorded[place[0]:place[1]] {
			digest := sha256.Sum256([]byte(recorded[place[2]:place[3]] + credential))
			ok = hex.EncodeToString(digest[:8]) == recorded[place[4]:place[5]]
		}
	}
	return ok
}
