package chat

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/internal/payload"
	"github.com/backtrail/backtrail/ingest/toolset"
)

// trace makes one conversation of a trace, which has each call many times: in a
// generation's output, as a tool's observation, and in every later generation's input.
type trace struct {
	*reader
	// known holds the calls in order, and waiting those that no observation has run yet.
	known, waiting map[callKey][]*tracedCall
	// heard counts the inputs so far, by their content.
	heard map[string]int
	// asked is set once the person's request is known, and generated once a model has answered.
	asked, generated bool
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
func (t *trace) read(do func(*reader) error) []step {
	r := newReader(t.tools)
	r.warned = t.warned
	if do(r) != nil {
		return nil
	}
	return r.steps
}

func (t *trace) prompt(input jsontext.Value) []step {
	doc := objectOf(input)
	if doc == nil {
		doc = object{"input": input}
	}
	return t.read(func(r *reader) error { return r.request(doc) })
}

func (t *trace) generation(o *observation) {
	t.model = string(o.word("model", "provided_model_name", "providedModelName"))
	input, cut := o.value("input")
	steps := t.prompt(input)
	if len(steps) == 0 && input != nil {
		steps = []step{said(conversation.Other, input)}
	}
	if cut || input == nil {
		t.add(said(conversation.Missing, nil))
	}
	t.given(steps)
	t.at, t.asked, t.generated = o.end, true, true
	output, _ := o.value("output")
	if steps = t.read(func(r *reader) error { return r.modelOutput(output) }); len(steps) == 0 {
		steps = []step{said(conversation.Turn, output)}
	}
	made := map[string]*tracedCall{}
	for _, s := range steps {
		switch {
		case s.Kind == conversation.Call:
			made[s.CallID] = t.newCall(s)
		case s.Kind == conversation.Result && made[s.CallID] != nil:
			t.settle(made[s.CallID], s)
		default:
			t.add(s)
		}
	}
}

// modelOutput adds a generation's output, which is as its SDK or vendor gave it.
func (r *reader) modelOutput(output jsontext.Value) error {
	list, o := blocks(output), objectOf(output)
	switch {
	case slices.ContainsFunc(list, func(raw jsontext.Value) bool { return IsEntry(raw) && blockType(raw) != "tool_call" }):
		return r.messages(list)
	case o.has("choices", "candidates", "output"):
		return r.response(o)
	case objectOf(o["content"]).has("role"):
		return r.message(o["content"])
	case o.has("content", "text", "tool_calls", "toolCalls"):
		m := decode[item](output)
		calls, _ := o.value("toolCalls")
		r.answer(slices.Concat(r.parts(o.first("content", "text")), r.parts(calls)), m.listedCalls())
	default:
		r.answer(r.parts(output), nil)
	}
	return nil
}

// given adds what is new in a model's input. After the person's request, a
// message in the user's name is the program's, or another agent's.
func (t *trace) given(steps []step) {
	asked := t.asked
	inputs, repeats, open := map[string]int{}, map[callKey]int{}, map[callKey][]*tracedCall{}
	for _, s := range steps {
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
		case s.Kind == conversation.Result && objectOf(s.Content).has("function", "input_schema", "parameters"):
			// Langfuse lists the tools' definitions as their messages.
		case t.generated && (s.Kind == conversation.Turn || s.Kind == conversation.Missing):
		default:
			hash := toolset.Hash(s.Content)
			if inputs[hash]++; inputs[hash] <= t.heard[hash] {
				continue
			}
			t.heard[hash]++
			if s.Kind == conversation.Result || s.Kind == conversation.Request && asked {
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
