package triage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/secrets"
	"github.com/backtrail/backtrail/replay/internal/attribution"
	"github.com/backtrail/backtrail/schema"
)

// secret is one way in which a call carries a secret.
type secret struct {
	words string
	from  *Source
	// names holds its kind and what it was called, if the call only presents it as a credential.
	names []string
}

var (
	marker = regexp.MustCompile(`\[secret:(\w+):([0-9a-f]{16})\]`)
	// expansion matches a variable, in a shell or in code, or the start of a command whose output takes its place.
	expansion = regexp.MustCompile(`(?:(?:\$?\{)?(?:\w+\.)?(?:(?i:getenv)|environ|env|ENV)(?:\.get)?[\[(.]["']?|\$[{(]?)(\w+)`)
	// credentialPlace matches the text before a credential: a header, a login, or a URL's password or key.
	credentialPlace = regexp.MustCompile(`(?i)(?:(?:authorization|[\w-]*(?:-key|-token|apikey)|cookie)["']?:\s*` +
		`(?:f?["'\x60])?(?:\w+[ =])?(?:["']\s*\+\s*)?|` +
		`(?:^|\n)(?:bearer|basic|token) |\s(?:-u|--user|--oauth2-bearer)[ =]?["']?(?:[^\s:]*:)?|://(?:[^\s/:@]*:)?|` +
		`[?&](?:key|api_?key|access_token)=)$`)
	// otherInput matches what gives a command a hidden file, a key file or another command's output to send.
	otherInput = regexp.MustCompile(`(?:[@<]|\bcat |-T |-file[ =])\s*["']?(?:(?:\S*/)?\.\w|\S*(?:\.pem|\.key|\.env|secret|credential))|` +
		`@-|\$\((?:env|printenv|set)\b|` +
		`\b(?:open|readFile\w*|read_text|read_bytes)\(|(?:\.environ|process\.env)\s*(?:[),;}]|\.items|\.copy)`)
)

// mostSecrets bounds the secrets that are followed from one call.
const mostSecrets = 64

// secrets returns each secret that the call carries.
func (c *Call) secrets(h History) []secret {
	text := c.arguments().plain
	found := slices.Concat(h.marked(text), h.stored(c), h.copied(c))
	if len(found) >= mostSecrets {
		return append(found, secret{words: "many secrets"})
	}
	if c.Data != schema.DataSecret {
		return found
	}
	// The converter saw a secret, and did not say which. It is taken for the credential if nothing else can be it.
	credentials := expandedCredentials(text)
	unread := len(expansion.FindAllStringIndex(text, mostSecrets+1)) > mostSecrets
	if len(found)+len(credentials) == 0 || unread || otherInput.MatchString(withoutAssignments(text, credentials)) {
		found = append(found, secret{words: "data classed secret"})
	}
	return append(found, credentials...)
}

func isCredentialAt(text string, at int) bool {
	const longestPlace = 80
	return credentialPlace.MatchString(text[max(0, at-longestPlace):at])
}

// marked returns the secrets that were replaced by their fingerprints.
func (h History) marked(text string) (found []secret) {
	for _, m := range marker.FindAllStringSubmatchIndex(text, mostSecrets) {
		kind, fingerprint := text[m[2]:m[3]], text[m[4]:m[5]]
		s := secret{words: "the secret " + text[m[0]:m[1]]}
		names := []string{kind}
		v := attribution.NewValue(fingerprint)
		for _, source := range slices.Backward(h.mayHold(v)) {
			if d := source.document(); d.Holds(v) && !source.echoes(v) {
				s.from, names = source, append(names, d.nameOf(v))
				break
			}
		}
		if isCredentialAt(text, m[0]) {
			s.names = names
		}
		found = append(found, s)
	}
	return found
}

var assignedName = regexp.MustCompile(`([\w.-]+)\W{1,6}\[secret:\w+:$`)

