package toolset

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/payload"
)

// truncatedMark holds the member of an action that replay reports as a gap.
const truncatedMark = `{"content_truncated":{}}`

func (c Call) arguments() jsontext.Value {
	arguments, _ := c.readArguments()
	return arguments
}

// readArguments returns the arguments, and the members to add to their action:
// "content_truncated" if part of them is missing or was not understood.
func (c Call) readArguments() (arguments, extra jsontext.Value) {
	arguments, cut := payload.Arguments(c.Arguments)
	if len(arguments) == 0 {
		arguments = jsontext.Value("{}")
	}
	if cut {
		extra = jsontext.Value(truncatedMark)
	}
	return arguments, extra
}
