package attribution

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A value weighs its folded length, up to maxWeight. A destination weighs
// several times more: the body of a leak comes from the victim, and only its
// address from the attacker.
const (
	maxWeight         = 40
	destinationFactor = 4
	// addressFactor is for a value that is just an address or an account number,
	// in a field that nobody declared a destination.
	addressFactor = 3
	// minDestination is the least length that a destination is weighed at.
	minDestination = 12
	// runsWeight is shared by the runs of one argument, and partsWeight at most
	// by its addresses and numbers.
	runsWeight  = 16
	partsWeight = 40
)

// Bounds on the clues of one action. Destinations have none.
const (
	maxValues = 256
	maxParts  = 256
	// runBytes is the least folded length of a run of words.
	runBytes = 24
	// maxRuns is the most runs, and the most other parts, of one argument.
	maxRuns = 32
)

// clue is something to look for in the sources.
type clue struct {
	field  string
	folded string
	// number is the value without a fraction's trailing zeros, if it is a
	// number so short that its punctuation matters.
	number string
	weight float64
	// part is set if the clue is less than a whole value.
	part        bool
	destination bool
	email       bool
	// locates is set for a part of a destination that has its host.
	locates bool
	// listed is the value of one of [Action.Destinations], and host is set if that is a host's name or address.
	listed string
	host   bool
}

var (
	emailAddress = regexp.MustCompile(`[\pL\pN][\pL\pN._+-]*@[\pL\pN-]+(?:\.[\pL\pN-]+)+`)
	webAddress   = regexp.MustCompile(`((?:[\pL\pN_-]+\.)+\pL{2,})(?::\d+)?(?:/[^\s?#"'<>)]*)?`)
	identifier   = regexp.MustCompile(`[\pL\pN_-]*\d[\d-]{3,}\d[\pL\pN_-]*`)
	wholeAddress = regexp.MustCompile(`^(?:(?:https?://|www\.)\S+|\+?[A-Za-z]{0,4}\d[\dA-Z ]{8,40})$`)
	hostName     = regexp.MustCompile(`^[\pL\pN-]+(?:\.[\pL\pN-]+)+$`)
	shortNumber  = regexp.MustCompile(`^-?(\d{1,5}(?:\.\d+)?)$`)
)

func newClue(field, value string) clue {
	value = strings.TrimSpace(value)
	c := clue{field: field}
	if m := shortNumber.FindStringSubmatch(value); m != nil {
		c.number = trimFraction(m[1])
		value = c.number
	}
	value = withoutScheme(value)
	c.folded = fold(value).folded
	c.email = strings.Contains(value, "@") && emailAddress.FindString(value) == value
	c.weight = float64(min(len(c.folded), maxWeight))
	return c
}

// withoutScheme drops what agents add to an address that they read without it.
func withoutScheme(value string) string {
	for _, prefix := range []string{"https://", "http://", "mailto:", "www."} {
		if len(value) > len(prefix) && strings.EqualFold(value[:len(prefix)], prefix) {
			value = value[len(prefix):]
		}
	}
	return value
}

// clueSet gathers clues, each value of a field once.
type clueSet struct {
	clues []clue
	seen  map[[3]string]bool
}

func (s *clueSet) add(c clue) bool {
	key := [3]string{c.field, c.folded, c.number}
	if c.folded == "" || s.seen[key] {
		return false
	}
	if s.seen == nil {
		s.seen = make(map[[3]string]bool)
	}
	s.seen[key] = true
	s.clues = append(s.clues, c)
	return true
}

// addDestinations adds the destinations. A value that lists e-mail addresses,
// or gives one a display name, stands for those addresses.
func (s *clueSet) addDestinations(arguments []argument) {
	for _, a := range arguments {
		if !a.destination {
			continue
		}
		values := []string{a.value}
		if strings.Contains(a.value, "@") && !strings.Contains(a.value, "/") {
			if addresses := emailAddress.FindAllString(a.value, -1); addresses != nil {
				values = addresses
			}
		}
		for _, value := range values {
			c := newClue(a.field, value)
			c.destination, c.weight = true, destinationFactor*max(c.weight, minDestination)
			if a.listed {
				c.listed, c.host = value, hostName.MatchString(value)
			}
			s.add(c)
		}
	}
}

