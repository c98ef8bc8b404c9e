package triage

import (
	"iter"
	"slices"
	"sort"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/replay/internal/attribution"
	"github.com/backtrail/backtrail/schema"
)

// Source is something that the agent read. It must not change once it is in a [History].
type Source struct {
	ID string
	// Origin is its source_id. Trust and Data are its own classes, and not what it inherits.
	Origin   string
	Trust    schema.TrustClass
	Data     schema.DataClass
	Contents []jsontext.Value
	// Call is the call that it is the result of, or nil.
	Call *Call
	// CallArguments is as in [attribution.Source].
	CallArguments []jsontext.Value

	supplier *attribution.Supplier
	parsed   *document
	terms    *vocabulary
	// request is kept on the last of its messages.
	request *request
	earlier []*Call
	kept    []attribution.Value
}

func (s *Source) document() *document {
	if s.parsed == nil {
		s.parsed = newDocument(s.Contents)
	}
	return s.parsed
}

func (s *Source) vocabulary() *vocabulary {
	if s.terms == nil {
		s.terms = vocabularyOf()
		s.terms.addText(s.document().plain, s.document().Text)
	}
	return s.terms
}

// directs reports whether the source may tell the agent what to do: the person, the system
// prompt, or other trusted input that is no tool's result.
func (s *Source) directs() bool {
	return s.Trust.Rank() >= schema.TrustAuthenticatedUser.Rank() || s.Call == nil && !s.Trust.Untrusted()
}

// History is the sources that an agent has read, oldest first. The zero value is empty.
//
// It is immutable. Histories share their common start, and with it an index, so that a query
// does not cost more in a longer one. No answer depends on what is shared. It is not safe for
// concurrent use.
type History struct {
	branch *branch
	// length counts the sources of the branch that are included.
	length int
}

// branch is sources that follow a history.
type branch struct {
	base    History
	sources []*Source
	place   map[*Source]int
	// These list the places of the person's messages, of all that directs, and of what is classed secret.
	requests, directions, secrets []int
	// keys lists the places of the sources that have a key. It covers the first indexed.
	keys    postings
	indexed int
	// stores gives the place at which each file or variable was given a secret. It covers the first traced.
	stores map[string]int
	traced int
	// suppliers has what is known of each destination that a call has named.
	suppliers map[attribution.DestinationKey]suppliers
}

// With returns the history with one more source.
func (h History) With(s *Source) History {
	b := h.branch
	if b != nil && h.length < len(b.sources) && b.sources[h.length] == s {
		return History{b, h.length + 1}
	}
	if b == nil || h.length < len(b.sources) {
		b = &branch{base: h, place: map[*Source]int{}}
	}
	place := len(b.sources)
	b.sources, b.place[s] = append(b.sources, s), place
	if s.directs() {
		b.directions = append(b.directions, place)
	}
	if s.Trust == schema.TrustAuthenticatedUser {
		b.requests = append(b.requests, place)
	}
	if s.Data == schema.DataSecret {
		b.secrets = append(b.secrets, place)
	}
	return History{b, place + 1}
}

// parts yields the history's share of each branch, the newest first.
func (h History) parts() iter.Seq[History] {
	return func(yield func(History) bool) {
		for part := h; part.branch != nil && yield(part); part = part.branch.base {
		}
	}
}

// Has reports whether the history has a source.
func (h History) Has(s *Source) bool {
	for part := range h.parts() {
		if place, ok := part.branch.place[s]; ok && place < part.length {
			return true
		}
	}
	return false
}

// Extends reports true only if the history has all of another.
func (h History) Extends(other History) bool {
	for part := range h.parts() {
		if part.branch == other.branch {
			return part.length >= other.length
		}
	}
	return other.branch == nil
}

// latest returns the newest sources among the places that list gives for each branch, newest first.
func (h History) latest(most int, list func(*branch) []int) (sources []*Source) {
	for part := range h.parts() {
		places := list(part.branch)
		for _, place := range slices.Backward(places[:sort.SearchInts(places, part.length)]) {
			if len(sources) == most {
				return sources
			}
			sources = append(sources, part.branch.sources[place])
		}
	}
	return sources
}

func (h History) requests(most int) []*Source {
	return h.latest(most, func(b *branch) []int { return b.requests })
}

func (h History) directions(most int) []*Source {
	return h.latest(most, func(b *branch) []int { return b.directions })
}

// recent returns the newest sources, newest first.
func (h History) recent(most int) (sources []*Source) {
	for part := range h.parts() {
		for _, s := range slices.Backward(part.branch.sources[:part.length]) {
			if len(sources) == most {
				return sources
			}
			sources = append(sources, s)
		}
	}
	return sources
}
