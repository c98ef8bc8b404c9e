package replay

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/schema"
)

// ErrInterrupted marks an engine's error that depends on the machine, such as a time limit.
// Another try may give an answer.
var ErrInterrupted = errors.New("it may succeed later")

// Compiler prepares a published policy for evaluation. Its error says, for
// people, why the policy cannot be run.
type Compiler func(ctx context.Context, policy *schema.PolicyPublished) (Policy, error)

// Policy is a compiled policy version. It is safe for concurrent use.
type Policy interface {
	// Evaluate answers one request. An error means that there is no answer,
	// which is not a denial, and says why.
	Evaluate(ctx context.Context, request Request) (Evaluation, error)
}

type pauseKey struct{}

// WithPause returns a context under which a slow evaluation calls pause every few milliseconds
// of its work. A pause that blocks lets other work have the core.
func WithPause(ctx context.Context, pause func()) context.Context {
	return context.WithValue(ctx, pauseKey{}, pause)
}

// Pause is for an engine to call now and then. See [WithPause].
func Pause(ctx context.Context) {
	if pause, ok := ctx.Value(pauseKey{}).(func()); ok {
		pause()
	}
}

// Request is a recorded question for a policy engine.
type Request struct {
	// Input is the decision's "input".
	Input jsontext.Value
	// Time is the decision's time, which the policy sees as the present.
	Time time.Time
	// Query replaces the policy's own Rego query, unless it is empty.
	Query string
	// BuiltinCache is OPA's nd_builtin_cache, which a decision records as the
	// member of that name in its "content".
	BuiltinCache jsontext.Value
	// Facts, if set, is a JSON object that the policy sees as context.backtrail
	// in Cedar and as input.backtrail in Rego.
	Facts jsontext.Value
}

// Evaluation is a policy engine's answer.
type Evaluation struct {
	Allowed bool
	// Rules names the rules that decided, sorted.
	Rules []string
	// Errors describes the rules that failed and were skipped, sorted.
	Errors []string
}
