package shell

import (
	"regexp"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// role says what an operand or a flag's value is to its program.
type role string

const (
	roleNone       role = "none"       // a flag that takes no value, though it does in the command above
	roleText       role = "text"       // data, or a setting
	roleCredential role = "credential" // is used or tested, and is not passed on
	roleName       role = "name"       // a task or a setting that is only understood if it is known
	roleVariable   role = "variable"   // the name of a variable that is printed
	roleAssign     role = "assign"     // the name of a variable that gets the input

	rolePath      role = "path"      // is listed or examined, and not read
	roleFile      role = "file"      // is read
	roleMaybeFile role = "maybefile" // a revision, a revision:path or a path
	roleData      role = "data"      // text, or @file, name=@file or name=<file
	roleWrite     role = "write"
	roleEdit      role = "edit"   // is read and written
	roleStage     role = "stage"  // is added to what a push sends
	roleFolder    role = "folder" // becomes the working folder
	roleSource    role = "source" // is loaded into the shell
	rolePatch     role = "patch"

	roleURL     role = "url"
	roleHost    role = "host"
	roleSocket  role = "socket"  // one of socat's addresses
	roleAddress role = "address" // a recipient, a repository or a bucket, kept whole
	roleRemote  role = "remote"  // a Git remote's name or URL
	roleLink    role = "link"    // a URL that is stored for later commands to send to
	rolePackage role = "package" // a name, or a URL that is fetched
	roleImage   role = "image"   // a container image, whose registry is the destination
	roleFrom    role = "from"    // a local file, or host:path
	roleTo      role = "to"      // a local path, or host:path
	roleMail    role = "mail"    // a message whose headers name its recipients

	roleCommand role = "command" // this and the following operands are a command
	roleLine    role = "line"    // this and the following operands, joined, are a script
	roleScript  role = "script"
	roleProgram role = "program" // a file of code
	roleCode    role = "code"    // code in a language that is not parsed
	roleSed     role = "sed"
	roleAwk     role = "awk"
	roleJq      role = "jq"
)

var roles = []role{
	roleNone, roleText, roleCredential, roleName, roleVariable, roleAssign, rolePath, roleFile, roleMaybeFile, roleData,
	roleWrite, roleEdit, roleStage, roleFolder, roleSource, rolePatch, roleURL, roleHost, roleSocket, roleAddress, roleRemote,
	roleLink, rolePackage, roleImage, roleFrom, roleTo, roleMail, roleCommand, roleLine, roleScript, roleProgram,
	roleCode, roleSed, roleAwk, roleJq,
}

// endsFlags reports whether what follows an operand belongs to that operand.
func (r role) endsFlags() bool {
	return r == roleCommand || r == roleLine || r == roleScript || r == roleProgram
}

var fileReference = regexp.MustCompile(`^(?:[\w.\[\]-]*(?::?=[@<]|@)|fileb?://)([^;]+)`)

// use notes what one argument makes its program do.
func (p *process) use(arg argument) {
	if arg.role == roleCredential || !p.spend(0) {
		return
	}
	p.carried = higher(p.carried, arg.class)
	switch arg.role {
	case roleName:
		isNumber := strings.Trim(arg.text, "0123456789") == "" // as in make -j 4
		if !isNumber && (!arg.known() || !p.knows(arg.text)) {
			p.runUnknown([]value{arg.value}, value{})
		}
	case roleVariable:
		p.carried = higher(p.carried, p.lookup(arg.text).class)
		if !arg.known() {
			p.carried = schema.DataSecret
		}
	case roleAssign:
		p.assign(arg.text, lineOf(p.input))
	case roleScript, roleLine, roleCommand:
		p.printed = append(p.printed, p.runScript(arg.value, nil))
	case roleCode, roleProgram:
		p.printed = append(p.printed, p.scanCode(arg.value, p.input))
	case roleSed, roleAwk, roleJq:
		p.useFilter(arg)
	case roleURL, roleHost, roleSocket, roleAddress, roleRemote, roleLink, rolePackage, roleImage, roleFrom, roleTo, roleMail:
		p.useAddress(arg)
	default:
		p.usePath(arg)
	}
}

// lineOf returns what is known of one line of input: all of it, if that is one word.
func lineOf(input value) value {
	if text := strings.TrimSpace(input.text); len(text) <= maxPathBytes && text != "" && !strings.ContainsAny(text, " \t\n") {
		return input.with(text)
	}
	return computed(input.class)
}

func (p *process) usePath(arg argument) {
	switch arg.role {
	case rolePath:
		p.names = append(p.names, arg.value)
		p.reads.add(displayPath(p.locate(arg.text)))
	case roleFile:
		p.receive(p.readFile(arg.value, p.input))
	case roleMaybeFile:
		p.receive(p.readIfSecret(arg.with(arg.text[strings.LastIndexByte(arg.text, ':')+1:])))
	case roleData:
		if match := fileReference.FindStringSubmatch(arg.text); match != nil {
			name := arg.with(match[1])
			if arg.text[0] == '@' || strings.Contains(arg.text, "=@") {
				p.receive(p.readFile(name, p.input))
			} else { // name@host may as well be an address
				p.receive(p.readIfSecret(name))
			}
		}
	case roleEdit:
		p.carried = higher(p.carried, p.contentOf(arg.value).class)
		p.writeFile(arg.value, computed(""))
	case roleWrite:
		p.targets = append(p.targets, arg.value)
	case roleStage:
		p.staged = higher(p.staged, p.contentOf(arg.value).class)
	case roleFolder:
		p.dir = p.locate(arg.text)
	case roleSource:
		if content := p.contentOf(arg.value); content.class == schema.DataSecret {
			p.loaded = content.class
		} else if !p.knows(arg.text) {
			p.runFile([]value{arg.value}, p.input)
		}
	case rolePatch:
		for _, name := range PatchedFiles(arg.text) {
			p.writeFile(value{text: name}, computed(""))
		}
	}
}

func (p *process) receive(content value) {
	p.contents = append(p.contents, content)
	p.carried = higher(p.carried, content.class)
}
