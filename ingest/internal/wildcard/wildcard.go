// Package wildcard matches names against patterns in which * stands for any
// text. A backslash makes the next character literal.
package wildcard

import (
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// Pattern holds the literal texts between a pattern's stars.
type Pattern []string

// Compile reads a pattern.
func Compile(text string) Pattern {
	var pattern Pattern
	var part []byte
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && i+1 < len(text):
			i++
			part = append(part, text[i])
		case text[i] == '*':
			pattern, part = append(pattern, string(part)), part[:0]
		default:
			part = append(part, text[i])
		}
	}
	return append(pattern, string(part))
}

// Quote returns the pattern that matches only name.
func Quote(name string) string { return strings.NewReplacer(`\`, `\\`, `*`, `\*`).Replace(name) }

// Match reports whether the pattern matches all of name. It never backtracks.
func (p Pattern) Match(name string) bool { return schema.Glob(p).Match(name) }

// Specificity is the number of literal bytes in the pattern.
func (p Pattern) Specificity() int {
	size := 0
	for _, part := range p {
		size += len(part)
	}
	return size
}

// List is several patterns.
type List []Pattern

// CompileAll reads each of texts.
func CompileAll(texts []string) List {
	list := make(List, len(texts))
	for i, text := range texts {
		list[i] = Compile(text)
	}
	return list
}

// Match reports whether any of the patterns matches name.
func (l List) Match(name string) bool {
	for _, pattern := range l {
		if pattern.Match(name) {
			return true
		}
	}
	return false
}
