package otlp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/toolset"
)

// message is one message to or from a model, whichever convention recorded it.
type message struct {
	// role is system, user, assistant, tool, or whatever else was recorded.
	role  string
	texts []string
	// attachments holds the parts that are not text, as they were recorded.
	attachments []string
	calls       []toolCall
	results     []toolResult
	// cut is set if the record of the messages ends early, here.
	cut bool
	// item is set for one piece of an answer that was recorded as a message.
	item bool
}

type toolResult struct {
	id, tool, text string
	failed         bool
}

func (m *message) isEmpty() bool {
	return len(m.texts)+len(m.attachments)+len(m.calls)+len(m.results) == 0
}

func (m *message) addText(text string) {
	if text != "" {
		m.texts = append(m.texts, text)
	}
}

// addCall returns the new call, which stays in place until the next.
func (m *message) addCall(id, tool, arguments string) *toolCall {
	call := toolCall{Call: toolset.Call{Tool: tool, Arguments: content(arguments)}, id: id, resultsBefore: len(m.results)}
	m.calls = append(m.calls, call)
	return &m.calls[len(m.calls)-1]
}

// settle makes the text of a tool's message its result.
func (m *message) settle(callID, tool string) {
	if m.role == "tool" && (len(m.texts) > 0 || len(m.results) == 0) {
		m.results = append(m.results, toolResult{id: callID, tool: tool, text: strings.Join(m.texts, "\n")})
		m.texts = nil
	}
}

var roleSynonyms = map[string]string{
	"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "tool-call": "assistant",
	"function": "tool", "tool-response": "tool",
}

func newMessage(role string) message {
	role = strings.ToLower(role)
	return message{role: cmp.Or(roleSynonyms[role], role)}
}

const detailsEvent = "gen_ai.client.inference.operation.details"

// current returns an attribute of today's conventions, from the span or its event.
func (s *span) current(key string) string { return cmp.Or(s.text(key), s.eventText(detailsEvent, key)) }

// currentMessages reads an attribute of the span, or else of each of its events.
func (s *span) currentMessages(key, role string) (messages []message) {
	if text := s.text(key); text != "" {
		return parseMessages(text, role)
	}
	for _, text := range slices.Compact(s.eventTexts(detailsEvent, key)) {
		messages = append(messages, parseMessages(text, role)...)
	}
	return messages
}

// inputMessages returns what a model or an agent was given.
func (s *span) inputMessages() []message {
	messages := s.recordedInput()
	if !slices.ContainsFunc(messages, isConversation) {
		messages = append(messages, parseEnvelope(cmp.Or(s.text(vendorInputKeys...), s.text("input.value")), "")...)
	}
	return messages
}

func isConversation(m message) bool { return m.role != "system" }

// recordedInput reads the attributes that hold nothing but a model's input.
func (s *span) recordedInput() []message {
	messages := firstRecorded(
		s.currentMessages("gen_ai.input.messages", ""),
		flatMessages(s.list("llm.input_messages"), ""),
		flatMessages(s.list("gen_ai.prompt"), ""),
		s.messageEvents(),
		parseMessages(cmp.Or(s.text("gen_ai.prompt"), s.eventText("gen_ai.content.prompt", "gen_ai.prompt")), ""),
		parseEnvelope(s.text(requestKeys...), ""),
		s.listedEvents(false),
	)
	if instructions := s.current("gen_ai.system_instructions"); instructions != "" {
		system := newMessage("system")
		system.addParts(content(instructions))
		messages = slices.Insert(messages, 0, system)
	}
	return messages
}

func (s *span) outputMessages() []message {
	messages := firstRecorded(
		s.currentMessages("gen_ai.output.messages", "assistant"),
		flatMessages(s.list("llm.output_messages"), "assistant"),
		flatMessages(s.list("gen_ai.completion"), "assistant"),
		s.choiceEvents(),
		parseMessages(cmp.Or(s.text("gen_ai.completion"), s.eventText("gen_ai.content.completion", "gen_ai.completion")), "assistant"),
		s.vercelAnswer(),
		s.listedEvents(true),
	)
	if len(messages) == 0 {
		return parseEnvelope(cmp.Or(s.text(responseKeys...), s.text(vendorOutputKeys...), s.text("output.value")), "assistant")
	}
	return append(s.hostedInResponse(messages), messages...)
}

func firstRecorded(forms ...[]message) []message {
	for _, messages := range forms {
		if len(messages) > 0 {
			return messages
		}
	}
	return nil
}

// flatMessages reads OpenInference's flattened messages, and OpenLLMetry's.
func flatMessages(items []attributes, role string) (messages []message) {
	for _, item := range items {
		m := newMessage(cmp.Or(item.text("message.role", "role"), role))
		callID := item.text("message.tool_call_id", "tool_call_id")
		if callID != "" && m.role != "assistant" {
			m.role = "tool" // Anthropic's results come in the user's name
		}
		m.addContent(item.text("message.content", "content"), callID)
		for _, part := range item.list("message.contents") {
			if text := part.text("message_content.text"); text != "" {
				m.addText(text)
			} else if part.text("message_content.type") != "text" {
				m.attachments = append(m.attachments, part.asJSON())
			}
		}
		for _, call := range slices.Concat(item.list("message.tool_calls"), item.list("tool_calls")) {
			m.addCall(call.text("tool_call.id", "id"), call.text("tool_call.function.name", "name"), call.text("tool_call.function.arguments", "arguments"))
		}
		if tool := item.text("message.function_call_name"); tool != "" {
			m.addCall("", tool, item.text("message.function_call_arguments_json"))
		}
		m.settle(callID, item.text("message.name"))
		messages = append(messages, m)
	}
	return messages
}

// messageEvents reads span events such as gen_ai.user.message.
func (s *span) messageEvents() (messages []message) {
	for _, event := range s.Events().All() {
		name, isGenAI := strings.CutPrefix(event.Name(), "gen_ai.")
		if role, ok := strings.CutSuffix(name, ".message"); ok && isGenAI {
			messages = append(messages, parseMessage(eventBody(attributes{event.Attributes()}), role))
		}
	}
	return messages
}

func (s *span) choiceEvents() (messages []message) {
	for _, event := range s.Events().All() {
		if event.Name() == "gen_ai.choice" {
			messages = append(messages, parseMessage(eventBody(attributes{event.Attributes()}), "assistant"))
		}
	}
	return messages
}

// eventBody returns an event's fields, which are its attributes or one JSON attribute.
func eventBody(event attributes) jsontext.Value {
	text := cmp.Or(event.text("gen_ai.event.content"), event.asJSON())
	if value := repaired(text); value != nil {
		return value
	}
	return toolset.Text(text)
}
