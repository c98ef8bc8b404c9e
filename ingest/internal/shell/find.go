package shell

import (
	"slices"
	"strings"
)

// runFind walks find, and each command that it runs with {} as the files that it looks for.
func (w *walker) runFind(program *node, args []value, stdin value) value {
	var own []value
	var commands [][]value
	for i := 0; i < len(args); i++ {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, args[i].text) {
			own = append(own, args[i])
			continue
		}
		start := i + 1
		for i < len(args) && args[i].text != ";" && (args[i].text != "+" || args[i-1].text != "{}") {
			i++
		}
		commands = append(commands, args[start:i])
	}
	own = slices.DeleteFunc(own, func(arg value) bool { return arg.text == "(" || arg.text == ")" })
	in := readArguments(program, withoutExclusions(own))
	output := w.start(in, stdin)
	if len(commands) == 0 && len(in.words) == 0 && len(in.options) == 0 {
		return output
	}
	found := w.foundBy(in)
	outputs := []value{output.with(w.concat(found, "\n").text + "\n")}
	for _, command := range commands {
		for _, name := range found {
			outputs = append(outputs, w.run(w.substitute(command, "{}", name), stdin))
		}
	}
	return w.concat(outputs, "")
}

// withoutExclusions drops the tests on names that follow ! or -not, or that are pruned.
func withoutExclusions(args []value) []value {
	var kept []value
	for i := 0; i < len(args); i++ {
		switch text := args[i].text; {
		case (text == "!" || text == "-not") && i+2 < len(args) && isNameTest(args[i+1].text):
			i += 2
		case isNameTest(text) && i+2 < len(args) && args[i+2].text == "-prune":
			i += 2
		case text != "!":
			kept = append(kept, args[i])
		}
	}
	return kept
}

func isNameTest(flag string) bool {
	return slices.Contains([]string{"-name", "-iname", "-path", "-ipath"}, flag)
}

// foundBy returns a path for each folder that find searches and each name that it looks for.
func (w *walker) foundBy(in *invocation) []value {
	folders := in.words
	if len(folders) == 0 {
		folders = []value{{text: "."}}
	}
	var names []string
	for _, option := range in.options {
		if isNameTest(option.flag) {
			names = append(names, "/"+option.text)
		}
	}
	if len(names) == 0 {
		names = []string{""}
	}
	var found []value
	for _, folder := range folders {
		for _, name := range names {
			if !w.spend(len(folder.text) + len(name)) {
				return found
			}
			found = append(found, folder.with(folder.text+"/"+gap+name))
		}
	}
	return found
}

// substitute returns command with item in place of each placeholder.
func (w *walker) substitute(command []value, placeholder string, item value) []value {
	filled := slices.Clone(command)
	for i, word := range filled {
		count := strings.Count(word.text, placeholder)
		if w.spend(len(word.text)+count*len(item.text)) && count > 0 {
			filled[i] = value{strings.ReplaceAll(word.text, placeholder, item.text), higher(word.class, item.class)}
		}
	}
	return filled
}

// appendInput gives the command that xargs runs the words of its input.
func (p *process) appendInput() {
	input := p.input
	if file, ok := p.option("-a", "--arg-file"); ok {
		input = p.readFile(file, input)
	}
	items := p.split(input)
	if len(items) == 0 {
		items = []value{computed(input.class)}
	}
	if len(p.words) == 0 {
		p.words = []value{{text: "echo"}}
	}
	placeholder, replaces := p.option("-I", "-J", "-i", "--replace")
	if !replaces {
		p.words = append(p.words, items...)
		return
	}
	if placeholder.text == "" {
		placeholder.text = "{}"
	}
	for _, item := range items {
		p.printed = append(p.printed, p.run(p.substitute(p.words, placeholder.text, item), value{}))
	}
	p.words = nil
}
