package schema

import (
	"fmt"

	"github.com/go-json-experiment/json"
)

// Ledgers may hold any event from before its type was defined, and their look-up
// tables are fixed. So an added control type stays a [Custom] event, and has a
// meaning and keys only if it has the member "format_version".

// isVersioned reports whether the record is a control event of an added type that names its format.
func (r *Record) isVersioned(t Type) bool {
	if event, ok := r.Event.(*Custom); ok && event.Type == t && r.Role == Control {
		for name := range members(event.Extra) {
			if string(name) == "format_version" {
				return true
			}
		}
	}
	return false
}

// readVersioned decodes the members of an added type, which must be in the given format.
func (r *Record) readVersioned(t Type, format int, into any) error {
	if !r.isVersioned(t) {
		return fmt.Errorf("it is not a %s event from a control channel", t)
	}
	var head struct {
		Format int `json:"format_version"`
	}
	extra := r.Event.Common().Extra
	if json.Unmarshal(extra, &head) != nil || head.Format != format {
		return fmt.Errorf(`its "format_version" is not %d, which this release reads`, format)
	}
	if err := json.Unmarshal(extra, into); err != nil {
		return describe(err)
	}
	return nil
}

// versioned returns an event of an added type. fields must encode as an object that has members.
func versioned(t Type, format int, fields any) (*Custom, error) {
	object, err := json.Marshal(fields, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("write a %s event: %w", t, err)
	}
	return &Custom{Envelope{Type: t, Extra: fmt.Appendf(nil, `{"format_version":%d,%s`, format, object[1:])}}, nil
}
