package schema

import (
	"errors"
	"fmt"
	"slices"
)

// TypeTools is the type of the event that publishes [ToolClasses].
const TypeTools Type = "backtrail.tools"

const toolsFormat = 1

// ToolClasses gives the classes of imported tool calls, in place of those that they
// were stored with. The last in a ledger holds for all of it, earlier events too.
type ToolClasses struct {
	// Version names the table for people.
	Version string `json:"version"`
	// Tools is in order of precedence: the first entry that matches a tool classes it.
	Tools []ToolClass `json:"tools"`
}

// ToolClass is one entry of [ToolClasses].
type ToolClass struct {
	// Name is a tool's name. If Pattern is set, that decides instead, and Name is how it was written.
	Name    string `json:"name"`
	Pattern Glob   `json:"pattern,omitzero"`
	// Effect and DestinationFields describe a call, and TrustClass and DataClass its result.
	Effect            Effect     `json:"effect,omitzero"`
	DestinationFields []string   `json:"destination_fields,omitzero"`
	TrustClass        TrustClass `json:"trust_class,omitzero"`
	DataClass         DataClass  `json:"data_class,omitzero"`
	// AtLeast is for a tool whose calls were each classed by their arguments. The
	// entry then makes the stored classes stricter, and never looser.
	AtLeast bool `json:"at_least,omitzero"`
}

// ToolsKey finds the publications of [ToolClasses] that came on a control channel.
func ToolsKey() Key { return Key{ByType, string(TypeTools)} }

// Event returns the event that publishes the classes.
func (t *ToolClasses) Event() (*Custom, error) { return versioned(TypeTools, toolsFormat, t) }

// ToolClasses reads a record that [ToolsKey] finds.
func (r *Record) ToolClasses() (*ToolClasses, error) {
	classes := new(ToolClasses)
	if err := r.readVersioned(TypeTools, toolsFormat, classes); err != nil {
		return nil, err
	}
	if classes.Version == "" {
		return nil, errors.New(`"version" is required`)
	}
	for _, tool := range classes.Tools {
		if !isSpelled(tool.Effect) || !isSpelled(tool.TrustClass) || !isSpelled(tool.DataClass) {
			return nil, fmt.Errorf("the tool %s has an effect or a class that is not defined", quote(tool.Name))
		}
	}
	return classes, nil
}

// isSpelled reports whether a word is absent, or one of an enumeration's in its defined spelling.
func isSpelled[Word ~string](word Word) bool {
	return word == "" || slices.Contains(Words[Word](), string(word))
}
