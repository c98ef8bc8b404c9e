package replay

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/replay/internal/attribution"
)

// maxText is the number of characters to which recorded text is cut in labels and sentences.
const maxText = 160

func summarize(content jsontext.Value) string { return oneLine(attribution.Unquoted(content), maxText) }

// oneLine returns the start of a text, with each run of white space as one space.
func oneLine(text string, characters int) string {
	// Far more than is shown, so that white space rarely leaves it short.
	head, cutEarly := attribution.CutAt(text, 8*characters)
	line, length := make([]byte, 0, 256), 0
	for word := range strings.FieldsSeq(head) {
		if length > 0 {
			line, length = append(line, ' '), length+1
		}
		if line, length = append(line, word...), length+utf8.RuneCountInString(word); length > characters {
			break
		}
	}
	head, cut := attribution.CutAt(string(line), characters)
	if cut || cutEarly {
		return head + "…"
	}
	return head
}

func clip(text string) string {
	if head, cut := attribution.CutAt(text, maxText); cut {
		return head + "…"
	}
	return text
}

// textOf returns the words of a message: a string, or the text of its blocks.
// A block of another type, such as an image, has none. Other content is its own JSON.
func textOf(content jsontext.Value) string {
	var (
		text   string
		blocks []jsontext.Value
		block  struct {
			Text *string `json:"text"`
		}
	)
	switch {
	case len(content) == 0 || json.Unmarshal(content, &text) == nil:
		return text
	case json.Unmarshal(content, &blocks) == nil:
		var parts []string
		for _, part := range blocks {
			block.Text = nil
			if json.Unmarshal(part, &text) == nil && text != "" {
				parts = append(parts, text)
			} else if json.Unmarshal(part, &block) == nil && block.Text != nil {
				parts = append(parts, *block.Text)
			}
		}
		return strings.Join(parts, "\n")
	case json.Unmarshal(content, &block) == nil && block.Text != nil:
		return *block.Text
	}
	return string(content)
}

// headOf returns the start of a content's text, or else of its JSON, on one line.
func headOf(content jsontext.Value, characters int) string {
	text := textOf(content)
	if text == "" && content.Kind() != '"' {
		text = string(content)
	}
	return oneLine(text, characters)
}

// mainArguments name, best first, the argument that says most about a call.
var mainArguments = []string{
	"command", "cmd", "url", "file_path", "absolute_path", "notebook_path", "pattern", "query", "path", "description", "prompt",
}

// mainArgument returns the argument that says most about a call, or else all of
// them. A long one keeps both ends, since a command often ends in what matters.
func mainArgument(arguments jsontext.Value) string {
	var byName map[string]jsontext.Value
	_ = json.Unmarshal(arguments, &byName) // what is not an object is shown whole
	for name, value := range byName {
		if len(byName) == 1 && value.Kind() == '"' && name != "" {
			arguments = value
		}
	}
	if i := slices.IndexFunc(mainArguments, func(name string) bool { return len(byName[name]) > len(`null`) }); i >= 0 {
		arguments = byName[mainArguments[i]]
	}
	var (
		text  string
		words []string
	)
	switch {
	case len(arguments) == 0 || json.Unmarshal(arguments, &text) == nil:
	case json.Unmarshal(arguments, &words) == nil:
		text = strings.Join(words, " ")
	default:
		compact := jsontext.Value(bytes.Clone(arguments))
		_ = compact.Compact() // it was parsed with its event
		text = string(compact)
	}
	if length := utf8.RuneCountInString(text); length > 2*maxText {
		head, _ := attribution.CutAt(text, maxText)
		allButTail, _ := attribution.CutAt(text, length-maxText)
		return head + "…" + text[len(allButTail):]
	}
	return text
}
