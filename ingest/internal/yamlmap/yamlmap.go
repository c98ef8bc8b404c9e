// Package yamlmap reads the mappings of a YAML file that people write, with
// errors that name the line.
package yamlmap

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Member is one key of a YAML mapping.
type Member struct {
	Key   string
	Line  int
	Value *yaml.Node
}

// Members lists a mapping in the order of its lines, with aliases and merges
// resolved. Null is an empty mapping; anything else gets the complaint.
func Members(node *yaml.Node, complaint string) ([]Member, error) {
	if IsNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, ErrorAt(node.Line, "%s", complaint)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		if first, twice := lines[pair[0].Value]; twice {
			return nil, ErrorAt(pair[0].Line, "%q is given twice, first on line %d", pair[0].Value, first)
		}
		lines[pair[0].Value] = pair[0].Line
	}
	var values map[string]yaml.Node
	if node.Decode(&values) != nil {
		return nil, ErrorAt(node.Line, "%s", complaint)
	}
	var list []Member
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		if value.Alias != nil {
			value = *value.Alias
		}
		line, own := lines[key]
		if !own {
			line = value.Line
		}
		list = append(list, Member{key, line, &value})
	}
	slices.SortStableFunc(list, func(a, b Member) int { return a.Line - b.Line })
	return list, nil
}

// IsNull reports whether node is empty or null.
func IsNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// LineError is a fault at a line of the file.
type LineError struct {
	Line    int
	message string
}

func (e *LineError) Error() string { return e.message }

// ErrorAt returns a [LineError].
func ErrorAt(line int, format string, args ...any) error {
	return &LineError{line, fmt.Sprintf(format, args...)}
}

// Word reads one of words, in any letter case. Null leaves into as it is.
func Word[T ~string](setting Member, into *T, words ...T) error {
	if IsNull(setting.Value) {
		return nil
	}
	var names []string
	for _, word := range words {
		if strings.ToLower(strings.TrimSpace(setting.Value.Value)) == string(word) {
			*into = word
			return nil
		}
		names = append(names, string(word))
	}
	if setting.Value.Kind != yaml.ScalarNode {
		return ErrorAt(setting.Line, "%s must be one word of %s", setting.Key, strings.Join(names, ", "))
	}
	return ErrorAt(setting.Line, "%s is %q, which is not one of %s", setting.Key, setting.Value.Value, strings.Join(names, ", "))
}

// List reads a list, or one string with commas between its items, and leaves
// out the blank ones. It reports false for any other value.
func List(node *yaml.Node) ([]string, bool) {
	var written, items []string
	if node.Kind == yaml.ScalarNode && !IsNull(node) {
		written = strings.Split(node.Value, ",")
	} else if node.Decode(&written) != nil {
		return nil, false
	}
	for _, item := range written {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items, true
}
