package opa

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/internal/secrets"
)

// These and the stand-ins are a stored format, which replay/rego/dropped.go specifies and reads.
const (
	droppedMember  = "backtrail.dropped"
	droppedVersion = "1"
)

// builtinCache is nd_builtin_cache: by built-in, from a list of arguments in JSON to the answer.
type builtinCache map[string]map[string]jsontext.Value

// withoutCredentials returns a canonical nd_builtin_cache with a stand-in for each credential. One
// that has none is returned as it is.
func withoutCredentials(logged jsontext.Value, decisionID string) jsontext.Value {
	dropper := secrets.NewDropper(standIns(decisionID))
	var cache builtinCache
	if json.Unmarshal(logged, &cache) != nil {
		return dropper.JSON(logged) // replay cannot read it either
	}
	if _, changed := cache.dropped(dropper); !changed {
		return logged
	}
	// The dropper now knows each credential, and finds it in the calls that are sorted before its own too.
	cache, _ = cache.dropped(dropper)
	cache[droppedMember] = map[string]jsontext.Value{"version": jsontext.Value(droppedVersion)}
	clean, err := json.Marshal(cache, json.Deterministic(true))
	if err != nil {
		return nil
	}
	return toolset.Canonical(clean)
}

// dropped leaves out calls that differed only in credentials which their stand-ins do not tell
// apart, and had different answers. Replay then finds no answer, and not a wrong one.
func (c builtinCache) dropped(dropper *secrets.Redactor) (clean builtinCache, changed bool) {
	clean = builtinCache{}
	for _, builtin := range slices.Sorted(maps.Keys(c)) {
		inAnswer := dropper.JSON
		if builtin == "opa.runtime" {
			inAnswer = dropper.SecretFile // it answers with the environment
		}
		calls, ambiguous := map[string]jsontext.Value{}, map[string]bool{}
		for _, arguments := range slices.Sorted(maps.Keys(c[builtin])) {
			key, answer := string(dropper.Request(jsontext.Value(arguments))), inAnswer(c[builtin][arguments])
			changed = changed || key != arguments || !bytes.Equal(answer, c[builtin][arguments])
			if other, taken := calls[key]; taken && !bytes.Equal(other, answer) {
				ambiguous[key] = true
			}
			calls[key] = answer
		}
		maps.DeleteFunc(calls, func(key string, _ jsontext.Value) bool { return ambiguous[key] })
		clean[builtin] = calls
	}
	return clean, changed
}

// standIns returns what writes a decision's stand-ins. That of a credential too long and random to
// be guessed has a salted digest, by which replay knows it again. A password's has none.
func standIns(decisionID string) func(written string) string {
	const unguessable = 24
	id := sha256.Sum256([]byte(decisionID))
	salt := fmt.Sprintf("%x", id[:4])
	return func(written string) string {
		credential, err := jsontext.AppendUnquote(nil, `"`+written+`"`)
		if err != nil || len(credential) < unguessable || !secrets.Random(string(credential)) {
			return "[dropped]"
		}
		digest := sha256.Sum256(append([]byte(salt), credential...))
		return fmt.Sprintf("[dropped:%s%x]", salt, digest[:8])
	}
}
