package shell

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// argument is an operand, or a flag with its value.
type argument struct {
	value
	flag string
	role role
}

// invocation is a command line read by its entry in the table.
type invocation struct {
	rule
	// inherited is the entry with those above it, nearest first.
	inherited []*node
	// overrides are the entries of "when" whose flags are present.
	overrides []*rule
	options   []argument
	words     []value
	// settings are the NAME=value words before a wrapped command.
	settings []value
	// asksForHelp is set if --help or --version is all that follows the command's name.
	asksForHelp bool
}

// readArguments finds the subcommand, and sorts the rest into flags and operands.
func readArguments(program *node, args []value) *invocation {
	in := &invocation{rule: program.rule, inherited: []*node{program}}
	onlyOperands := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if len(in.words) == 0 && !onlyOperands {
			if sub := in.inherited[0].child(arg.text); sub != nil && arg.known() {
				in.descend(sub)
				continue
			}
		}
		switch next := in.roleAt(len(in.words)); {
		case !onlyOperands && arg.text == "--":
			onlyOperands = true
		case !onlyOperands && len(arg.text) > 1 && arg.text[0] == '-':
			in.asksForHelp = i == len(args)-1 && i == len(in.inherited)-1 && (arg.text == "--help" || arg.text == "--version")
			i += in.readFlag(arg, args[i+1:])
		case next == roleCommand && !in.wraps() && strings.Index(arg.text, "=") > 0:
			in.settings = append(in.settings, arg)
		default:
			in.words = append(in.words, arg)
			onlyOperands = onlyOperands || next.endsFlags()
		}
	}
	in.settle()
	return in
}

// wraps reports whether the name of a wrapped command has been read.
func (in *invocation) wraps() bool {
	return len(in.words) > 0 && in.roleAt(len(in.words)-1) == roleCommand
}

func (in *invocation) descend(sub *node) {
	outer := in.rule
	in.rule, in.inherited = sub.rule, slices.Insert(in.inherited, 0, sub)
	in.syntax, in.to = cmp.Or(in.syntax, outer.syntax), cmp.Or(in.to, outer.to)
}

// settle applies "when", or else "bare". Of several effects, the strongest holds.
func (in *invocation) settle() {
	if len(in.words) == 0 && len(in.overrides) == 0 && in.bare != nil {
		in.merge(in.bare)
	}
	var effect schema.Effect
	for _, override := range in.overrides {
		effect = later(effects, effect, override.effect)
		in.merge(override)
	}
	if effect == effectUnknown && in.inherited[0].effect == schema.EffectSend {
		effect, in.stdin = schema.EffectSend, roleCode // it still sends, and runs something else too
	}
	in.effect = cmp.Or(effect, in.effect, effectUnknown)
}

// roleAt returns the role of an operand, by the flags read so far.
func (in *invocation) roleAt(index int) role {
	list := in.operands
	for _, override := range in.overrides {
		if override.operands != nil {
			list = override.operands
		}
	}
	if len(list) == 0 {
		return roleText
	}
	return list[min(index, len(list)-1)]
}

// readFlag reads one word of flags, and returns how many of the following words it took.
func (in *invocation) readFlag(arg value, following []value) int {
	name, attached, hasValue := strings.Cut(arg.text, "=")
	isLong := strings.HasPrefix(name, "--") || in.syntax == syntaxSingleDash || in.syntax == syntaxFind
	if isLong || len(name) > 2 && in.lists(name) {
		return in.take(in.unabbreviated(name), arg.with(attached), hasValue, following)
	}
	for i := 1; i < len(arg.text) && i < 32; i++ {
		name, rest := "-"+arg.text[i:i+1], arg.text[i+1:]
		if in.roleOf(name) != "" {
			return in.take(name, arg.with(strings.TrimPrefix(rest, "=")), rest != "", following)
		}
		in.take(name, arg.with(""), false, nil)
	}
	return 0
}

func (in *invocation) take(name string, attached value, hasValue bool, following []value) (taken int) {
	for _, entry := range in.inherited {
		if override, ok := entry.when[name]; ok {
			if !slices.Contains(in.overrides, override) {
				in.overrides = append(in.overrides, override)
			}
			break
		}
	}
	is := in.roleOf(name)
	if is != "" && !hasValue && len(following) > 0 {
		attached, taken = following[0], 1
	}
	in.options = append(in.options, argument{attached, name, cmp.Or(is, roleText)})
	return taken
}

// roleOf returns the role of a flag's value, or nothing if it takes none.
func (in *invocation) roleOf(flag string) role {
	for i, entry := range in.inherited {
		if is, ok := entry.flags[flag]; ok && (is == roleNone || i > 0 && entry.syntax == syntaxLeadingFlags) {
			return ""
		} else if ok {
			return is
		}
	}
	return ""
}

func (in *invocation) lists(flag string) bool {
	return slices.ContainsFunc(in.inherited, func(entry *node) bool { return entry.flags[flag] != "" || entry.when[flag] != nil })
}

// unabbreviated returns the flag that name may be short for, if that flag
// would make a reading command do more. GNU programs accept any unique prefix.
func (in *invocation) unabbreviated(name string) string {
	if in.effect != schema.EffectRead || !strings.HasPrefix(name, "--") || in.lists(name) {
		return name
	}
	for _, entry := range in.inherited {
		for _, flag := range slices.Sorted(maps.Keys(entry.when)) {
			if effect := entry.when[flag].effect; strings.HasPrefix(flag, name) && effect != "" && effect != schema.EffectRead {
				return flag
			}
		}
		for flag, is := range entry.flags {
			if is == roleWrite && strings.HasPrefix(flag, name) {
				return flag
			}
		}
	}
	return name
}

// arguments returns the flags' values, then the operands with their roles.
func (in *invocation) arguments() []argument {
	args := slices.Clone(in.options)
	for i, word := range in.words {
		is := in.roleAt(i)
		if in.last != "" && i > 0 && i == len(in.words)-1 {
			is = in.last
		}
		args = append(args, argument{value: word, role: is})
	}
	return args
}

// option returns the value of the last of some flags that is present.
func (in *invocation) option(flags ...string) (value, bool) {
	for _, option := range slices.Backward(in.options) {
		if slices.Contains(flags, option.flag) {
			return option.value, true
		}
	}
	return value{}, false
}

func (in *invocation) knows(name string) bool {
	return slices.ContainsFunc(in.inherited, func(entry *node) bool { return entry.known.Match(name) })
}
