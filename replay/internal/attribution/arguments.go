package attribution

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// argument is one string or number in an action's content.
type argument struct {
	field, value string
	destination  bool
	// listed is set for one of [Action.Destinations].
	listed bool
}

// listedField is the field of [Action.Destinations].
const listedField = "destinations"

// values lists the action's arguments, and then its listed destinations.
func (a Action) values() []argument {
	arguments := readArguments(a.Arguments, a.DestinationFields)
	for _, value := range a.Destinations {
		arguments = append(arguments, argument{field: listedField, value: value, destination: true, listed: true})
	}
	return arguments
}

// wholeContent is the field of an argument that is in no object.
const wholeContent = "content"

// subscript matches what a JSONPath has beyond a dotted path.
var subscript = regexp.MustCompile(`^\$\.|\[[0-9*]*\]|\.\*`)

// readArguments lists the arguments in their order. An object that was recorded
// as a string of JSON, as model APIs give it, is read as the object.
func readArguments(content jsontext.Value, destinationFields []string) []argument {
	if content.Kind() == '"' {
		if inner := jsontext.Value(render(content)); inner.Kind() == '{' && inner.IsValid() {
			content = inner
		}
	}
	destinations := make(map[string]bool, len(destinationFields))
	for _, field := range destinationFields {
		destinations[field] = true
		if strings.ContainsAny(field, "$[*") {
			destinations[subscript.ReplaceAllString(field, "")] = true
		}
	}
	r := argumentReader{decoder: newDecoder(content), destinations: destinations}
	r.read("", content.Kind() != '{' && destinations[wholeContent])
	return r.arguments
}

type argumentReader struct {
	decoder      *jsontext.Decoder
	destinations map[string]bool
	arguments    []argument
}

// maxFieldBytes bounds a path, which is repeated for every member under it.
const maxFieldBytes = 1024

// read takes one value, and reports whether it was well formed.
func (r *argumentReader) read(field string, destination bool) bool {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return false
	}
	switch kind := token.Kind(); kind {
	case '"', '0':
		if field == "" {
			field = wholeContent
		}
		r.arguments = append(r.arguments, argument{field: field, value: token.String(), destination: destination})
	case '{', '[':
		for !slices.Contains([]jsontext.Kind{'}', ']'}, r.decoder.PeekKind()) {
			member := field
			if kind == '{' {
				name, err := r.decoder.ReadToken()
				if err != nil {
					return false
				}
				if field == "" {
					member = name.String()
				} else if len(field) <= maxFieldBytes {
					member = field + "." + name.String()
				}
			}
			if !r.read(member, destination || len(member) <= maxFieldBytes && r.destinations[member]) {
				return false
			}
		}
		_, err = r.decoder.ReadToken()
	}
	return err == nil
}

// render gives a content's text: a string as it reads, and anything else as its
// names and values, unquoted.
func render(content jsontext.Value) string {
	if text, ok := unquote(content); ok {
		return text
	}
	var out strings.Builder
	decoder, separator := newDecoder(content), ""
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return out.String()
		}
		switch token.Kind() {
		case '{', '}', '[', ']':
			continue
		}
		out.WriteString(separator)
		out.WriteString(token.String())
		separator = ", "
		if kind, n := decoder.StackIndex(decoder.StackDepth()); kind == '{' && n%2 == 1 {
			separator = ": "
		}
	}
}

// Unquoted returns the text of a string, and the JSON of any other content.
func Unquoted(content jsontext.Value) string {
	if text, ok := unquote(content); ok {
		return text
	}
	return string(content)
}

func unquote(content jsontext.Value) (string, bool) {
	if content.Kind() != '"' {
		return "", false
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, 2048), bytes.TrimSpace(content))
	return string(text), err == nil
}

func newDecoder(content jsontext.Value) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
