package shell

import (
	"path"
	"regexp"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

var (
	recipientHeader = regexp.MustCompile(`(?im)^(?:to|cc|bcc):.*$`)
	mailAddress     = regexp.MustCompile(`[\w.+-]+@[\w-]+(?:\.[\w-]+)+`)
	// portOrOption matches the operands beside a host that are none: ports, and dig's options and record types.
	portOrOption = regexp.MustCompile(`^(\d{1,5}(-\d{1,5})?|\+.*|(?i:a|aaaa|any|caa|cname|mx|ns|ptr|soa|srv|txt|in))$`)
	httpMethod   = regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$`)
)

// useAddress notes an argument that may say where the program connects.
func (p *process) useAddress(arg argument) {
	text := arg.text
	if text == "" {
		return
	}
	if name, ok := strings.CutPrefix(text, "file://"); ok {
		p.inside = true
		p.receive(p.readFile(arg.with(name), p.input))
		return
	}
	isRemote := scheme.MatchString(text) || scpAddress.MatchString(text)
	switch arg.role {
	case roleURL:
		p.useURL(arg)
	case roleHost:
		if !portOrOption.MatchString(text) && (arg.text != gap || !p.outside && !p.inside) {
			p.located(p.reach(hostOf(text)))
		}
	case roleSocket:
		p.useSocket(arg)
	case roleAddress:
		for address := range strings.SplitSeq(text, ",") {
			p.name(strings.TrimSpace(address))
		}
	case roleMail:
		for _, address := range mailAddress.FindAllString(strings.Join(recipientHeader.FindAllString(text, -1), " "), -1) {
			p.name(address)
		}
	case roleRemote:
		p.useRemote(text, isRemote)
	case roleLink:
		if isRemote {
			p.reach(hostOf(text))
		}
	case rolePackage:
		if start := strings.Index(text, "://"); start > 0 {
			p.fetch(text[strings.LastIndexAny(text[:start], "@= ")+1:])
		}
	case roleImage:
		if registry, _, ok := strings.Cut(text, "/"); ok && (strings.ContainsAny(registry, ".:") || registry == "localhost") {
			p.located(p.reach(hostOf(registry)))
		} else {
			p.name(text)
		}
	default:
		p.useCopy(arg, isRemote)
	}
}

var socketKind = regexp.MustCompile(`^(?:TCP|UDP|SCTP|DCCP|OPENSSL|SSL|DTLS|SOCKS|PROXY)`)

// useSocket notes an address of the form KIND:parameters,options, or a file.
func (p *process) useSocket(arg argument) {
	address, _, _ := strings.Cut(arg.text, ",")
	kind, rest, hasKind := strings.Cut(address, ":")
	switch kind = strings.ToUpper(kind); {
	case kind == "STDIO", kind == "STDIN", kind == "STDOUT":
	case !hasKind:
		p.receive(p.readFile(arg.with(address), p.input))
	case kind == "FILE", kind == "OPEN", kind == "GOPEN":
		p.receive(p.readFile(arg.with(rest), p.input))
	case kind == "EXEC", kind == "SYSTEM", kind == "SHELL":
		p.carried = higher(p.carried, p.runScript(arg.with(rest), nil).class)
	case !socketKind.MatchString(kind):
		p.unknown = true
	case strings.HasSuffix(kind, "-LISTEN"), strings.HasSuffix(kind, "-L"):
		p.located(p.reach(gap)) // any machine may connect
	default:
		p.located(p.reach(hostOf(rest)))
	}
}

// saveUnderOwnName notes the file or folder that a program makes of a URL, if it is given no other name.
func (p *process) saveUnderOwnName() {
	if p.prints != printsSaved || len(p.targets) > 0 {
		return
	}
	for i, word := range p.words {
		name := word.text
		if p.roleAt(i) == roleURL {
			name, _, _ = strings.Cut(name, "?")
			name = path.Base(name)
		} else if len(p.words) == 1 {
			name = strings.TrimSuffix(path.Base(name), ".git")
		} else if i < len(p.words)-1 {
			continue
		}
		p.files[p.locate(name)] = computed("")
	}
}

func (p *process) located(outside bool) {
	p.outside, p.inside = p.outside || outside, p.inside || !outside
}

func (p *process) useURL(arg argument) {
	switch text := arg.text; {
	case httpMethod.MatchString(text):
	case text[0] == ':': // HTTPie's short form of localhost
		p.inside = true
	case !scheme.MatchString(text) && len(p.words) > 1 && isRequestItem(text) && (p.inside || p.outside):
		p.usePath(argument{value: arg.value, role: roleData})
	default:
		p.located(p.reachURL(text))
	}
}

var requestItem = regexp.MustCompile(`^[\w\[\]-]*(=|:=|:\D|@[./~]|@[^/]*$)`)

// isRequestItem reports whether an operand after a URL is a field, a header or a file, as HTTPie takes them.
func isRequestItem(text string) bool { return requestItem.MatchString(text) }

// name notes a destination that is not a host. A command that only reads from it has none.
func (p *process) name(address string) {
	switch {
	case p.rule.effect != schema.EffectSend || address == "":
	case scheme.MatchString(address):
		p.located(p.reach(hostOf(address)))
	case strings.ContainsAny(address, gap+redacted+"\n") || len(address) > maxPathBytes:
		p.located(p.reach(gap))
	default:
		p.destinations.add(address)
		p.outside = true
	}
}

func (p *process) fetch(url string) {
	outside := p.reachURL(url)
	p.located(outside)
	p.fetches = p.fetches || outside
}

func (p *process) useRemote(text string, isURL bool) {
	switch {
	case isURL:
		p.fetch(text)
	case strings.IndexAny(text, "./~") == 0:
		p.inside = true
	default:
		p.name(text)
	}
}

// useCopy notes a source or a target of a program that copies between machines.
func (p *process) useCopy(arg argument, isRemote bool) {
	switch {
	case isRemote && arg.role == roleFrom:
		p.fetch(arg.text)
		_, class := FileClass(arg.text[strings.LastIndexByte(arg.text, ':')+1:])
		p.rule.data = higher(p.rule.data, class)
	case isRemote, arg.role == roleTo && strings.HasPrefix(arg.text, gap):
		p.located(p.reach(hostOf(arg.text)))
	case arg.role == roleFrom:
		p.receive(p.readFile(arg.value, p.input))
	default:
		p.inside = true
		p.targets = append(p.targets, arg.value)
	}
}

var (
	repositoryPath  = regexp.MustCompile(`^/?repos/([\w.-]+/[\w.-]+)`)
	graphQLMutation = regexp.MustCompile(`\bmutation\b|^query=(@|\s*` + gap + `)`)
)

// readGitHubAPI sets the effect of "gh api" by its method, which is POST if there are fields.
func (p *process) readGitHubAPI() {
	if len(p.words) == 0 {
		return
	}
	endpoint := p.words[0].text
	_, hasFields := p.option("-f", "-F", "--field", "--raw-field", "--input")
	method, hasMethod := p.option("-X", "--method")
	writes := hasFields
	if hasMethod {
		writes = !strings.EqualFold(method.text, "GET") && !strings.EqualFold(method.text, "HEAD")
	}
	if endpoint == "graphql" {
		_, writes = p.option("--input")
		for _, option := range p.options {
			writes = writes || graphQLMutation.MatchString(option.text)
		}
	}
	if _, elsewhere := p.option("--hostname"); writes || elsewhere {
		p.rule.effect = schema.EffectSend
	}
	switch repository := repositoryPath.FindStringSubmatch(endpoint); {
	case scheme.MatchString(endpoint):
		p.fetch(endpoint)
	case !writes:
		p.notableReads.add(displayPath(endpoint))
	case repository != nil:
		p.name(repository[1])
	case strings.HasPrefix(strings.TrimPrefix(endpoint, "/"), "gists"):
		p.host = "gist.github.com"
	}
}