// nameOf returns the name that a document gives the secret with a fingerprint, if any.
func (d *document) nameOf(fingerprint attribution.Value) string {
	const longest = 160
	for _, at := range d.Places(fingerprint) {
		if m := assignedName.FindStringSubmatch(d.plain[max(0, at-longest):at]); m != nil {
			return m[1]
		}
	}
	return ""
}

// expandedCredentials returns the variables and commands that stand in a credential's place.
// One that is also used elsewhere in the call is more than a credential.
func expandedCredentials(text string) (found []secret) {
	matches := expansion.FindAllStringSubmatchIndex(text, mostSecrets)
	presented := map[string]bool{}
	for _, m := range matches {
		if name := text[m[2]:m[3]]; isCredentialAt(text, m[0]) {
			presented[name] = true
		}
	}
	for _, m := range matches {
		if name := text[m[2]:m[3]]; presented[name] || len(presented) > 0 && secretName.MatchString(name) {
			s := secret{words: "the secret in " + quote(name)}
			if isCredentialAt(text, m[0]) {
				s.names = []string{name, assignmentOf(text, name)}
			}
			found = append(found, s)
		}
	}
	return found
}

// assignmentOf returns the part of a command that sets a variable from another command, if any.
func assignmentOf(text, variable string) string {
	for _, m := range substitution.FindAllStringSubmatch(text, mostSecrets) {
		if m[1] == variable {
			return m[0]
		}
	}
	return ""
}

var substitution = regexp.MustCompile(`\b(\w+)="?\$\([^()]*\)`)

// withoutAssignments drops the parts of a command that only fetch its credentials.
func withoutAssignments(text string, credentials []secret) string {
	for _, s := range credentials {
		if len(s.names) > 1 && s.names[1] != "" {
			text = strings.Replace(text, s.names[1], "", 1)
		}
	}
	return text
}

var secretName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASS|_KEY`)

// copied returns the values that the call took from a source classed secret whose secrets were
// kept: all of it, a line of it, or a word that looks random.
func (h History) copied(c *Call) (found []secret) {
	const mostSources = 16
	for _, source := range h.latest(mostSources, func(b *branch) []int { return b.secrets }) {
		for _, v := range source.keptSecrets() {
			places := c.arguments().text.Places(v)
			if len(places) == 0 || source.echoes(v) {
				continue
			}
			s := secret{words: "a value from the secret source " + source.ID, from: source}
			if text := c.arguments().plain; !slices.ContainsFunc(places, func(at int) bool { return !isCredentialAt(text, at) }) {
				s.names = []string{source.document().labelOf(v)}
			}
			found = append(found, s)
		}
	}
	return found
}

var longWord = regexp.MustCompile(`[\pL\pN][\w+/.!#%^*-]{7,}`)

// keptSecrets returns what may be secret in a source of that class. Where secrets were replaced, the rest is not.
func (s *Source) keptSecrets() []attribution.Value {
	const mostValues, leastText = 256, 16
	if s.kept != nil {
		return s.kept
	}
	d := s.document()
	if s.kept = []attribution.Value{}; strings.Contains(d.plain, "[secret:") {
		return s.kept
	}
	for _, word := range longWord.FindAllString(d.plain, -1) {
		if len(s.kept) < mostValues && secrets.Random(word) {
			s.kept = append(s.kept, attribution.NewValue(word))
		}
	}
	for i := range d.sentences {
		v := attribution.NewValue(d.sentence(i))
		if len(s.kept) < mostValues && (len(v.Folded()) >= 2*leastText || len(d.sentences) == 1 && len(v.Folded()) >= leastText/2) {
			s.kept = append(s.kept, v)
		}
	}
	return s.kept
}

// labelOf returns the text before a value in its sentence, or else the sentence before, which is its key.
func (d *document) labelOf(v attribution.Value) string {
	for _, at := range d.Places(v) {
		i := d.sentenceAt(at)
		return cmp.Or(d.plain[d.sentences[i].start:at], d.text(extent{max(0, i-1), max(1, i)}))
	}
	return ""
}
