package shell

import (
	"regexp"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

var (
	// networkCall tells code that connects from code that only mentions a URL.
	networkCall = regexp.MustCompile(`(?i)\b(curl|wget|requests|urllib\d?|urlopen|httpx|aiohttp|http\.client|socket|fetch|axios|` +
		`XMLHttpRequest|https?\.(get|post|request)|net/http|Net::HTTP|LWP|HTTP::Tiny|open-uri|file_get_contents|` +
		`Invoke-(WebRequest|RestMethod)|iwr|irm|WebClient|git push)\b|require\(.(node:)?https?.\)`)
	// hostAndPort matches the arguments by which a socket is opened.
	hostAndPort      = regexp.MustCompile(`\(\s*["']([\w-]+(?:\.[\w-]+)+)["']\s*,\s*\d{2,5}\s*\)`)
	wholeEnvironment = regexp.MustCompile(`(os\.environ|process\.env|\bENVIRON)\s*([),;}]|\.(items|copy)\b|$)|%ENV\b|\bENV\.to_`)
	variableInCode   = regexp.MustCompile(`(?:(?i:environ|getenv|env)(?:\.get)?[\[({.:]["']?|\$\{?)(\w+)`)
)

// scanCode notes code that is not parsed as unknown, and keeps what it plainly
// shows: secret files and variables, and the URLs if it uses the network.
func (w *walker) scanCode(code, stdin value) value {
	w.unknown = true
	class := higher(typed(code.text).class, higher(code.class, stdin.class))
	text := code.text
	if len(text) > 2*maxScriptBytes {
		text = text[:maxScriptBytes] + "\n" + text[len(text)-maxScriptBytes:]
	}
	w.spend(8 * len(text))
	if wholeEnvironment.MatchString(text) {
		class = schema.DataSecret
	}
	for _, match := range variableInCode.FindAllStringSubmatch(text, maxSteps) {
		if isSecretName(match[1]) {
			class = schema.DataSecret
		}
	}
	for _, name := range pathsInCode(text) {
		class = higher(class, w.readIfSecret(value{text: name}).class)
	}
	if networkCall.MatchString(text) {
		for _, url := range findURLs(text) {
			w.reachURL(url)
		}
		for _, match := range hostAndPort.FindAllStringSubmatch(text, maxIterations) {
			w.reach(hostOf(match[1]))
		}
		if class == schema.DataSecret {
			w.noteSent(class)
		}
	}
	return computed(class)
}

// pathInCode matches a word in quotes, or one that starts as only a path does. So row.key is none.
var pathInCode = regexp.MustCompile(`["'@]([\w~./-]*[./_][\w./-]+)|[\s<=]((?:~/|\.?/|\.\w)[\w./-]*)`)

func pathsInCode(text string) []string {
	var paths orderedSet
	for _, match := range pathInCode.FindAllStringSubmatch(text, maxSteps) {
		paths.add(match[1] + match[2])
	}
	return paths.items
}

var (
	awkString     = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)
	awkRuns       = regexp.MustCompile(`\bsystem\b|\bgetline\b|@(load|include)|@\w+\(|\bARGV\b`)
	awkRedirects  = regexp.MustCompile(`\bprintf?\b[^;}]*[>|]`)
	quoteInRegexp = regexp.MustCompile(`(^|[~(,!&|{};]\s*)/[^/\n]*"`)
	jqEnvironment = regexp.MustCompile(`(?:\$ENV|(?:^|[^.\w"$])(?:str)?env)\b[.(]?(\w*)`)
)

// useFilter notes a program for sed, awk or jq, which most often only transforms text.
func (p *process) useFilter(arg argument) {
	harmless := arg.known()
	switch arg.role {
	case roleSed:
		harmless = harmless && sedOnlyPrints(arg.text)
	case roleAwk:
		outsideStrings := arg.text
		if !quoteInRegexp.MatchString(arg.text) {
			outsideStrings = awkString.ReplaceAllString(arg.text, `""`)
		}
		harmless = harmless && !awkRuns.MatchString(arg.text) && !awkRedirects.MatchString(outsideStrings) &&
			!strings.Contains(arg.text, "ENVIRON")
	default:
		harmless = true
		for _, match := range jqEnvironment.FindAllStringSubmatch(arg.text, maxIterations) {
			if match[1] == "" || isSecretName(match[1]) {
				p.carried = schema.DataSecret
			}
		}
	}
	if !harmless {
		p.carried = higher(p.carried, p.scanCode(arg.value, p.input).class)
	}
}

// sedOnlyPrints reports whether a sed script opens no file and runs no command.
func sedOnlyPrints(script string) bool {
	for ok := true; script != ""; {
		command, rest := script[0], script[1:]
		switch {
		case strings.IndexByte(" \t\n;,!$~+{}=0123456789pPdDnNgGhHxlqQzIM", command) >= 0:
		case command == '/':
			rest, ok = afterDelimiter(rest, '/')
		case (command == 's' || command == 'y') && rest != "":
			delimiter := rest[0]
			if rest, ok = afterDelimiter(rest[1:], delimiter); ok {
				rest, ok = afterDelimiter(rest, delimiter)
			}
			rest = strings.TrimLeft(rest, "gpiImM0123456789")
		case strings.IndexByte("aic#", command) >= 0: // text, to the end of the line
			rest, _ = afterDelimiter(rest, '\n')
		case strings.IndexByte(":btT", command) >= 0: // a label
			rest = rest[strings.IndexAny(rest[:min(len(rest), 64)]+";", ";\n"):]
		default:
			return false
		}
		if !ok {
			return false
		}
		script = rest
	}
	return true
}

func afterDelimiter(text string, delimiter byte) (string, bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case delimiter:
			return text[i+1:], true
		case '\\':
			i++
		}
	}
	return "", false
}
