package secrets

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	spaces = setOf(" \t\r\n")
	// privateJWK has the members of a JSON Web Key that are secret.
	privateJWK = wordSet(`k d p q dp dq qi`)
)

func isJSON(s string) bool {
	return jsontext.Value(s).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// holdsJSON reports whether text is a JSON object or array.
func holdsJSON(s string) bool {
	s = strings.TrimSpace(s)
	first, last := byteAt(s, 0), byteAt(s, len(s)-1)
	return (first == '{' && last == '}' || first == '[' && last == ']') && isJSON(s)
}

// container is an object or an array that is being read.
type container struct {
	// member names the value that comes next. The items of an array have the array's name.
	member string
	// label is the last item of an array, or the member "name" or "key" of an object.
	label  string
	object bool
}

// json returns the secrets in the strings of valid JSON.
func (f finder) json(s string) (found []span) {
	open, hasJWK := []container{{}}, strings.Contains(s, `"kty"`)
	for i := 0; i < len(s); i++ {
		switch in := &open[len(open)-1]; s[i] {
		case '{':
			open = append(open, container{object: true})
		case '[':
			open = append(open, container{member: in.member})
		case '}', ']':
			open = open[:len(open)-1]
		case '"':
			start := i + 1
			i = stringEnd(s, start)
			text := unescaped(s[start:i])
			secrets := f.deeper().text(text)
			if byteAt(s, spaces.end(s, i+1)) == ':' {
				in.member = text
				for n := range secrets {
					secrets[n].inName = true
				}
			} else {
				secrets = append(secrets, f.member(in.nameOfValue(text, hasJWK), text)...)
			}
			found = append(found, shifted(asWritten(secrets, s[start:i], '\\', jsonEscape), start)...)
		}
	}
	return found
}

// stringEnd returns where the quote is that closes a valid string.
func stringEnd(s string, i int) int {
	for {
		i += strings.IndexByte(s[i:], '"')
		backslashes := 0
		for s[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
		i++
	}
}

// nameOfValue also knows {"name": "API_KEY", "value": …}, ["Authorization", …] and ["--password", …].
func (c *container) nameOfValue(value string, hasJWK bool) name {
	label := c.label
	if !c.object || strings.EqualFold(c.member, "name") || strings.EqualFold(c.member, "key") {
		c.label = value
	}
	switch {
	case hasJWK && privateJWK[c.member]:
		return name{text: c.member, kind: kindPrivateKey}
	case c.object && label != "" && strings.EqualFold(c.member, "value"):
		return nameOf(label)
	case !c.object && len(label) <= longestName && tokenChars.all(label) && !strings.HasPrefix(value, "-"):
		if n := nameOf(label); n.kind == kindHeader || n.kind != "" && strings.HasPrefix(label, "--") {
			return n
		}
	}
	if len(c.member) > longestName || strings.ContainsAny(c.member, "/:") {
		return name{} // a path or a URL, as in a map of files
	}
	return nameOf(c.member)
}

// member returns the secret that a string is because of its name.
func (f finder) member(n name, value string) []span {
	if value == "" || n.kind == "" && f.source != secretFile {
		return nil
	}
	sc := &scan{finder: f, s: value}
	switch {
	case n.kind == kindHeader || n.kind == kindCookie:
		sc.header(n, 0)
	case replaced(value) || holdsJSON(value):
	case n.kind == "":
		if n.text != "" && isLongWord(value) && Random(value) && !isIdentifier(value) && !isLocation(value) && !n.tellsAbout() {
			sc.addPlaced(0, len(value), kindEnv, value)
		}
	case strings.HasPrefix(value, "Bearer ") || strings.HasPrefix(value, "Basic "):
		sc.authorization(0)
	case f.source == request && !n.vague, n.holds(value, n.settingInJSON()):
		sc.addPlaced(0, len(value), n.kind, value)
	}
	return sc.found
}

func (n name) settingInJSON() setting {
	if strings.HasPrefix(n.text, "--") {
		return argument
	}
	return literal
}
