package otlp

import (
	"fmt"
	"maps"
	"slices"
)

// Coverage finds the calls that models' messages show to have run, though no
// span records them. It never bears on events. The zero Coverage is ready to use.
//
// A tool span ends between the turn that asks for it and the turn that reads
// its result, so requests that have both of those should have it too.
type Coverage struct {
	asked, answered map[pendingCall]bool
	// spanned holds the call ids and the tools of the operations.
	spanned map[string]bool
}

type pendingCall struct{ id, tool string }

// answer notes a result among a model's messages. A turn that is a whole trace has no earlier turn to wait for.
func (c *Coverage) answer(call pendingCall, wholeTrace bool) {
	if c.answered[call] = true; wholeTrace {
		c.asked[call] = true
	}
}

// HasOperations reports whether any span gave an operation.
func (c *Coverage) HasOperations() bool { return len(c.spanned) > 0 }

// Missing returns an error that names the tools which ran with no span, or nil.
func (c *Coverage) Missing() error {
	missing := map[string]bool{}
	for call := range c.asked {
		if c.answered[call] && !c.spanned[call.tool] && (call.id == "" || !c.spanned[call.id]) {
			missing[call.tool] = true
		}
	}
	if len(missing) == 0 {
		return nil
	}
	const shown = 5
	names := slices.Sorted(maps.Keys(missing))
	return fmt.Errorf("a model's messages hold results of %.60q, but no tool span came with them, so those calls are no operations: "+
		"instrument the tools as well as the model, or import the messages as a transcript", names[:min(shown, len(names))])
}
