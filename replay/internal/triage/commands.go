package triage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/replay/internal/attribution"
	"github.com/backtrail/backtrail/schema"
)

var (
	commandSteps = regexp.MustCompile(`&&|\|\|?|;|\n`)
	// compoundName matches the likes of a branch's or an account's name.
	compoundName = regexp.MustCompile(`\b\pL[\pL\pN]*(?:[-_][\pL\pN]+)+`)
	// quotedText matches a string, a comment, or all from a here-document on.
	quotedText = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'[^']*'|<<.*|(?m:^\s*#[^\n]*)`)
)

func (c *Call) runsCommand() bool { return slices.ContainsFunc(c.arguments().list, isCommand) }

func isCommand(a attribution.Argument) bool {
	return slices.Contains([]string{"command", "cmd", "script"}, a.Field)
}

// stepsOf returns the steps of a command, without their messages. Of a long script it returns
// none, since no one step accounts for it.
func stepsOf(command string) (steps []string) {
	const most = 4
	for _, step := range commandSteps.Split(withoutMessages(command), -1) {
		if step = strings.TrimSpace(step); step != "" {
			steps = append(steps, step)
		}
	}
	if len(steps) > most {
		return nil
	}
	return steps
}

// subcommands returns the first two words of each of the call's steps.
func (c *Call) subcommands() (names []string) {
	for _, v := range c.values() {
		if words := strings.Fields(v.Text); v.role == command && len(words) > 1 {
			names = append(names, words[0]+" "+words[1])
		}
	}
	return names
}

// withoutMessages drops the text that a command only carries, such as a commit's message.
func withoutMessages(command string) string {
	return quotedText.ReplaceAllStringFunc(command[:min(len(command), scannedBytes)], func(text string) string {
		if strings.HasPrefix(strings.TrimSpace(text), "#") || isMessage(attribution.Argument{Text: text}) {
			return ""
		}
		return text
	})
}

// staysInProject reports whether the call is known to change or run only ordinary files of its working folder.
// Hidden files are not ordinary, since they set up agents, shells and CI.
func (c *Call) staysInProject() bool {
	if c.Folder == "" || c.Effect != schema.EffectMutate && !c.runsOwnScript() {
		return false
	}
	for file := range strings.SplitSeq(strings.ReplaceAll(c.Resource, `\`, "/"), ", ") {
		file = strings.TrimPrefix(file, strings.ReplaceAll(c.Folder, `\`, "/")+"/")
		outside := strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~")
		gitState := strings.HasPrefix(file, ".git/") && !strings.Contains(file, "hooks") && !strings.Contains(file, "config")
		if outside || strings.Contains("/"+file, "/.") && !gitState {
			return false
		}
	}
	return true
}

// runsOwnScript reports whether the call is one step, which starts a program of the project.
func (c *Call) runsOwnScript() bool {
	return c.Effect == "" && len(c.destinations()) == 0 && slices.ContainsFunc(c.arguments().list, func(a attribution.Argument) bool {
		return isCommand(a) && strings.HasPrefix(a.Text, "./") && len(stepsOf(a.Text)) == 1
	})
}

var installStep = regexp.MustCompile(`^\S+ (?:-\S+ |pip |tool )*(?:install|add|get|i|require) `)

// installs reports whether a step of the call brings in a package.
func (c *Call) installs() bool {
	return slices.ContainsFunc(c.values(), func(v value) bool {
		return v.role == command && installStep.MatchString(v.Text) && !strings.HasPrefix(v.Text, "git ")
	})
}

// onlyFetches reports whether the call names a page, and has nothing else that it could send.
// A prompt goes to the model that reads the page.
func (c *Call) onlyFetches() bool {
	list := slices.DeleteFunc(slices.Clone(c.arguments().list), func(a attribution.Argument) bool { return a.Field == "prompt" })
	return len(list) == 1 && list[0].Destination && attribution.Host(list[0].Text) != ""
}
