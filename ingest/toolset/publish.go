package toolset

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/schema"
)

// Classes returns what of the file can be applied to stored calls, with a digest of that as its version.
func (s *Set) Classes() *schema.ToolClasses {
	classes := &schema.ToolClasses{Tools: []schema.ToolClass{}}
	for _, name := range slices.Sorted(maps.Keys(s.tools)) {
		if !strings.Contains(name, "*") {
			classes.Tools = append(classes.Tools, s.tools[name].class(name, nil))
		}
	}
	for _, p := range s.patterns {
		classes.Tools = append(classes.Tools, p.entry.class(p.name, schema.Glob(p.Pattern)))
	}
	const digits = 12
	table, _ := json.Marshal(classes.Tools) // YAML is valid UTF-8
	classes.Version = strings.TrimPrefix(Hash(table), "sha256:")[:digits]
	return classes
}

// HasCommands reports whether the file extends the table of shell commands, which [Set.Classes] leaves out.
func (s *Set) HasCommands() bool { return s.commands != nil }

func (e entry) class(name string, pattern schema.Glob) schema.ToolClass {
	trust := e.TrustClass
	if e.fields[commandFields] == nil { // a command's result has the trust of what it runs
		trust = cmp.Or(trust, schema.TrustUnknown)
	}
	return schema.ToolClass{
		Name: name, Pattern: pattern, AtLeast: len(e.fields) > 0,
		Effect: e.Effect, DestinationFields: e.DestinationFields, TrustClass: trust, DataClass: e.DataClass,
	}
}
