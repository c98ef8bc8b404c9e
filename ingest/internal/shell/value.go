package shell

import (
	"regexp"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// Private-use characters stand in a value's text for what is not there.
const (
	// gap stands for text that is only known when the command runs.
	gap = "\uE000"
	// redacted stands for a redaction marker, whose brackets and colons would
	// otherwise be read as part of a URL or of the shell's syntax.
	redacted = "\uE001"
)

var marker = regexp.MustCompile(`\[secret:[^\s:\[\]]{1,64}:[^\s:\[\]]{1,128}\]`)

// value is a word, a variable, a file's content or a command's output.
type value struct {
	text string
	// class is that of the data that went into the value. Typed text has none.
	class schema.DataClass
}

func literal(text string) value { return typed(marker.ReplaceAllLiteralString(text, redacted)) }

// typed is like literal, for text whose markers are already replaced.
func typed(text string) value {
	if strings.Contains(text, redacted) {
		return value{text, schema.DataSecret}
	}
	return value{text: text}
}

func computed(class schema.DataClass) value { return value{gap, class} }

func (v value) known() bool { return !strings.Contains(v.text, gap) }

func (v value) with(text string) value { return value{text, v.class} }

func join(values []value, separator string) value {
	var joined value
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i], joined.class = v.text, higher(joined.class, v.class)
	}
	joined.text = strings.Join(texts, separator)
	return joined
}

var forPeople = strings.NewReplacer(gap, "…", redacted, "[secret]")

// display returns text for people, or nothing if too little of it is known.
func display(text string) string {
	if strings.Contains(text, gap) && strings.Trim(text, gap+"/.") == "" {
		return ""
	}
	return forPeople.Replace(text)
}
