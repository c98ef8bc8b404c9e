package schema

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// TypeRefusal is the type of a [Refusal]. It is read in this spelling only.
const TypeRefusal Type = "backtrail.refusal"

// Refusal records that an operation was stopped before it ran, by something
// other than a gate. Either role may publish it. OperationID is required, and
// what was said is its Content.
//
// Ledgers may hold events of this type from before it was defined, so [Parse]
// accepts whatever it accepts of a [Custom] event: one without an operation_id
// is a Custom event, and a "by" that is not a string is absent.
type Refusal struct {
	Envelope
	// By is "person", "hook" or "policy".
	By string `json:"by,omitzero"`
}

// anyRefusal is a [Refusal] as it may have been written.
type anyRefusal struct {
	Envelope
	By jsontext.Value `json:"by"`
}

var writtenRefusal = define[anyRefusal](anyRole)

func parseRefusal(data []byte) (Event, error) {
	event, err := writtenRefusal.parse(TypeRefusal, data)
	if err != nil || event.Common().OperationID == "" {
		return custom.parse(TypeRefusal, data)
	}
	written := event.(*anyRefusal)
	refusal := &Refusal{Envelope: written.Envelope}
	if by, err := jsontext.AppendUnquote(nil, written.By); err == nil {
		refusal.By = string(by)
		if word, known := refusers.spell(refusal.By); known {
			refusal.By = word
		}
	}
	return refusal, nil
}

var refusers = closed("person", "hook", "policy")

// isAdded reports whether the type was defined after the first release.
func (t Type) isAdded() bool { return strings.HasPrefix(string(t), "backtrail.") }
