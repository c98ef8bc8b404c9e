package secrets

import "strings"

var (
	userChars     = allBut("\"'`\\/:?#<>")
	userinfoChars = allBut("\"`\\<>")
)

// userinfo adds the password of the URL whose authority starts here, or a token that stands for the user.
func (sc *scan) userinfo(start int) {
	s := sc.s[:min(len(sc.s), start+longestRemembered)]
	colon := userChars.end(s, start)
	if byteAt(s, colon) != ':' || markerLength(s[max(colon-len("[secret"), 0):]) > 0 {
		if user, _, ok := strings.Cut(s[start:colon], "@"); ok && len(user) >= 16 && Random(user) && !isPlaceholder(user) {
			sc.addPlaced(start, start+len(user), kindToken, user)
		}
		return
	}
	rest := s[colon+1 : userinfoChars.end(s, colon+1)]
	at := strings.IndexByte(rest, '@')
	port := digits.end(rest, 0)
	if at < 0 || strings.IndexByte("/?#,')", rest[port]) >= 0 || strings.Contains(rest[:at], "://") {
		return
	}
	// A password may have an @ of its own, but none after the host's end: the marker would hide where the URL leads.
	host := strings.IndexAny(rest[at:]+"/", "/?#,'")
	written := rest[:strings.LastIndexByte(rest[:at+host], '@')]
	if password := percentDecoded(written); password != "" && !replaced(password) && (sc.source == request || !isPlaceholder(password)) {
		sc.addPlaced(colon+1, colon+1+len(written), kindPassword, password)
	}
}

// commandOption is an option whose name does not say that it takes a secret.
type commandOption struct {
	// command must come earlier on the line.
	command string
	// glued is set if the value follows without a space, and spaced if it may follow one.
	glued, spaced bool
	takes         func(sc *scan, start int)
}

var commandOptions = map[string][]commandOption{
	"-u":           {{"curl", true, true, (*scan).userAndPassword}},
	"--user":       {{"curl", false, true, (*scan).userAndPassword}},
	"--proxy-user": {{"curl", false, true, (*scan).userAndPassword}},
	"-b":           {{"curl", false, true, func(sc *scan, start int) { sc.header(name{kind: kindCookie}, start) }}},
	"-a":           {{"redis-cli", false, true, (*scan).password}},
	"-P":           {{"sqlcmd", false, true, (*scan).password}},
	"-p": {
		{"mysql", true, false, (*scan).password}, {"mariadb", true, false, (*scan).password}, {"sshpass", true, true, (*scan).password},
		{" login", false, true, (*scan).password}, {"mongosh", false, true, (*scan).password},
	},
}

// option adds the value of the command-line option at i, if it takes a secret.
func (sc *scan) option(i int) {
	s := sc.s
	if i+2 > len(s) {
		return
	}
	end := i + 2
	if s[i+1] == '-' {
		end = tokenChars.end(s[:min(len(s), i+longestName)], i)
	}
	start := blanks.end(s, end)
	if !sc.reading(start) || s[start] == '-' {
		return
	}
	for _, o := range commandOptions[s[i:end]] {
		if (start == end && o.glued || start > end && o.spaced) && strings.Contains(commandBefore(s, i), o.command) {
			o.takes(sc, start)
			return
		}
	}
	// More than one space sets a description apart, in a help text.
	switch n := nameOf(s[i:end]); {
	case n.kind == "" || start != end+1 || strings.HasPrefix(n.text, "--no-"):
	case n.kind == kindHeader || n.kind == kindCookie:
		sc.header(n, start)
	default:
		sc.valueAt(n, start, argument)
	}
}

// commandBefore returns the part of a simple command that ends at i. Its lines may be joined by backslashes.
func commandBefore(s string, i int) string {
	start := i
	for floor := max(0, i-longestRemembered); start > floor; start-- {
		if c := s[start-1]; c == '|' || c == '&' && s[start] == '&' || c == '\n' && byteAt(s, start-2) != '\\' {
			break
		}
	}
	return s[start:i]
}

func (sc *scan) password(start int) {
	// A number is the port of another command on the line.
	if end := digits.end(sc.s, start); end == start || end-start > 5 || bareChars.at(sc.s, end) && sc.s[end] != ':' {
		sc.valueAt(name{kind: kindPassword}, start, argument)
	}
}

// userAndPassword reads user:password. With no password, the user is a token.
func (sc *scan) userAndPassword(start int) {
	end := bareChars.end(sc.s, start)
	if quotes[sc.s[start]] {
		end, _ = quoted(sc.s, start)
		start++
	}
	sc.read(start, end)
	user, password, ok := strings.Cut(sc.s[start:end], ":")
	switch {
	case !ok || replaced(sc.s[start:end]):
	case password == "" && Random(user):
		sc.addPlaced(start, start+len(user), kindToken, user)
	case !isPlaceholder(password):
		sc.addPlaced(end-len(password), end, kindPassword, password)
	}
}