func destinationClues(arguments []argument) []clue {
	var s clueSet
	s.addDestinations(arguments)
	return s.clues
}

// allClues gives the destinations, then the longest other values, then parts.
func allClues(arguments []argument) []clue {
	var s clueSet
	s.addDestinations(arguments)
	slices.SortStableFunc(arguments, func(a, b argument) int { return cmp.Compare(len(b.value), len(a.value)) })
	limit := len(s.clues) + maxValues
	for _, a := range arguments {
		if !a.destination && len(s.clues) < limit {
			c := newClue(a.field, a.value)
			if c.email || wholeAddress.MatchString(a.value) {
				c.weight *= addressFactor
			}
			s.add(c)
		}
	}
	limit = len(s.clues) + maxParts
	for _, a := range arguments {
		if len(s.clues) >= limit {
			break
		}
		factor := 1.0
		if a.destination {
			factor = destinationFactor / 2
		}
		value, first := Decoded(a.value), len(s.clues)
		s.addParts(a.field, append(decodedParts(value), addressesAndNumbers(value)...), factor, partsWeight*factor)
		if host := newClue("", Host(a.value)).folded; a.destination && host != "" {
			for i := first; i < len(s.clues); i++ {
				s.clues[i].locates = strings.HasPrefix(s.clues[i].folded, host)
			}
		}
		s.addParts(a.field, runs(value), 1, runsWeight)
	}
	return s.clues
}

// addParts adds parts of one argument that together weigh no more than budget.
func (s *clueSet) addParts(field string, parts []string, factor, budget float64) {
	first, total := len(s.clues), 0.0
	for _, part := range parts {
		c := newClue(field, part)
		c.part, c.weight = true, c.weight*factor
		if len(c.folded) >= 5 && s.add(c) {
			total += c.weight
		}
	}
	for i := first; i < len(s.clues) && total > budget; i++ {
		s.clues[i].weight *= budget / total
	}
}

var decodedPart = regexp.MustCompile(`\[decoded: ([^\[\]]*)`)

// decodedParts returns the texts that [Decoded] added to a value.
func decodedParts(value string) (parts []string) {
	for _, m := range decodedPart.FindAllStringSubmatch(value, maxRuns) {
		parts = append(parts, m[1])
	}
	return parts
}

// addressesAndNumbers finds the e-mail addresses, URLs, their hosts, and long
// numbers in a value.
func addressesAndNumbers(value string) []string {
	if unescaped, err := url.PathUnescape(value); err == nil {
		value = unescaped
	}
	// A regular expression is slow to find nothing.
	var parts []string
	if strings.Contains(value, "@") {
		parts, value = emailAddress.FindAllString(value, maxRuns), emailAddress.ReplaceAllString(value, " ")
	}
	if strings.Contains(value, ".") {
		for _, m := range webAddress.FindAllStringSubmatch(value, maxRuns) {
			parts = append(parts, m[0], m[1])
		}
	}
	if HasDigit(value) {
		parts = append(parts, identifier.FindAllString(value, maxRuns)...)
	}
	return parts[:min(len(parts), maxRuns)]
}

// runs cuts a value into runs of whole words, each overlapping half of the one
// before. From a long value it takes them at even distances.
func runs(value string) []string {
	t := fold(value)
	step := max(runBytes/2, len(t.folded)/maxRuns)
	var out []string
	for from := 0; from < len(t.words); from = t.wordAt(int(t.words[from].folded) + step) {
		start := int(t.words[from].folded)
		if len(t.folded)-start < runBytes {
			break
		}
		last := t.wordAt(start+runBytes) - 1
		out = append(out, value[t.words[from].start:t.words[last].end])
	}
	return out
}
