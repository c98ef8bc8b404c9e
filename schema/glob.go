package schema

import "strings"

// Glob is a pattern in which * stands for any text. It holds the literal texts between the stars.
type Glob []string

// Match reports whether the pattern matches all of name. It never backtracks.
func (g Glob) Match(name string) bool {
	if len(g) == 0 {
		return false
	}
	rest, ok := strings.CutPrefix(name, g[0])
	if !ok || len(g) == 1 {
		return ok && rest == ""
	}
	for _, part := range g[1 : len(g)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, g[len(g)-1])
}
