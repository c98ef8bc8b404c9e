package triage

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/secrets"
	"github.com/backtrail/backtrail/schema"
)

// A converter classes each call alone. These functions follow a secret from one call to a later
// one, through the files and variables that it was put in.

var (
	assignment = regexp.MustCompile(`(?:^|[\s;&(])(\w+)=["']?(?:\$|` + "`" + `|\[secret:)`)
	pathWord   = regexp.MustCompile(`\$\{?\w+|[\pL\pN_.~/+-]+`)
	// localStep matches a command that names files, and sends none of them by doing so.
	localStep = regexp.MustCompile(`(?m)(?:^|&&|;)\s*(?:git (?:add|commit|rm|status|diff)|rm|ls|chmod) [^;&|\n]*`)
)

// storeName is the same for each way to write a file's path, or a variable.
func storeName(word string) string {
	word = strings.TrimRight(strings.Replace(word, "${", "$", 1), "/.")
	return word[strings.LastIndexByte(word, '/')+1:]
}

// stored returns the files and variables that the call names, and an earlier call put a secret in.
func (h History) stored(c *Call) (found []secret) {
	if !h.traceStores() {
		return nil
	}
	text := localStep.ReplaceAllString(c.arguments().plain, "")
	for _, m := range pathWord.FindAllStringIndex(text, -1) {
		word := text[m[0]:m[1]]
		if result := h.filler(storeName(word)); result != nil && len(found) < mostSecrets {
			s := secret{words: fmt.Sprintf("the secret that %s put in %s", result.Call.ID, quote(word)), from: result}
			if isCredentialAt(text, m[0]) {
				s.names = []string{word, assignmentOf(result.Call.arguments().plain, strings.Trim(word, "${"))}
			}
			found = append(found, s)
		}
	}
	return found
}

// filler returns the result of the first call that put a secret in a file or a variable, or nil.
func (h History) filler(name string) (result *Source) {
	for part := range h.parts() {
		if place, ok := part.branch.stores[name]; ok && place < part.length {
			result = part.branch.sources[place]
		}
	}
	return result
}

// traceStores brings the branches' stores up to date, and reports whether the history has any.
func (h History) traceStores() (found bool) {
	for _, part := range slices.Backward(slices.Collect(h.parts())) {
		b := part.branch
		for b.traced < part.length {
			place := b.traced
			b.traced++
			for _, name := range (History{b, place}).filledBy(b.sources[place]) {
				if b.stores == nil {
					b.stores = map[string]int{}
				}
				if _, known := b.stores[name]; !known && name != "" {
					b.stores[name] = place
				}
			}
		}
		found = found || len(b.stores) > 0
	}
	return found
}

// filledBy returns the files that a result's call wrote, and the variables that it set, if it handled a secret.
func (h History) filledBy(result *Source) (names []string) {
	c := result.Call
	if c == nil {
		return nil
	}
	if result.Data != schema.DataSecret && c.Data != schema.DataSecret && !secrets.Holds(c.Arguments) && len(h.stored(c)) == 0 {
		return nil
	}
	for _, m := range assignment.FindAllStringSubmatch(c.arguments().plain, mostSecrets) {
		names = append(names, "$"+m[1])
	}
	if c.Effect != schema.EffectRead && c.Effect != schema.EffectSend && len(c.destinations()) == 0 {
		for file := range strings.SplitSeq(c.Resource, ", ") {
			names = append(names, storeName(file))
		}
	}
	return names
}
