package otlp

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
)

// convertAgent adds what an agent was asked to do to the trace's context.
func (s *span) convertAgent() {
	messages := s.recordedInput()
	if text := cmp.Or(s.text("input.value"), s.decoded(vendorInputKeys...)); len(messages) == 0 && text != "" {
		messages = agentInput(text)
	}
	s.addTask(messages)
}

// agentInput reads OpenInference's free-form input. Text is the user's request,
// and of a framework's own structure nothing is known.
func agentInput(text string) []message {
	object := members(text)
	for _, name := range []string{"task", "prompt", "input", "query"} {
		if object[name].Kind() == '"' {
			return []message{{role: "user", texts: []string{plain(object[name])}}}
		}
	}
	switch {
	case object["messages"].Kind() == '[':
		return parseMessages(string(object["messages"]), "")
	case content(text).Kind() == '"' && !strings.ContainsAny(text[:1], "{["):
		return parseMessages(text, "user")
	}
	return parseMessages(text, "")
}

// convertCrew adds the tasks of a CrewAI crew, whose agents' spans lack them.
func (s *span) convertCrew() {
	var messages []message
	tasks, _ := elements(s.text("crew_tasks"))
	for _, task := range tasks {
		m := newMessage("user")
		m.addText(plain(members(string(task))["description"]))
		messages = append(messages, m)
	}
	s.addTask(messages)
}

func (s *span) addTask(messages []message) {
	if len(messages) > 0 {
		task := &schema.Provenance{Kind: schema.KindMessage, DerivedFrom: s.parents(s.addHistory(messages).read)}
		s.addToContext(task, "", s.start())
	}
}

// document is one hit of a retrieval.
type document struct {
	id      string
	content jsontext.Value
}

// convertRetrieval adds each document as a source. The tools file classifies
// them under the name of the data source or of the span.
func (s *span) convertRetrieval() {
	name := cmp.Or(s.text("gen_ai.data_source.id"), strings.ToValidUTF8(s.Name(), "\uFFFD"))
	query := toolset.Call{Tool: name, Arguments: content(cmp.Or(s.text("gen_ai.retrieval.query.text", "input.value"), s.text(vendorInputKeys...)))}
	for i, doc := range s.documents() {
		source := s.tools.Result(query, doc.content)
		source.SourceID = cmp.Or(toolset.CapID(doc.id), source.SourceID)
		source.Tags = []string{"retrieved_content"}
		if doc.content == nil {
			source.ContentHash = ""
		}
		s.addToContext(source, fmt.Sprintf("/document-%d", i+1), s.end())
	}
}

// documents returns at least one, which stands for those that were not recorded.
func (s *span) documents() (documents []document) {
	for _, item := range s.list("retrieval.documents") {
		origin := plain(members(item.text("document.metadata"))["source"])
		documents = append(documents, document{cmp.Or(origin, item.text("document.id")), content(item.text("document.content"))})
	}
	recorded := s.text("gen_ai.retrieval.documents")
	hits, _ := elements(recorded)
	for _, hit := range hits {
		fields := members(string(hit))
		documents = append(documents, document{plain(fields["id"]), content(cmp.Or(plain(fields["content"]), plain(hit)))})
	}
	if len(documents) == 0 || s.DroppedAttributesCount() > 0 {
		documents = append(documents, document{content: content(cmp.Or(recorded, s.text("output.value"), s.text(vendorOutputKeys...)))})
	}
	return documents
}
