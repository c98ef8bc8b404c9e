package secrets

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// keywords stand where a secret might, in code, help texts and settings.
	keywords = wordSet(`true false null none nil undefined empty unset yes no on off enabled disabled required optional default auto
		string str bool boolean number int integer bytes text any unknown object value password passwd pass pwd secret token key
		bearer basic include omit same-origin flag option argument instead with when from that this must only will stdin prompt hidden
		invalid missing expired incorrect wrong denied failed read write`)
	placeholderWords = wordSet(`your yours here example placeholder changeme redacted dummy todo tbd insert replace`)
	vowels           = setOf("aeiouyAEIOUY")
	// separators join words in names, paths and addresses.
	separators = setOf("-_./: @,")

	reference = regexp.MustCompile(`^(?:\$+(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d)(?:$|[^\w!@#$%^&*])|\$env:|%[A-Za-z_]+%$|(?:%[-+#.\d]*[a-z]\W*)+$|%\(|\\\$)`)
	uuid      = regexp.MustCompile(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	// address is a host, an e-mail address or a file's name.
	address = regexp.MustCompile(`^(?:[\w.+-]+@)?(?:(?:[a-z0-9_-]+\.)+[a-z]{2,24}|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:/\S*)?$`)
)

// Random reports whether a value has a stretch that looks generated, and not made of words.
func Random(value string) bool {
	for i := 0; i < len(value); i++ {
		end := alnums.end(value, i)
		if randomRun(value[i:end]) {
			return true
		}
		i = end
	}
	// Base64 has signs that may cut it into short stretches.
	return len(value) >= 24 && paddedChars.all(value) && uppers.any(value) && lowers.any(value) && 2*len(value) < 5*pieces(value)
}

func randomRun(run string) bool {
	const shortest = 12
	if len(run) < shortest || digits.all(run) {
		return false
	}
	numbers, vowelCount := 0, 0
	for i := range len(run) {
		if digits[run[i]] && !digits.at(run, i-1) {
			numbers++
		} else if vowels[run[i]] {
			vowelCount++
		}
	}
	switch long := len(run) >= 20; {
	case 11*pieces(run) > 4*len(run):
		return true
	case long && hexDigits.all(run):
		return numbers > 0
	default:
		return long && (numbers >= 3 || vowelCount > 0 && 5*vowelCount < len(run))
	}
}

// pieces counts words and numbers.
func pieces(s string) (n int) {
	for i := 0; i < len(s); i = pieceEnd(s, i) {
		if alnums[s[i]] {
			n++
		}
	}
	return n
}

func isUUID(value string) bool { return len(value) == 36 && uuid.MatchString(value) }

// isIdentifier reports whether a value has the shape of a commit's hash or a UUID.
func isIdentifier(value string) bool {
	return len(value) == 40 && hexDigits.all(value) || isUUID(value)
}

func hasPlaceholderWord(value string) bool {
	return slices.ContainsFunc(wordsOf(value), func(word string) bool {
		return placeholderWords[word] || len(word) >= 3 && strings.Trim(word, "x") == ""
	})
}

// isPlaceholder reports whether a value stands for a secret: a variable, a template, an example or a mask.
func isPlaceholder(value string) bool {
	if value == "" || replaced(value) || !alnums.any(value) && len(value) == len([]rune(value)) {
		return true
	}
	switch first, last := value[0], value[len(value)-1]; {
	case first == '<' && last == '>', first == '{' && last == '}', first == '[' && last == ']':
		return true
	case (first == '$' || first == '%' || first == '\\') && reference.MatchString(value):
		return true
	}
	for _, mark := range []string{"${", "$(", "{{", "#{", "<%", "...", "…", "***", "•••"} {
		if strings.Contains(value, mark) {
			return true
		}
	}
	return len(value) <= longValue && (keywords[strings.ToLower(value)] || !Random(value) && hasPlaceholderWord(value))
}

