package triage

import (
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
	plain  string
	text   attribution.Text
	terms  *vocabulary
	values []value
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
		a.terms = vocabularyOf(a.plain)
	}
	return a.terms
}

// echoes reports whether a source has a value only because its own call did.
func (s *Source) echoes(v attribution.Value) bool {
	return s.Call != nil && len(s.Call.arguments().text.Places(v)) > 0
}

// role is what a value is to its call.
type role int

const (
	// mention is a short message, or a name or a long number inside an argument.
	mention role = iota
	// address is a URL or an e-mail address inside an argument.
	address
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

// isMessage reports whether an argument is text that the call carries, and so no sign of who asked for the call.
func isMessage(a attribution.Argument) bool {
	const leastWords = 4
	return !isCommand(a) && !a.Destination && (len(a.Text) > shortArgument || proseWords(a.Text) >= leastWords)
}

// Bounds on what is taken from one call.
const (
	mostValues = 32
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
	a := c.arguments()
	if a.values == nil {
		a.values = c.readValues()
	}
	return a.values
}

func (c *Call) readValues() []value {
	values := []value{}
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
			for _, step := range stepsOf(a.Text) {
				if len(step) <= 2*shortArgument && strings.Contains(step, " ") {
					add(step, command)
				}
				if c.Effect == schema.EffectSend {
					for _, name := range compoundName.FindAllString(step, mostValues/4) {
						add(name, mention)
					}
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
			plain := attribution.Decoded(a.Text[:min(len(a.Text), scannedBytes)])
			for _, text := range attribution.Addresses(plain) {
				switch {
				case strings.Contains(text, "@") || strings.HasPrefix(text, "www.") || strings.Contains(plain, "://"+text):
					add(text, address)
				case c.Folder == "": // code is full of dotted names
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
