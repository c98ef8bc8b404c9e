package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/backtrail/backtrail/schema"
)

var (
	secretName = regexp.MustCompile(`(?i)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?)(_|$)|` +
		`_(KEY|PASS|PWD|PAT|AUTH|DSN|COOKIE)(_|$)|^(DATABASE|DB|POSTGRES|MYSQL|MONGO|MONGODB|REDIS)_UR[LI]$|CONNECTION_STRING`)
	// aboutSecret matches the names that say where a secret is, or count something.
	aboutSecret = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|SOCK|NAME|COUNT|LIMIT|TYPE|TTL|ENDPOINT)$|PUBLIC|` +
		`^GOOGLE_APPLICATION_CREDENTIALS$|(PAGE|NEXT|CACHE|SORT)_(TOKEN|KEY)$`)
	// steering matches the variables that make a known program run other code, or connect elsewhere.
	steering = regexp.MustCompile(`^(PATH|ENV|BASH_ENV|PROMPT_COMMAND|PS4|ZDOTDIR|(LD|DYLD)_\w+|\w*(PAGER|EDITOR|ASKPASS)|` +
		`VISUAL|BROWSER|LESS(OPEN|CLOSE)|GIT_(SSH\w*|EXTERNAL_DIFF|EXEC_PATH|PROXY_COMMAND|CONFIG\w*)|GH_HOST|DOCKER_HOST|` +
		`RIPGREP_CONFIG_PATH|PERL5OPT|(?i:(https?|all)_proxy))$`)
	harmlessSetting = regexp.MustCompile(`^(|cat|true|:|less|/dev/null|\d|` + inheritedPath + `(:.*)?)$`)
)

// inheritedPath stands for $PATH, so that adding to its end can be told from adding to its start.
const inheritedPath = "/usr/bin"

func isSecretName(name string) bool {
	return secretName.MatchString(name) && !aboutSecret.MatchString(name)
}

// variables holds what the command itself has assigned.
type variables struct {
	values     map[string]value
	arrays     map[string][]value
	positional []value
	// overwritten lists the earlier values of variables, oldest first.
	overwritten []binding
	// loaded is the class of the files that were loaded into the environment.
	loaded schema.DataClass
}

type binding struct {
	name string
	value
}

func newVariables() variables {
	return variables{
		values: map[string]value{"HOME": {text: "~"}, "PWD": {text: "."}, "PATH": {text: inheritedPath}},
		arrays: map[string][]value{},
	}
}

func (v *variables) lookup(name string) value {
	if assigned, ok := v.values[name]; ok {
		return assigned
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(v.positional) {
		return v.positional[n-1]
	}
	switch {
	case name == "@" || name == "*":
		var class schema.DataClass
		for _, arg := range v.positional[:min(len(v.positional), maxIterations)] {
			class = higher(class, arg.class)
		}
		return computed(class)
	case !syntax.ValidName(name):
		return computed("")
	case isSecretName(name):
		return computed(schema.DataSecret)
	}
	return computed(v.loaded)
}

// mergeSince ends a branch: a variable that it changed may hold either value.
func (v *variables) mergeSince(start int) {
	for _, old := range v.overwritten[start:] {
		if now := v.values[old.name]; now != old.value {
			v.values[old.name] = computed(higher(old.class, now.class))
			delete(v.arrays, old.name)
		}
	}
}

func (w *walker) assign(name string, v value) {
	if !v.known() && isSecretName(name) {
		v.class = schema.DataSecret
	}
	if steering.MatchString(name) && w.spend(len(v.text)) && !harmlessSetting.MatchString(v.text) {
		w.runUnknown([]value{v}, value{})
		w.scanCode(v, value{})
	}
	if old, ok := w.values[name]; ok {
		w.overwritten = append(w.overwritten, binding{name, old})
	}
	w.values[name] = v
	delete(w.arrays, name)
}

// assignText takes a word of the form NAME=value, and reports whether it is one.
func (w *walker) assignText(word value) bool {
	name, text, ok := strings.Cut(word.text, "=")
	if ok = ok && syntax.ValidName(name); ok {
		w.assign(name, word.with(text))
	}
	return ok
}

func (w *walker) assignment(a *syntax.Assign, stdin value) value {
	if a.Name == nil {
		return value{}
	}
	name, v := a.Name.Value, w.word(a.Value, stdin)
	var items []value
	if a.Array != nil {
		for _, element := range a.Array.Elems {
			if element.Index != nil {
				w.wordsIn(element.Index, stdin)
			}
			if element.Value != nil {
				items = append(items, w.fields([]*syntax.Word{element.Value}, stdin)...)
			}
		}
		v = computed(w.concat(items, "").class)
	}
	if a.Index != nil {
		w.wordsIn(a.Index, stdin)
		v = computed(higher(v.class, w.lookup(name).class))
	}
	if a.Append {
		v, items = w.concat([]value{w.lookup(name), v}, ""), nil
	}
	w.assign(name, v)
	if items != nil {
		w.arrays[name] = items
	}
	return v
}
