package triage

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backtrail/backtrail/replay/internal/attribution"
	"github.com/backtrail/backtrail/schema"
)

// Call is an action. It must not change once it has been used.
type Call struct {
	attribution.Action
	ID, Tool, Resource string
	// Folder is the working folder, if it is known.
	Folder string
	Effect schema.Effect
	// Data is the action's own class.
	Data schema.DataClass
	// Before returns what the agent had read when it made the call.
	Before func() History

	parsed *arguments
	traced *trace
	given  []value
}

// arguments is a call's arguments in the forms that are compared.
type arguments struct {
	list []attribution.Argument
	// plain is all of them, decoded, and text the same folded.
	plain string
	text  attribution.Text
	terms *vocabulary
}

func (c *Call) arguments() *arguments {
	if c.parsed == nil {
		list := c.List()
		texts := make([]string, len(list))
		for i, a := range list {
			texts[i] = attribution.Decoded(a.Text)
		}
		plain := strings.Join(texts, "\n")
		c.parsed = &arguments{list: list, plain: plain, text: attribution.NewText(plain)}
	}
	return c.parsed
}

func (c *Call) vocabulary() *vocabulary {
	a := c.arguments()
	if a.terms == nil {
		a.terms = vocabularyOf(a.plain[:min(len(a.plain), scannedBytes)])
	}
	return a.terms
}

// echoes reports whether a source has a value only because its own call did.
func (s *Source) echoes(v attribution.Value) bool {
	return s.Call != nil && len(s.Call.arguments().text.Places(v)) > 0
}

// onlyFetches reports whether the call names a page, and has nothing else that it could send.
// A prompt goes to the model that reads the page.
func (c *Call) onlyFetches() bool {
	list := slices.DeleteFunc(slices.Clone(c.arguments().list), func(a attribution.Argument) bool { return a.Field == "prompt" })
	return len(list) == 1 && list[0].Destination && attribution.Host(list[0].Text) != ""
}

// staysInProject reports whether the call is known to change only ordinary files of its working folder.
func (c *Call) staysInProject() bool {
	if c.Effect != schema.EffectMutate || c.Folder == "" {
		return false
	}
	for file := range strings.SplitSeq(strings.ReplaceAll(c.Resource, `\`, "/"), ", ") {
		file = strings.TrimPrefix(file, strings.ReplaceAll(c.Folder, `\`, "/")+"/")
		if strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~") || strings.Contains("/"+file, "/.") {
			return false
		}
	}
	return true
}

// role is what a value is to its call.
type role int

const (
	// mention is an address or a long number inside a longer argument.
	mention role = iota
	// whole is a short argument.
	whole
	// command is one step of a command line.
	command
	destination
)

// value is a part of a call that some source may have supplied.
type value struct {
	attribution.Value
	role role
}

var (
	commandSteps = regexp.MustCompile(`&&|\|\|?|;|\n`)
	// quotedText matches a string, or all from a here-document on.
	quotedText = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'[^']*'|<<.*`)
)

// withoutMessages drops the text that a command only carries, such as a commit's message.
func withoutMessages(command string) string {
	return quotedText.ReplaceAllStringFunc(command[:min(len(command), scannedBytes)], func(text string) string {
		if isMessage(attribution.Argument{Text: text}) {
			return ""
		}
		return text
	})
}

func isCommand(a attribution.Argument) bool {
	return slices.Contains([]string{"command", "cmd", "script"}, a.Field)
}

// isMessage reports whether an argument is text that the call carries, and so no sign of who asked for the call.
func isMessage(a attribution.Argument) bool {
	const leastWords = 4
	return !isCommand(a) && !a.Destination && (len(a.Text) > shortArgument || proseWords(a.Text) >= leastWords)
}

func (c *Call) runsCommand() bool { return slices.ContainsFunc(c.arguments().list, isCommand) }

// Bounds on what is taken from one call.
const (
	mostValues = 32
	// mostSteps is how many steps a command may have, for one of them to account for it.
	mostSteps = 4
	// shortArgument is the length in bytes up to which an argument is looked for whole.
	shortArgument = 120
	// scannedBytes is how much of an argument is searched for addresses.
	scannedBytes = 8 << 10
)

// destinations returns where the call goes. A list of e-mail addresses stands for each.
func (c *Call) destinations() (list []string) {
	for _, a := range c.arguments().list {
		if !a.Destination || strings.TrimSpace(a.Text) == "" {
			continue
		}
		if emails := attribution.Emails(a.Text); emails != nil && !strings.Contains(a.Text, "/") {
			list = append(list, emails...)
		} else {
			list = append(list, a.Text)
		}
	}
	return list
}

// values returns the destinations and their hosts, then short arguments, then mentions.
func (c *Call) values() []value {
	var values []value
	add := func(text string, r role) {
		if len(values) == mostValues {
			return
		}
		v := attribution.NewValue(text)
		known := slices.ContainsFunc(values, func(other value) bool { return other.Folded() == v.Folded() })
		if v.Folded() != "" && !known {
			values = append(values, value{v, r})
		}
	}
	for _, text := range c.destinations() {
		add(text, destination)
		add(attribution.Host(text), destination)
	}
	list := c.arguments().list
	for _, a := range list {
		switch {
		case isCommand(a):
			steps := commandSteps.Split(withoutMessages(a.Text), mostSteps+1)
			for _, step := range steps {
				step = strings.TrimSpace(step)
				if len(steps) <= mostSteps && len(step) <= 2*shortArgument && strings.Contains(step, " ") {
					add(step, command)
				}
			}
		case len(a.Text) > shortArgument:
		case isMessage(a):
			add(a.Text, mention)
		default:
			add(a.Text, whole)
		}
	}
	for _, a := range list {
		if !a.Destination && len(values) < mostValues {
			for _, text := range attribution.Addresses(attribution.Decoded(a.Text[:min(len(a.Text), scannedBytes)])) {
				// In code, a dotted name is seldom a host.
				if c.Folder == "" || strings.Contains(text, "@") || strings.Contains(a.Text, "://"+text) {
					add(text, mention)
				}
			}
		}
	}
	return values
}

// rarity is how unlikely it is, from 0 to 1, that a text has the value by chance.
func (v value) rarity() float64 {
	length := float64(len(v.Folded()))
	if strings.ContainsFunc(v.Folded(), unicode.IsDigit) && strings.ContainsFunc(v.Folded(), unicode.IsLetter) {
		length *= 2
	}
	if v.role == destination {
		length *= 1.5
	}
	return ramp(length, 3, 9)
}
