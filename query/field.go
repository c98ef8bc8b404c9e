package query

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/internal/ledger/arguments"
	"github.com/backtrail/backtrail/schema"
)

// field is a condition NAME=VALUE.
type field struct{ name, value string }

// CutCondition splits NAME=VALUE. White space round the value is part of it,
// unless there is some before the = too.
func CutCondition(condition string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(condition, "=")
	if strings.TrimRightFunc(name, unicode.IsSpace) != name {
		value = strings.TrimSpace(value)
	}
	return strings.TrimSpace(name), value, ok
}

func newField(name, value string) field {
	switch {
	case name == "role":
		value = strings.ToLower(strings.TrimSpace(value))
	case enumerations[name] != nil:
		value = strings.TrimSpace(value)
	}
	return field{name, value}
}

// findsQuarantined reports whether the field names one thing, of which no record may be passed over.
func (c field) findsQuarantined() bool { return c.name == "id" || c.name == "operation_id" }

// operationsNamed returns the operations that a quarantined record names, as far as it can be read.
func operationsNamed(record *schema.Record) (ids []string) {
	for _, key := range record.AppendKeys(nil) {
		if key.Kind == schema.ByOperation {
			ids = append(ids, key.Value)
		}
	}
	return ids
}

func (c field) isPayload() bool {
	first, _, _ := strings.Cut(c.name, ".")
	return first == "content" || first == "input" || c.name == "source_id" && arguments.Quoted(c.value)
}

// holds takes identity from the channel, whatever the event itself says.
func (c field) holds(record *schema.Record, event jsontext.Value) bool {
	switch c.name {
	case "id":
		return record.ID == c.value
	case "role":
		return string(record.Role) == c.value
	case "producer":
		return record.Producer == c.value
	case "principal":
		return record.Event != nil && record.Event.Common().Principal == c.value
	}
	if record.Event == nil {
		return c.name == "operation_id" && slices.Contains(operationsNamed(record), c.value)
	}
	return anyAt(event, "."+c.name, c.equals)
}

// anyAt reports whether found holds for a value at a path, which is empty or starts
// with a dot. It looks in every item of a list, and a member's name may itself have dots.
func anyAt(value jsontext.Value, path string, found func(jsontext.Value) bool) bool {
	kind := value.Kind()
	if kind != '[' && path == "" {
		return found(value)
	} else if kind != '{' && kind != '[' {
		return false
	}
	items := jsontext.NewDecoder(bytes.NewBuffer(value))
	if _, err := items.ReadToken(); err != nil {
		return false
	}
	for {
		rest, onPath := path, true
		if kind == '{' {
			name, err := items.ReadToken()
			if err != nil || name.Kind() != '"' {
				return false
			}
			rest, onPath = strings.CutPrefix(path, "."+name.String())
		}
		item, err := items.ReadValue()
		if err != nil {
			return false
		}
		if onPath && (rest == "" || rest[0] == '.') && anyAt(item, rest, found) {
			return true
		}
	}
}

func (c field) equals(scalar jsontext.Value) bool {
	if kind := scalar.Kind(); kind != '"' {
		return kind != '{' && string(scalar) == c.value
	}
	text, _ := jsontext.AppendUnquote(nil, scalar) // a decoder has checked it
	if enumerations[c.name] != nil {
		return strings.EqualFold(strings.TrimSpace(string(text)), c.value)
	}
	return string(text) == c.value
}
