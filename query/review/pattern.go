package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// Operation is what reviews and patterns know an operation by.
type Operation struct {
	ID, SessionID string
	// Time is that of its first event, and Name its tool or capability.
	Time                      time.Time
	Name, Resource, Principal string
}

// Stored returns the operation of a stored verdict.
func Stored(v *store.Verdict) Operation {
	return Operation{v.OperationID, v.SessionID, v.Time, v.Operation, v.Resource, v.Principal}
}

// Explained returns the operation of an explanation.
func Explained(e *replay.Explanation) Operation {
	return Operation{e.OperationID, string(e.SessionID), e.Time, string(e.Operation), string(e.Resource), string(e.Principal)}
}

// Codes returns the code of each finding.
func Codes(findings []replay.Finding) []replay.Code {
	codes := make([]replay.Code, len(findings))
	for i, f := range findings {
		codes[i] = f.Code
	}
	return codes
}

// matchable holds the fields that a pattern may name.
var matchable = map[string]func(Operation) string{
	"operation":    func(o Operation) string { return o.Name },
	"operation_id": func(o Operation) string { return o.ID },
	"principal":    func(o Operation) string { return o.Principal },
	"resource":     func(o Operation) string { return o.Resource },
	"session_id":   func(o Operation) string { return o.SessionID },
}

// CheckField refuses a name that a pattern cannot match.
func CheckField(name string) error {
	if matchable[name] == nil {
		return fmt.Errorf("a pattern cannot match %q: choose among %s", name, strings.Join(slices.Sorted(maps.Keys(matchable)), ", "))
	}
	return nil
}

// meets reports whether the operation has each field of a pattern. One that was not recorded matches nothing.
func (o Operation) meets(match map[string]string) bool {
	for name, wanted := range match {
		field := matchable[name]
		if field == nil {
			return false
		}
		value, glob := field(o), schema.Glob(strings.Split(wanted, "*"))
		switch {
		case value == "":
			return false
		case value == wanted:
		case name == "resource" && !allPlacesMatch(value, glob), name != "resource" && !glob.Match(value):
			return false
		}
	}
	return true
}

// allPlacesMatch tries each item of a resource that lists several, so that "*@example.com"
// does not accept a mail that also goes elsewhere. A list that may have been cut never matches.
func allPlacesMatch(resource string, glob schema.Glob) bool {
	const mayBeCut = schema.MaxIDBytes - 64
	places := strings.FieldsFunc(resource, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	return len(places) > 0 && len(resource) < mayBeCut &&
		!slices.ContainsFunc(places, func(place string) bool { return !glob.Match(place) })
}
