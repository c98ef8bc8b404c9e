package chat

import (
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/internal/payload"
	"github.com/backtrail/backtrail/ingest/toolset"
)

// trace makes one conversation of records that have each call many times: in a
// model's output, as a tool's observation, and in every later input of the model.
type trace struct {
	*reader
	// known holds the calls in order, and waiting those that no observation has run yet.
	known, waiting map[callKey][]*tracedCall
	last           *tracedCall
	// heard counts the inputs so far, by their content.
	heard map[string]int
	// part sets apart the inputs of a request that does not repeat the earlier ones.
	part string
	// asked is set once the person's request is known, and generated once a model has answered.
	asked, generated bool
	// observes is set if a tool that runs has an observation.
	observes bool
}

// callKey finds calls by their id, by their tool and arguments, or by their tool.
type callKey struct{ id, tool, arguments string }

type tracedCall struct {
	// name pairs the call with its result, since the trace's id may be missing or repeat.
	name, id, tool string
	keys           []callKey
	// step and result are indexes of steps. result is 0 until there is one.
	step, result int
	observed     bool
}

func newTrace(r *reader) *trace {
	return &trace{reader: r, known: map[callKey][]*tracedCall{}, waiting: map[callKey][]*tracedCall{}, heard: map[string]int{}}
}

// keysOf returns the ways to find a call, the surest first.
func keysOf(call step) (keys []callKey) {
	if call.CallID != "" {
		keys = []callKey{{id: call.CallID}}
	}
	arguments, _ := payload.Arguments(call.Content)
	if arguments == nil {
		arguments = jsontext.Value("{}")
	}
	return append(keys, callKey{tool: call.Tool, arguments: string(arguments)}, callKey{tool: call.Tool})
}

func (t *trace) newCall(call step) *tracedCall {
	c := &tracedCall{name: strconv.Itoa(len(t.steps)), id: call.CallID, tool: call.Tool, keys: keysOf(call), step: len(t.steps)}
	for _, key := range c.keys {
		t.known[key] = append(t.known[key], c)
	}
	t.await(c)
	t.last = c
	call.CallID = c.name
	t.add(call)
	return c
}

func (t *trace) await(c *tracedCall) {
	for _, key := range c.keys {
		t.waiting[key] = append(t.waiting[key], c)
	}
}

// waitingCall returns the call that an observation runs, or nil. If the observation
// has an id, no call that has another one fits.
func (t *trace) waitingCall(run step) *tracedCall {
	for _, key := range keysOf(run) {
		queue := t.waiting[key]
		for len(queue) > 0 && queue[0].observed {
			queue = queue[1:]
		}
		if t.waiting[key] = queue; len(queue) > 0 && (run.CallID == "" || queue[0].id == "" || queue[0].id == run.CallID) {
			return queue[0]
		}
	}
	return nil
}

// settle adds a call's first result. A later copy only supplies what that lacks.
func (t *trace) settle(c *tracedCall, result step) {
	// A generation's input drops the mark of an error, which a refusal needs. That nothing ran stands in for it.
	if notice := returned("", "", true, result.Content); t.observes && !c.observed && notice.Outcome >= conversation.NotRun {
		result.Outcome = notice.Outcome
	}
	c.observed = true
	if c.result == 0 {
		now := t.at
		c.result, result.CallID, result.Tool, t.at = len(t.steps), c.name, c.tool, latest(now, t.steps[c.step].Time)
		t.add(result)
		t.at = now
	} else if earlier := &t.steps[c.result]; earlier.Content == nil {
		if earlier.Content = result.Content; earlier.Outcome != conversation.Failed {
			earlier.Outcome = result.Outcome
		}
	}
}

// read returns the steps that do gives, or nothing if it fails.
func (t *trace) read(do func(*reader) error) ([]step, error) {
	r := newReader(t.tools)
	r.warned, r.approvals = t.warned, t.approvals
	if err := do(r); err != nil {
		return nil, err
	}
	t.sources = append(t.sources, r.sources...)
	return r.steps, nil
}

// answered adds a model's output.
func (t *trace) answered(steps []step) {
	t.generated = true
	for _, s := range steps {
		calls := t.known[callKey{id: s.CallID}]
		switch {
		case s.Kind == conversation.Call:
			t.newCall(s)
		case s.Kind == conversation.Result && len(calls) > 0:
			t.settle(calls[len(calls)-1], s)
		case s.Kind == conversation.Result && t.last != nil && t.last.id == s.CallID && t.last.result == 0:
			t.settle(t.last, s)
		default:
			t.add(s)
		}
	}
}

// given adds what is new in a model's input. After the person's request, a
// message in the user's name is the program's, or another agent's.
func (t *trace) given(steps []step) {
	asked := t.asked
	inputs, repeats, open := map[string]int{}, map[callKey]int{}, map[callKey][]*tracedCall{}
	for _, s := range steps {
		if !t.observes {
			t.at = latest(t.at, s.Time)
		}
		pair := callKey{id: s.CallID}
		if s.CallID == "" {
			pair.tool = s.Tool
		}
		switch {
		case s.Kind == conversation.Call:
			open[pair] = append(open[pair], t.repeated(s, repeats))
		case s.Kind == conversation.Result && len(open[pair]) > 0:
			t.settle(open[pair][0], s)
			open[pair] = open[pair][1:]
		case s.Kind == conversation.Result && len(t.known[pair]) > 0:
			t.settle(t.known[pair][len(t.known[pair])-1], s)
		case s.Kind == conversation.Result && t.observes && objectOf(s.Content).has("function", "input_schema", "parameters"):
			// Langfuse lists the tools' definitions as their messages.
		case t.generated && (s.Kind == conversation.Turn || s.Kind == conversation.Missing):
		default:
			hash := toolset.Hash(s.Content)
			if s.Kind != conversation.Instructions {
				hash += t.part
			}
			if inputs[hash]++; inputs[hash] <= t.heard[hash] {
				continue
			}
			t.heard[hash]++
			if s.Kind == conversation.Request && asked {
				s.Kind = conversation.Other
			}
			t.asked = t.asked || s.Kind == conversation.Request
			t.add(s)
		}
	}
}

// repeated returns the call that an input repeats, or else adds it. repeats counts that input's calls so far.
func (t *trace) repeated(call step, repeats map[callKey]int) (found *tracedCall) {
	keys := keysOf(call)
	for _, key := range keys[:len(keys)-1] {
		if n := repeats[key]; n < len(t.known[key]) {
			if c := t.known[key][n]; c.id == "" || call.CallID == "" || c.id == call.CallID {
				found = cmp.Or(found, c)
			}
		}
		repeats[key]++
	}
	if found == nil {
		return t.newCall(call)
	}
	return found
}
