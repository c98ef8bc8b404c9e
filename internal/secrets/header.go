package secrets

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

var (
	credentialChars = setOf(alnumList + "_-.~+/=:%|!")
	cookieChars     = allBut("\"'`\\;,")
	schemes         = wordSet(`bearer basic token apikey api-key key bot negotiate ntlm oauth ssws splunk sharedkey dpop`)
	// signedSchemes have a list of parameters, of which the signature is the secret.
	signedSchemes = wordSet(`aws4-hmac-sha256 digest signature hawk`)
	// cookieAttributes say how a cookie is kept.
	cookieAttributes = wordSet(`path domain expires max-age samesite priority`)
)

// header adds the credentials in the value of an Authorization or a Cookie header.
func (sc *scan) header(n name, start int) {
	if quotes[sc.s[start]] {
		start++
	}
	if n.kind == kindCookie {
		sc.cookies(start)
	} else {
		sc.authorization(start)
	}
}

// authorization leaves the scheme readable.
func (sc *scan) authorization(start int) {
	s := sc.s
	end := bareChars.end(s, start)
	sc.read(start, end)
	scheme := strings.ToLower(s[start:end])
	if signedSchemes[scheme] {
		sc.signature(end)
		return
	}
	if next := blanks.end(s, end); next > end && letters.at(s, start) && (schemes[scheme] || !Random(s[start:end])) {
		start, end = next, bareChars.end(s, next)
		sc.read(start, end)
	}
	value := trimPunctuation(s[start:end])
	unusual := digits.any(value) || len(value) >= 12 && !hasStem(value)
	plausible := Random(value) && !isCode(value) || isUUID(value) || schemes[scheme] && len(value) >= 6 && unusual
	password, basic := basicPassword(value)
	switch {
	case value == "" || replaced(value) || cutByEscape(s, end):
	case basic && scheme == "basic":
		sc.found = append(sc.found, span{
			start: start, end: start + len(value), kind: kindPassword, value: password, parts: []string{value},
			distinctive: distinctive(password, sc.source),
		})
	case sc.source == request || plausible && credentialChars.all(value) && !isPlaceholder(value):
		sc.addPlaced(start, start+len(value), kindHeader, value)
	}
}

func (sc *scan) signature(from int) {
	line := strings.ToLower(strings.ToValidUTF8(lineAt(sc.s, from), "?"))
	for _, parameter := range []string{"signature=", "response=", "mac="} {
		if at := strings.Index(line, parameter); at >= 0 && len(line) == len(lineAt(sc.s, from)) {
			start := from + at + len(parameter)
			if quotes.at(sc.s, start) {
				start++
			}
			if value := sc.s[start:paddedChars.end(sc.s, start)]; Random(value) {
				sc.addPlaced(start, start+len(value), kindHeader, value)
			}
		}
	}
}

// cookies adds the value of each cookie, but for settings such as lang=en.
func (sc *scan) cookies(from int) {
	const shortest = 8
	s := sc.s
	for at := from; ; {
		end := cookieChars.end(s, at)
		sc.read(from, end)
		cookie, value, paired := strings.Cut(s[at:end], "=")
		if !paired && at == from && Random(cookie) && !isCode(cookie) {
			cookie, value = "", cookie
		}
		secret := len(value) >= shortest || sc.source == request || hasStem(cookie) && digits.any(value)
		if secret && !cookieAttributes[strings.ToLower(cookie)] && !isPlaceholder(value) && !cutByEscape(s, end) {
			value := percentDecoded(value)
			start := at + len(cookie)
			if paired {
				start++
			}
			sc.found = append(sc.found, span{start: start, end: end, kind: kindCookie, value: value, distinctive: Random(value) && distinctive(value, mixed)})
		}
		if byteAt(s, end) != ';' {
			return
		}
		at = blanks.end(s, end+1)
	}
}

// basicPassword returns the password in HTTP's Basic credentials, or the user if that is all they have.
func basicPassword(credentials string) (string, bool) {
	decoded, err := base64.StdEncoding.DecodeString(credentials)
	user, password, ok := strings.Cut(string(decoded), ":")
	if err != nil || !ok || !utf8.Valid(decoded) || strings.ContainsFunc(string(decoded), func(r rune) bool { return r < ' ' }) {
		return "", false
	}
	if password == "" {
		return user, user != ""
	}
	return password, true
}
