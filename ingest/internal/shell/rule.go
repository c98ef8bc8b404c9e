package shell

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/backtrail/backtrail/ingest/internal/wildcard"
	"github.com/backtrail/backtrail/ingest/internal/yamlmap"
)

const (
	syntaxSingleDash   = "single_dash"   // -name is one flag, and not four
	syntaxLeadingFlags = "leading_flags" // its flags mean nothing after a subcommand
	syntaxFind         = "find"
	syntaxXargs        = "xargs"
	syntaxGitHubAPI    = "github_api"

	printsText  = "text"
	printsInput = "input"
	printsNames = "names"
	printsSaved = "saved" // to a file or a folder that is named after its source
)

// readRule reads an entry's settings. Those under "when" and "bare" are not outermost.
func readRule(node *yaml.Node, outermost bool) (*rule, error) {
	settings, err := yamlmap.Members(node, "its settings must be a mapping, such as {effect: read}")
	if err != nil {
		return nil, err
	}
	r := new(rule)
	for _, setting := range settings {
		if key := setting.Key; !outermost && (key == "when" || key == "bare" || key == "flags" || key == "known") {
			return nil, yamlmap.ErrorAt(setting.Line, "%s cannot be inside when or bare", key)
		}
		if err := r.read(setting); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *rule) read(setting yamlmap.Member) (err error) {
	switch setting.Key {
	case "effect":
		return yamlmap.Word(setting, &r.effect, effects...)
	case "trust_class":
		return yamlmap.Word(setting, &r.trust, trustClasses...)
	case "data_class":
		return yamlmap.Word(setting, &r.data, dataClasses...)
	case "last":
		return yamlmap.Word(setting, &r.last, roles...)
	case "stdin":
		return yamlmap.Word(setting, &r.stdin, roleText, roleScript, roleCode, rolePatch, roleMail)
	case "syntax":
		return yamlmap.Word(setting, &r.syntax, syntaxSingleDash, syntaxLeadingFlags, syntaxFind, syntaxXargs, syntaxGitHubAPI)
	case "prints":
		return yamlmap.Word(setting, &r.prints, printsText, printsInput, printsNames, printsSaved)
	case "to":
		r.to, err = readText(setting)
	case "host":
		r.host, err = readText(setting)
	case "known":
		names, ok := yamlmap.List(setting.Value)
		if !ok {
			return yamlmap.ErrorAt(setting.Line, "known must be a list of names, such as [test, lint]")
		}
		r.known = wildcard.CompileAll(names)
	case "operands":
		r.operands, err = readRoles(setting)
	case "flags":
		r.flags, err = readByFlag(setting, func(flag yamlmap.Member) (role, error) {
			is := roleText
			err := yamlmap.Word(flag, &is, roles...)
			return is, err
		})
	case "when":
		r.when, err = readByFlag(setting, func(flag yamlmap.Member) (*rule, error) { return readRule(flag.Value, false) })
	case "bare":
		r.bare, err = readRule(setting.Value, false)
	default:
		err = yamlmap.ErrorAt(setting.Line, "unknown key %q: use effect, trust_class, data_class, operands, last, "+
			"flags, when, bare, stdin, known, to, host, syntax or prints", setting.Key)
	}
	return err
}

func readText(setting yamlmap.Member) (string, error) {
	var text string
	if setting.Value.Decode(&text) != nil {
		return "", yamlmap.ErrorAt(setting.Line, "%s must be text", setting.Key)
	}
	return text, nil
}

func readRoles(setting yamlmap.Member) ([]role, error) {
	names, ok := yamlmap.List(setting.Value)
	if !ok {
		return nil, yamlmap.ErrorAt(setting.Line, "operands must be a list of roles, such as [text, file]")
	}
	list := make([]role, len(names))
	for i, name := range names {
		one := yamlmap.Member{Key: "an operand", Line: setting.Line, Value: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: name}}
		if err := yamlmap.Word(one, &list[i], roles...); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// readByFlag reads a mapping whose keys are flags, with | between those that mean the same.
func readByFlag[V any](setting yamlmap.Member, read func(yamlmap.Member) (V, error)) (map[string]V, error) {
	entries, err := yamlmap.Members(setting.Value, setting.Key+" must be a mapping with keys such as -o|--output")
	if err != nil {
		return nil, err
	}
	byFlag := map[string]V{}
	for _, entry := range entries {
		meaning, err := read(entry)
		if err != nil {
			return nil, err
		}
		for flag := range strings.SplitSeq(entry.Key, "|") {
			if flag = strings.TrimSpace(flag); !strings.HasPrefix(flag, "-") {
				return nil, yamlmap.ErrorAt(entry.Line, "the flag %q does not start with a dash", flag)
			}
			byFlag[flag] = meaning
		}
	}
	return byFlag, nil
}