// isLocation reports whether a value is a path or a URL. A URL's own secrets are found apart.
func isLocation(value string) bool {
	if scheme := dottedChars.end(value, 0); strings.Contains(value[scheme:min(len(value), scheme+longestName)], "://") {
		return true
	}
	for _, start := range []string{"~/", "./", "../", `.\`, `C:\`} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	// One base64 value in 64 starts with a slash.
	return strings.HasPrefix(value, "/") && (!base64Chars.all(value) || !Random(value))
}

// hasSymbol reports whether a value has a character that names, paths and addresses do not.
func hasSymbol(value string) bool {
	return strings.ContainsFunc(value, func(r rune) bool { return r > 0x7f || !alnums[r] && !separators[r] })
}

// distinctive reports whether a secret may be replaced wherever it occurs. A word, a number or an
// address is not: it means other things elsewhere, and a page could hide a destination by calling it a password.
func distinctive(value string, in source) bool {
	switch {
	case len(value) < shortestRemembered || len(value) > longestRemembered || isLocation(value) || address.MatchString(value):
		return false
	case Random(value) || isUUID(value):
		return true
	case in == secretFile && len(value) >= 12:
		return true
	}
	return letters.any(value) && !strings.Contains(value, " ") && (digits.any(value) || hasSymbol(value))
}

// setting says how a value is written beside its name.
type setting int

const (
	// expression is without quotes, where source code could be.
	expression setting = iota
	// scalar is without quotes, after a colon and up to the line's end, as in YAML.
	scalar
	// literal is in quotes.
	literal
	// argument is where nothing else could be: in a URL, an option or an environment variable.
	argument
)

// holds reports whether a value is the secret that its name speaks of.
func (n name) holds(value string, how setting) bool {
	const shortestPassword, shortestToken = 4, 6
	switch {
	case len(value) < shortestPassword || isPlaceholder(value) || isLocation(value) || strings.HasPrefix(value, "-----"):
		return false
	case strings.ContainsAny(value, " \n"):
		return !n.vague && !strings.Contains(value, "\n") && (how == argument || strings.HasSuffix(strings.ToLower(n.text), "passphrase"))
	case how <= scalar && isCode(value):
		return false
	case n.vague:
		return len(value) >= 16 && Random(value) && (n.isEnv() || !isIdentifier(value))
	case Random(value) || isUUID(value):
		return true
	case n.kind != kindPassword && (len(value) < shortestToken || !letters.any(value) && len(value) < 12) || n.repeatedBy(value):
		return false
	}
	unusual := digits.any(value) || hasSymbol(value)
	switch how {
	case argument:
		return true
	case literal:
		// A bare "token" is also a lexer's and a model's.
		return unusual && len(value) >= 8 || !strings.EqualFold(n.text, "token") && (unusual || n.isEnv() || !hasStem(value))
	case scalar:
		return n.isEnv() || unusual && (n.kind == kindPassword || len(value) >= 8) || n.kind == kindPassword && !hasStem(value) && !uppers.any(value)
	default:
		return n.kind == kindPassword && unusual && (hasSymbol(value) || !hasStem(value)) && letters.any(value)
	}
}

// repeatedBy reports whether a value is only a name itself, as in ACCESS_TOKEN = "access_token".
func (n name) repeatedBy(value string) bool {
	if digits.any(value) || hasSymbol(value) {
		return false
	}
	return envNameChars.all(value) && hasStem(value) || strings.Contains(strings.Join(wordsOf(n.text), ""), strings.Join(wordsOf(value), ""))
}

var code = regexp.MustCompile(`^(?:[*&!@:\[\]{(<]*[A-Za-z_][\w]*(?:(?:\??\.|::|->)\w+)*[(\[<{]|[*&!@]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[!?]?$|[*&]\w+$|[\[{(/])`)

// isCode reports whether text without quotes is a call, a member of something, or a literal's start.
func isCode(value string) bool {
	if !code.MatchString(value[:min(len(value), longValue)]) {
		return false
	}
	// Some tokens have dots too, and some passwords brackets.
	return len(value) < 24 || !randomRun(value[alnums.start(value, len(value), longValue):]) && (value[0] != '/' || !Random(value))
}
