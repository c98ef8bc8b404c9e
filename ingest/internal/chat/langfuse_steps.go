package chat

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
)

func (t *trace) prompt(input jsontext.Value) []step {
	doc := objectOf(input)
	if doc == nil {
		doc = object{"input": input}
	}
	steps, _ := t.read(func(r *reader) error { return r.request(doc) })
	return steps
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
	t.at, t.asked = o.end, true
	output, _ := o.value("output")
	if steps, _ = t.read(func(r *reader) error { return r.modelOutput(output) }); len(steps) == 0 {
		steps = []step{said(conversation.Turn, output)}
	}
	t.sources = append(t.sources, input, output)
	t.answered(steps)
}

// modelOutput adds a generation's output, which is as its SDK or vendor gave it.
func (r *reader) modelOutput(output jsontext.Value) error {
	list, o := blocks(output), objectOf(output)
	switch {
	case slices.ContainsFunc(list, func(raw jsontext.Value) bool { return isEntry(raw) && blockType(raw) != "tool_call" }):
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

var toolPrefix = regexp.MustCompile(`^(execute_tool|running tool:|ai\.toolCall|tool:|Function:) +`)

// startTool finds the call that an observation runs. Older SDKs record a tool as
// a plain span, which has the name of a tool that the model has called.
func (t *trace) startTool(o *observation) {
	named := o.attribute("gen_ai.tool.name", "ai.toolCall.name", "tool.name")
	tool := cmp.Or(named, word(toolPrefix.ReplaceAllString(string(o.word("name")), "")))
	if o.parent != nil && o.parent.call != nil && o.parent.call.tool == string(tool) || o.wraps && o.kind == "TOOL" && !o.has("input") {
		return // two layers recorded one call
	}
	if conversation.IsSummary(string(tool)) {
		return
	}
	input, cut := o.value("input")
	if keywords := objectOf(input); cut {
		input = o.first("input") // its text shows that part is missing
	} else if len(keywords) == 2 && string(keywords["args"]) == "[]" && keywords.has("kwargs") {
		input = keywords["kwargs"] // of a function under @observe
	}
	output, _ := o.value("output")
	id := cmp.Or(o.attribute("gen_ai.tool.call.id", "ai.toolCall.id", "tool_call_id", "toolCallId"), objectOf(output).word("tool_call_id"))
	call := called(id, tool, input)
	if o.call = t.waitingCall(call); o.call == nil && (o.kind == "TOOL" || named != "") {
		if !t.generated {
			t.add(said(conversation.Missing, nil))
		}
		o.call = t.newCall(call)
	}
	if o.call != nil {
		o.call.observed = true
	}
}

func (t *trace) endTool(o *observation) {
	output, _ := o.value("output")
	problem, failed := o.first("statusMessage", "status_message"), o.word("level") == "ERROR"
	result := returned("", "", failed, flatten(output))
	if message := objectOf(output); isLangChain(message) && !failed {
		steps, _ := t.read(func(r *reader) error { return r.message(output) })
		if len(steps) == 1 && steps[0].Kind == conversation.Result {
			result = steps[0]
		}
	}
	switch {
	case deferral.Match(problem), conversation.AwaitsApproval(output):
		o.call.observed = false // it may run once it is approved
		t.await(o.call)
		return
	case failed:
		result = returned("", "", true, flatten(output, problem))
	case output == nil && !o.has("endTime", "end_time"):
		result.Outcome = conversation.Started
	}
	t.settle(o.call, result)
}

// deferral matches the exceptions with which frameworks pause a call.
var deferral = regexp.MustCompile(`^"(\w+\.)*(GraphInterrupt|NodeInterrupt|\(?Interrupt\(|ApprovalRequired|CallDeferred)`)
