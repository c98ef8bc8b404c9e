// Package transcript turns an agent's chat transcript into events.
//
// A transcript is a JSON object with "messages" in the shape of AgentDojo,
// OpenAI or Anthropic, or what LangChain, OpenAI's Responses, Bedrock, the Vercel
// AI SDK or Langfuse saves of a conversation. Its events have these ids, each
// counted from 1:
//
//	<session>/system-<n>     a system prompt: a control source
//	<session>/user-<n>       a user's message: an authenticated_user source
//	<session>/turn-<n>       a model turn: a plan
//	<session>/call-<n>       the n-th tool call: an action, and its operation
//	<session>/execution-<n>  that call's execution
//	<session>/result-<n>     that call's result: a source
//	<session>/other-<n>      any other input: a source of unknown trust
//
// An event depends only on the messages up to its own, so a transcript with a
// session_id that has grown gives its earlier events again, byte for byte.
package transcript

import (
	"github.com/backtrail/backtrail/ingest/internal/chat"
	"github.com/backtrail/backtrail/ingest/toolset"
)

// Convert returns the events of one transcript in the order of its messages,
// each as one line of JSON. A transcript without a session_id is named by stem,
// the name of its file less the extension, and a digest. Warnings go to tools,
// and secrets are kept. After an error there are no events, as a lost message
// could renumber calls.
func Convert(data []byte, stem string, tools *toolset.Builder) ([][]byte, error) {
	transcript, err := chat.Read(data, stem, tools)
	if err != nil {
		return nil, err
	}
	events, err := transcript.Events(nil)
	if err != nil {
		return nil, err
	}
	return events, nil
}
