package conversation

import (
	"slices"
	"time"

	"github.com/backtrail/backtrail/ingest/toolset"
)

type threadName struct{ session, agent string }

func (n threadName) prefix() string {
	if n.agent == "" {
		return n.session + "/"
	}
	return n.session + "/agent-" + n.agent + "/"
}

// A subagent, or a session that goes on from another, may have a log of its own.
// Logs are read apart and in any order, so they are linked through two contexts,
// which replay resolves, or reports as a gap.

// history is the context that a thread's nodes join.
func (n threadName) history() string { return toolset.CapID(n.prefix() + "history") }

// tasks is the context that the calls which started a subagent join.
func (n threadName) tasks() string { return toolset.CapID(n.prefix() + "tasks") }

// thread is what one model has in its context.
type thread struct {
	threadName
	lastTurn string
	// reply is that of lastTurn, and inputs holds the ids of what came in since.
	reply  string
	inputs []string
	clock  time.Time
	// tasked is set once another agent has given the thread a task.
	tasked bool
}

func (e *Emitter) threadOf(name threadName) *thread {
	if e.threads[name] == nil {
		e.threads[name] = &thread{threadName: name}
	}
	return e.threads[name]
}

func (e *Emitter) subagent() threadName {
	if e.Style.SubagentSessions {
		return threadName{session: toolset.CapID(e.step.Subagent)}
	}
	return threadName{e.step.Session, e.step.Subagent}
}

// continues reports whether a step is more of the model's last answer.
func (t *thread) continues(step Step) bool { return step.Reply != "" && step.Reply == t.reply }

// parents returns what the model has read: its last turn, and what came in since.
func (t *thread) parents() []string {
	if t.lastTurn == "" {
		return t.inputs
	}
	return append([]string{t.lastTurn}, t.inputs...)
}

func (t *thread) resume(earlier *thread) {
	t.inputs = slices.Concat(t.inputs, earlier.parents())
}

// tick returns the time of the next event. Events that a log gives one time are
// a nanosecond apart, so that they keep their order and no call follows its own result.
func (t *thread) tick(at time.Time) time.Time {
	if !storable(at) {
		if t.clock.IsZero() {
			return time.Time{}
		}
		at = t.clock
	}
	if !at.After(t.clock) && t.clock.Sub(at) < time.Millisecond {
		at = t.clock.Add(time.Nanosecond)
	}
	t.clock = at.UTC()
	return t.clock
}
