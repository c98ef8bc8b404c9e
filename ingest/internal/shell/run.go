package shell

import (
	"cmp"
	"path"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

var (
	// systemFolders hold the programs that the table describes.
	systemFolders = patterns(`/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/go/bin /opt/homebrew/bin /snap/bin`)
	// packageFolders hold programs that a project or its user installed.
	packageFolders = patterns(`*node_modules/.bin *venv/bin *vendor/bin */go/bin */.cargo/bin */.local/bin`)
)

// process is one run of a program in the table.
type process struct {
	*walker
	*invocation
	input value
	// carried is the class of all that the program is given.
	carried schema.DataClass
	// contents are the files that it reads, and printed the output of what it runs.
	contents, printed []value
	names, targets    []value
	// outside and inside say whether it names another machine, and this one.
	outside, inside bool
	// fetches is set by a URL that makes a local command reach out.
	fetches bool
}

// run walks a program with its arguments.
func (w *walker) run(args []value, stdin value) value {
	w.depth++
	defer func() { w.depth-- }()
	size := 0
	for _, arg := range args {
		size += len(arg.text) + 64
	}
	if len(args) == 0 || !w.spend(size) {
		return computed(stdin.class)
	}
	program := w.findProgram(args[0])
	if program == nil {
		return w.runFile(args, stdin)
	}
	if program.syntax == syntaxFind {
		return w.runFind(program, args[1:], stdin)
	}
	return w.start(readArguments(program, args[1:]), stdin)
}

func (w *walker) findProgram(name value) *node {
	if !name.known() {
		return nil
	}
	if program := w.table.root.child(name.text); program != nil && (!strings.Contains(name.text, "/") || program.isPath) {
		return program
	}
	folder, base := path.Dir(name.text), path.Base(name.text)
	switch {
	case systemFolders.Match(folder):
	case packageFolders.Match(folder):
		w.noteEffect(schema.EffectMutate)
	default:
		w.unknown = true // ./ls is not ls, though ./curl most likely sends where curl would
	}
	return w.table.root.child(strings.TrimSuffix(base, ".exe"))
}

// runFile walks a program that is not in the table. If the same command wrote it, its text is scanned.
func (w *walker) runFile(args []value, stdin value) value {
	output := w.runUnknown(args, stdin)
	name := w.locate(args[0].text)
	if written, ok := w.files[name]; !ok {
		w.runEarlier(name)
	} else if w.spend(len(written.text)) {
		output.class = higher(output.class, w.scanCode(written, stdin).class)
	}
	return output
}

// runUnknown keeps what any program's arguments show: URLs, and files that hold secrets.
func (w *walker) runUnknown(args []value, stdin value) value {
	w.unknown = true
	class := stdin.class
	for _, arg := range args {
		text := arg.text
		if flag, attached, ok := strings.Cut(text, "="); ok && !strings.Contains(flag, "/") {
			text = attached
		}
		class = higher(class, arg.class)
		if scheme.MatchString(text) && !strings.HasPrefix(text, "file:") {
			w.reachURL(text)
		} else if name := typed(strings.TrimPrefix(text, "@")); !strings.ContainsAny(text, " \n") {
			class = higher(class, w.readIfSecret(name).class)
		}
	}
	if class == schema.DataSecret {
		w.noteSent(class)
	}
	return computed(class)
}

// readIfSecret reads a word that may or may not be a path, if it names a secret. A glob after ! excludes.
func (w *walker) readIfSecret(name value) value {
	if name.text == "" || name.text[0] == '!' || w.contentOf(value{text: name.text}).class != schema.DataSecret {
		return value{}
	}
	return w.readFile(name, value{})
}

// reachURL notes a URL as a destination and as read, and reports whether it may be on another machine.
func (w *walker) reachURL(url string) bool {
	outside := w.reach(hostOf(url))
	if outside {
		w.notableReads.add(displayPath(withoutUser(url)))
	} else {
		w.reads.add(displayPath(withoutUser(url)))
	}
	return outside
}

func (w *walker) start(in *invocation, stdin value) value {
	if in.asksForHelp {
		return computed("")
	}
	p := &process{walker: w, invocation: in, input: stdin, carried: stdin.class}
	switch in.syntax {
	case syntaxGitHubAPI:
		p.readGitHubAPI()
	case syntaxXargs:
		p.appendInput()
	}
	for _, setting := range in.settings {
		w.assignText(setting)
	}
	if in.effect == schema.EffectSend && in.roleAt(0) == roleRemote {
		p.carried = higher(p.carried, higher(w.staged, schema.DataInternal)) // a push carries the repository
		if earlier := w.place.Workspace; earlier != nil {
			p.carried = higher(p.carried, earlier.staged)
		}
	}
	args := in.arguments()
	for i, arg := range args {
		if arg.flag == "" && arg.role.endsFlags() {
			p.wrap(arg.role, in.words[i-len(in.options):])
			break
		}
		if arg.flag != "" && arg.role == roleFolder { // only this program runs there
			defer func(dir string) { w.dir = dir }(w.dir)
		}
		p.use(arg)
	}
	if in.stdin != "" {
		p.use(argument{value: value{cmp.Or(stdin.text, gap), stdin.class}, role: in.stdin})
	}
	return p.conclude()
}

// conclude notes what the program does with all that it was given, and returns its output.
func (p *process) conclude() value {
	effect, trust := p.rule.effect, p.rule.trust
	if p.host != "" {
		p.outside = p.reach(hostOf(p.host))
	}
	if effect == schema.EffectSend && p.inside && !p.outside {
		effect, trust = schema.EffectMutate, ""
	}
	if p.fetches {
		p.noteEffect(schema.EffectSend)
		p.noteTrust(schema.TrustExternalData)
	}
	p.noteEffect(effect)
	p.noteTrust(trust)
	p.downloads = p.downloads || p.fetches || trust == schema.TrustExternalData
	p.saveUnderOwnName()
	produced := higher(p.carried, p.rule.data)
	switch {
	case effect == effectUnknown:
		produced = higher(produced, p.runUnknown(p.words, computed(p.carried)).class)
	case effect == schema.EffectSend || p.fetches:
		p.noteSent(p.carried)
		if !p.outside {
			p.implied.add(cmp.Or(p.to, "an address that the command does not name"))
		}
		produced = p.rule.data // the answer does not repeat the request
	case p.inside || trust == schema.TrustExternalData:
		produced = p.rule.data
	}
	for _, target := range p.targets {
		p.writeFile(target, p.content(produced))
	}
	if len(p.printed) > 0 && p.prints == "" {
		return computed(higher(p.rule.data, p.concat(p.printed, "").class))
	}
	return p.content(produced)
}

// content returns as much of the program's output as can be known.
func (p *process) content(class schema.DataClass) value {
	switch {
	case p.prints == printsText:
		text := p.concat(p.words, " ").text
		if strings.ContainsAny(text, `\%`) { // echo and printf may turn these into anything
			text += gap
		}
		return value{text + "\n", class}
	case p.prints == printsInput && len(p.options) == 0 && len(p.contents) == 0:
		return value{cmp.Or(p.input.text, gap), class}
	case p.prints == printsInput && len(p.options) == 0:
		return value{p.concat(p.contents, "").text, class}
	case p.prints == printsNames && len(p.names) > 0:
		return value{gap + "/" + p.concat(p.names, "\n"+gap+"/").text, class}
	case p.rule.effect == schema.EffectRead || len(p.contents) > 0:
		return computed(higher(class, schema.DataInternal))
	}
	return computed(class)
}

// wrap walks the command, script or program that the last operands are.
func (p *process) wrap(is role, words []value) {
	var printed value
	switch is {
	case roleCommand:
		printed = p.run(words, p.input)
	case roleLine:
		printed = p.runScript(p.concat(words, " "), nil)
	case roleScript:
		printed = p.runScript(words[0], words[min(2, len(words)):])
	default:
		printed = p.runProgram(words)
	}
	p.printed = append(p.printed, printed)
	if p.rule.effect == schema.EffectSend {
		p.carried = higher(p.carried, p.concat(words, "").class)
	}
}

func (p *process) runScript(script value, positional []value) value {
	if !script.known() {
		p.unknown = true // what fills the gap is read as code
	}
	if len(positional) > 0 {
		defer func(outer []value) { p.positional = outer }(p.positional)
		p.positional = positional
	}
	defer p.mergeSince(len(p.overwritten))
	if script.class == schema.DataSecret && !script.known() { // its gaps may be the secret
		return p.parseAndRun(strings.ReplaceAll(script.text, gap, gap+redacted), p.input)
	}
	return p.parseAndRun(script.text, p.input)
}

// runProgram walks a file that an interpreter is given. The table may list it by its path.
func (p *process) runProgram(words []value) value {
	if words[0].text == "-" {
		return p.scanCode(p.input, value{})
	}
	for _, name := range []string{words[0].text, "./" + words[0].text} {
		if program := p.table.root.child(name); program != nil && program.isPath {
			return p.start(readArguments(program, words[1:]), p.input)
		}
	}
	return p.runFile(words, p.input)
}
