package phrase

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	// backslash begins an escape, itself escaped or not.
	backslash = `\\(?:\\|u005[cC])*`
	// filler is whatever may be ignored between two characters, and more.
	filler = `(?:[^!-~]|` + backslash + `(?:[fnrt]|u[0-9a-fA-F]{4})?)*`
	// longestPattern is in characters. More would narrow a search no further.
	longestPattern = 32
)

// Pattern returns an RE2 expression that matches all valid JSON which has the
// phrase, and little else. It lets ClickHouse pass over most rows; [Phrase.In]
// has the last word.
func (p *Phrase) Pattern() string {
	patterns := make([]string, len(p.forms))
	for i, form := range p.forms {
		patterns[i] = pattern([]rune(string(form)))
	}
	for _, other := range p.others {
		patterns = append(patterns, "(?i:"+regexp.QuoteMeta(string(other))+")")
	}
	return strings.Join(patterns, "|")
}

func pattern(folded []rune) string {
	folded = folded[:min(len(folded), longestPattern)]
	var parts []string
	for i, r := range folded {
		switch {
		case r == 'S' && i > 0 && folded[i-1] == 'S':
			// One ß may stand for two, so a run is matched as a whole.
		case r == 'S':
			parts = append(parts, "(?:"+spellings(append(cases(r), sharpS...))+filler+")+")
		case r == 'I':
			parts = append(parts, spellings(append(cases(r), turkishI...)))
		case r == '\b':
			parts = append(parts, "(?:b|u0008)")
		default:
			parts = append(parts, spellings(cases(r)))
		}
	}
	return strings.Join(parts, filler)
}

// spellings matches any of the characters, as it is or as a \u escape.
func spellings(characters []rune) string {
	var ways []string
	for _, r := range slices.Sorted(slices.Values(characters)) {
		var escaped strings.Builder
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped.WriteString(backslash + "u" + eitherCase.Replace(fmt.Sprintf("%04x", unit)))
		}
		ways = append(ways, fmt.Sprintf(`\x{%x}`, r), escaped.String())
	}
	return "(?:" + strings.Join(ways, "|") + ")"
}

var eitherCase = strings.NewReplacer("a", "[aA]", "b", "[bB]", "c", "[cC]", "d", "[dD]", "e", "[eE]", "f", "[fF]")
