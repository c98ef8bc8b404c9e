package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
)

// graphMessages returns the messages of a LangGraph state, thread or checkpoint.
func graphMessages(doc object) jsontext.Value {
	for _, holder := range []object{doc, objectOf(doc["checkpoint"])} {
		if list := objectOf(holder.first("values", "channel_values")).first("messages"); list.Kind() == '[' {
			return list
		}
	}
	return nil
}

// unwrap returns the fields and the class of a message that dumpd, toJSON or messages_to_dict wrote.
func unwrap(o object) (fields jsontext.Value, class string) {
	if path := blocks(o.first("lc_id", "id")); o.has("lc") && o.has("kwargs") && len(path) > 0 {
		class = decode[word](path[len(path)-1]).lower()
		if strings.Contains(class, "message") {
			return o["kwargs"], class
		}
	}
	if o.has("type") && !o.has("content") && objectOf(o["data"])["content"] != nil {
		return o["data"], o.word("type").lower()
	}
	return nil, ""
}

func isLangChain(o object) bool {
	if fields, _ := unwrap(o); fields != nil {
		return true
	}
	kind := o.word("type")
	return o.has("additional_kwargs", "response_metadata") && o.has("type", "role") ||
		!o.has("role") && o["content"] != nil && (kind == "human" || kind == "ai" || kind == "tool" && o.has("tool_call_id"))
}

func (r *reader) langChain(o object, raw jsontext.Value) {
	r.shows(langChain)
	fields, class := unwrap(o)
	r.renamed = r.renamed || fields != nil && o.has("data")
	m := decode[item](first(fields, raw))
	listed := m.listedCalls()
	if fields == nil {
		establish(listed)
	} else {
		o = objectOf(fields)
	}
	class = strings.TrimSuffix(strings.TrimSuffix(cmp.Or(class, m.Type.lower()), "chunk"), "message")
	m.Role = word(cmp.Or(m.Role.lower(), class))
	more := objectOf(o["additional_kwargs"])
	r.model = cmp.Or(string(objectOf(o["response_metadata"]).word("model_name", "model")), r.model)
	words, _ := text(flatten(m.Content))
	isHuman := m.Role == "human" || m.Role == "user"
	switch {
	case m.Role == "remove":
	case more.word("lc_source") == "summarization", (isHuman || m.Role == "system") && summaryStart.MatchString(words):
		r.summary(flatten(m.Content))
	case isHuman && (more.has("lc_source") || !r.isPerson(m.Name)):
		r.input(conversation.Other, r.parts(m.Content))
	default:
		r.byRole(m, r.langChainCalls(o, listed), raw)
	}
}

// isPerson tells the person from the agents of a graph, which pass on their
// reports as "human" messages under their own names.
func (r *reader) isPerson(name word) bool {
	if r.person == nil {
		r.person = &name
	}
	return name == "" || name == *r.person
}

// langChainCalls adds the calls whose arguments LangChain could not parse. Older
// versions have a message's calls only as the vendor gave them.
func (r *reader) langChainCalls(o object, calls []step) []step {
	for _, invalid := range decode[items](o["invalid_tool_calls"]) {
		r.malformed[invalid.ID] = true
		calls = append(calls, invalid.call())
	}
	if len(calls) > 0 {
		return calls
	}
	given, streamed := decode[item](o["additional_kwargs"]), item{ToolCalls: decode[items](o["tool_call_chunks"])}
	if calls = given.listedCalls(); len(calls) > 0 {
		return calls
	}
	return slices.DeleteFunc(streamed.listedCalls(), func(call step) bool { return call.Tool == "" })
}
