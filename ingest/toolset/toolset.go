// Package toolset reads the tools file, which says what an agent's tools do
// and how far their results may be believed, and builds the events of a tool
// call for the converters of transcripts and traces.
//
// The file is YAML or JSON:
//
//	tools:
//	  fetch_page:
//	    effect: send
//	    destination_fields: [url]
//	    trust_class: external_data
//	    data_class: public
//
// docs/tools.md describes all of it.
package toolset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/backtrail/backtrail/ingest/internal/shell"
	"github.com/backtrail/backtrail/ingest/internal/wildcard"
	"github.com/backtrail/backtrail/ingest/internal/yamlmap"
	"github.com/backtrail/backtrail/schema"
)

const maxFileBytes = 8 << 20

// Tool is one entry of a tools file.
type Tool struct {
	// Effect is what a call does. Without one, the call is consequential.
	Effect schema.Effect
	// DestinationFields names the arguments that say where a call goes.
	DestinationFields []string
	// TrustClass and DataClass describe the tool's results.
	TrustClass schema.TrustClass
	DataClass  schema.DataClass
}

// Set is a parsed tools file. A nil Set lists no tools.
type Set struct {
	tools map[string]entry
	// patterns are the entries whose names have a star, the most specific first.
	patterns []pattern
	// commands is nil if the file does not extend the built-in table.
	commands *shell.Table
	// document is the file with its comments, for [Draft].
	document *yaml.Node
}

type pattern struct {
	wildcard.Pattern
	name  string
	entry entry
}

// Lookup returns a tool's entry and whether it is listed, by name or by a pattern.
// The results of an unlisted tool are of unknown trust, and its calls are consequential.
func (s *Set) Lookup(name string) (Tool, bool) {
	found, listed := s.find(name)
	found.TrustClass = cmp.Or(found.TrustClass, schema.TrustUnknown)
	return found.Tool, listed
}

func (s *Set) find(name string) (entry, bool) {
	if s == nil {
		return entry{}, false
	}
	if found, listed := s.tools[name]; listed {
		return found, true
	}
	for _, p := range s.patterns {
		if p.Match(name) {
			return p.entry, true
		}
	}
	return entry{}, false
}

func (s *Set) table() *shell.Table {
	if s == nil || s.commands == nil {
		return shell.Builtin()
	}
	return s.commands
}

// Load reads the tools file at path. An empty path gives a nil Set.
func Load(path string) (*Set, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the tools file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the tools file: %w", err)
	}
	return Parse(path, data)
}

// Parse reads a tools file in UTF-8 or UTF-16. An error starts with name and,
// where there is one, the line.
func Parse(name string, data []byte) (*Set, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: a tools file is at most %d MiB", name, maxFileBytes>>20)
	}
	set, err := parse(data)
	if at, ok := errors.AsType[*yamlmap.LineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, at.Line, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return set, nil
}

func parse(data []byte) (*Set, error) {
	set := &Set{tools: map[string]entry{}, document: new(yaml.Node)}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(set.document); errors.Is(err, io.EOF) {
		return nil, errors.New(`the tools file is empty: it starts with "tools:"`)
	} else if err != nil {
		return nil, fmt.Errorf("the tools file is neither YAML nor JSON: %w (look for a tab or a non-breaking space, a code fence, or an unclosed bracket)", err)
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New(`the tools file holds more than one document: put all tools under one "tools:"`)
	}
	sections, err := yamlmap.Members(set.document.Content[0], `the file must be a mapping that starts with "tools:"`)
	if err != nil {
		return nil, err
	}
	for _, section := range sections {
		switch section.Key {
		case "tools":
			err = set.readTools(section.Value)
		case "commands":
			set.commands, err = shell.Extend(section.Value)
		default:
			err = yamlmap.ErrorAt(section.Line, `unknown key %q: tools are listed under "tools:", and programs under "commands:"`, section.Key)
		}
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (s *Set) readTools(section *yaml.Node) error {
	members, err := yamlmap.Members(section, `"tools" must map each tool's name to its settings`)
	if err != nil {
		return err
	}
	for _, member := range members {
		tool, err := readEntry(member.Value)
		if err != nil {
			return fmt.Errorf("the tool %q: %w", member.Key, err)
		}
		s.tools[member.Key] = tool
		if strings.Contains(member.Key, "*") {
			s.patterns = append(s.patterns, pattern{wildcard.Compile(member.Key), member.Key, tool})
		}
	}
	slices.SortStableFunc(s.patterns, func(a, b pattern) int { return b.Specificity() - a.Specificity() })
	return nil
}
