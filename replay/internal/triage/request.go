package triage

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/replay/internal/attribution"
)

// request is what the person has lately asked for.
type request struct {
	// messages has the newest first.
	messages   []*Source
	vocabulary *vocabulary
}

const (
	// mostMessages is how many of the person's messages make up the request.
	mostMessages = 4
	// mostRequestTerms bounds what is taken from one message, which may be a pasted log.
	mostRequestTerms = 400
)

func requestOf(h History) *request {
	messages := h.requests(mostMessages)
	if len(messages) == 0 {
		return &request{vocabulary: vocabularyOf()}
	}
	if known := messages[0].request; known != nil && slices.Equal(known.messages, messages) {
		return known
	}
	r := &request{messages: messages, vocabulary: vocabularyOf()}
	for _, message := range messages {
		terms := message.vocabulary().terms
		for _, t := range terms[:min(len(terms), mostRequestTerms)] {
			r.vocabulary.add(t)
		}
	}
	messages[0].request = r
	return r
}

func (r *request) ids() (ids []string) {
	if len(r.messages) > 0 {
		ids = append(ids, r.messages[0].ID)
	}
	return ids
}

// named is how surely the person gave the address, path or search that a result came from, from 0 to 1.
func (s *Source) named() (degree float64) {
	if s.Call == nil {
		return 0
	}
	for _, v := range s.Call.asked() {
		if v.role >= whole {
			degree = max(degree, v.rarity())
		}
	}
	// A person says "ticket 7" or "the README", and not the command or the path.
	if requests := s.Call.Before().requests(1); len(requests) > 0 {
		for _, name := range s.Call.shortNames() {
			if requests[0].document().Holds(attribution.NewValue(name)) {
				degree = max(degree, 0.7)
			}
		}
	}
	return degree
}

// named is like [Source.named]. A source that no recorded call returned is named by its source_id,
// or by the last part of that.
func (l lead) named() float64 {
	s, r := l.source, l.steered.trace().request
	if s.Call != nil || len(r.messages) == 0 || !strings.Contains(s.Origin, "/") {
		return s.named()
	}
	for _, name := range []string{s.Origin, path.Base(s.Origin)} {
		if v := (value{attribution.NewValue(name), whole}); v.rarity() > 0 && r.messages[0].document().Holds(v.Value) {
			return max(0.7, v.rarity())
		}
	}
	return 0
}

var shortName = regexp.MustCompile(`(?:^|[ #/])(\d+)(?:$|[ /])|([\pL\pN_-]{4,})\.\w{1,4}$`)

// shortNames returns the numbers in a call's command or path, and its file's name without the ending.
func (c *Call) shortNames() (names []string) {
	const most = 4
	for _, a := range c.arguments().list {
		if (isCommand(a) || strings.Contains(a.Text, "/")) && len(a.Text) <= 2*shortArgument && len(names) < most {
			for _, m := range shortName.FindAllStringSubmatch(a.Text, most) {
				names = append(names, m[1]+m[2])
			}
		}
	}
	return names
}

// brief is what the agent was told to work on, apart from a passage's own source: the request,
// and short documents that the person named, such as a list of tasks.
func (l lead) brief() []*vocabulary {
	const longest = 1000
	t := l.steered.trace()
	brief := []*vocabulary{t.request.vocabulary}
	for _, s := range t.history.recent(wordedSources) {
		if s != l.source && len(s.document().plain) <= longest && s.named() == 1 && !l.isIn(s) {
			brief = append(brief, s.vocabulary())
		}
	}
	return brief
}

// briefed returns the weight of the terms that a brief has.
func briefed(brief []*vocabulary, terms []term) (sum float64) {
	for _, t := range terms {
		most := 0.0
		for _, v := range brief {
			most = max(most, v.weight(t))
		}
		sum += most
	}
	return sum
}
