package secrets

import (
	"slices"
	"strings"
)

const longestName = 80

// name is what the name of a variable, member, header or option says of its value.
type name struct {
	text string
	// kind is empty if it says nothing of a secret.
	kind string
	// vague is set if the name has other meanings, so that its value must look random.
	vague bool
}

func wordSet(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

var (
	// secretKeys are the words before "key" that make it a secret.
	secretKeys = wordSet(`api secret access private auth signing encryption master account license licence client subscription app
		application service shared admin deploy hmac jwt aes functions consumer webhook write`)
	// publicWords mark a key or a token that grants nothing.
	publicWords = wordSet(`public pub publishable page next prev previous continuation cursor pagination idempotency progress cancel
		cancellation sync resume max min num total input output cache primary foreign sort partition row object gpg eos bos pad unk`)
	// aboutWords end a name that tells about a secret, or about something else, without holding it.
	aboutWords = wordSet(`id ids name names path file dir url uri endpoint type kind count length len size limit usage hash sha digest
		commit version arn ref header prefix pattern regex field label error expiry expires at ttl timeout fingerprint uuid sha256`)
	// endings also count when they are run together with what comes before, as in PGPASSWORD.
	endings = []struct{ word, kind string }{
		{"password", kindPassword}, {"passwd", kindPassword}, {"passphrase", kindPassword}, {"secret", kindKey}, {"apikey", kindKey},
		{"secretkey", kindKey}, {"accesskey", kindKey}, {"privatekey", kindKey}, {"token", kindToken},
	}
	// stems has a part of each word that can make a name secret, by its first letter.
	stems = [256][]string{'a': {"auth"}, 'c': {"cred", "cookie"}, 'k': {"key"}, 'p': {"pass", "pw", "pat"}, 's': {"secret", "salt", "sess"}, 't': {"token"}}
)

// hasStem spares most names the cost of being split into words.
func hasStem(text string) bool {
	for i := range len(text) {
		for _, stem := range stems[text[i]|0x20] {
			if end := i + len(stem); end <= len(text) && text[i+1]|0x20 == stem[1] && strings.EqualFold(text[i:end], stem) {
				return true
			}
		}
	}
	return false
}

func nameOf(text string) name {
	n := name{text: text}
	if len(text) > longestName || !hasStem(text) {
		return n
	}
	words := wordsOf(text)
	if len(words) == 0 || aboutWords[words[len(words)-1]] && !strings.HasSuffix(strings.ToLower(text), "secret_id") {
		return n
	}
	for i := len(words) - 1; i >= 0 && n.kind == ""; i-- {
		n.kind, n.vague = kindOfWord(words, i)
		if n.kind != "" && n.kind != kindPassword && slices.ContainsFunc(words[max(0, i-2):i], func(w string) bool { return publicWords[w] }) {
			return name{text: text}
		}
		// As in API_KEY_STAGING and tokenSource.
		if n.kind != "" && i < len(words)-1 {
			if n.vague || n.kind == kindHeader || n.kind == kindCookie {
				n.kind = ""
			}
			n.vague = true
		}
	}
	// The bare word "key" names every map's keys, and camel case is a program's own variables.
	if n.vague && strings.EqualFold(words[len(words)-1], "key") && !n.isEnv() && !strings.HasPrefix(strings.ToLower(text), "x-") {
		n.kind = ""
	}
	return n
}

func kindOfWord(words []string, i int) (kind string, vague bool) {
	switch word := words[i]; word {
	case "authorization":
		return kindHeader, false
	case "cookie":
		return kindCookie, false
	case "pass", "pwd", "pw":
		return kindPassword, i == 0 && word == "pass"
	case "key":
		return kindKey, i == 0 || !secretKeys[words[i-1]]
	case "auth", "credential", "credentials", "pat", "salt", "phpsessid", "jsessionid":
		return kindToken, true
	}
	for _, ending := range endings {
		if strings.HasSuffix(words[i], ending.word) {
			return ending.kind, false
		}
	}
	return "", false
}

// isEnv reports whether the name is written as an environment variable's is.
func (n name) isEnv() bool { return envNameChars.all(n.text) }

// tellsAbout reports whether the name says that its value is an id, a path or the like.
func (n name) tellsAbout() bool {
	words := wordsOf(n.text[max(0, len(n.text)-longestName):])
	return len(words) > 0 && aboutWords[words[len(words)-1]]
}

// wordsOf splits snake case, camel case and the like into lower-case words. Numbers are left out.
func wordsOf(text string) (words []string) {
	for i := 0; i < len(text); {
		end := pieceEnd(text, i)
		if letters[text[i]] {
			words = append(words, strings.ToLower(text[i:end]))
		}
		i = end
	}
	return words
}

// pieceEnd returns the end of the word, the number or the other byte at i.
func pieceEnd(s string, i int) int {
	switch {
	case digits[s[i]]:
		return digits.end(s, i)
	case lowers[s[i]] || uppers[s[i]] && lowers.at(s, i+1):
		return lowers.end(s, i+1)
	case uppers[s[i]]:
		end := uppers.end(s, i)
		if lowers.at(s, end) {
			return end - 1 // the last capital starts the next word
		}
		return end
	}
	return i + 1
}
