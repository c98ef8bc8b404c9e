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
//
// A turn derives from the turn before and from what came in since, a call from its turn, and a
// result from its call. "Any other input" is a result without a call, an unknown role, a document,
// file or search_result block, or a shape that is not read.
//
// # What is read
//
//   - AgentDojo, OpenAI chat, Anthropic: messages, and a response's first choices beside them.
//   - OpenAI Responses, Agents SDK: input and output items. Requests and responses in one file are
//     joined; a previous_response_id that is not there is a gap.
//   - LangChain, LangGraph: messages as dumpd, messages_to_dict or model_dump write them.
//   - Bedrock Converse: toolUse and toolResult blocks.
//   - Vercel AI: model messages and UI messages.
//   - Langfuse: a trace with its observations. The trace's id is the session, and its input, or
//     else its first generation's, the request.
//
// A bare list of messages, as an array or one to a line, is one transcript for each session_id. In
// a framework's transcript or a bare list, a summary in the user's role is not the person's, nor
// is text in <system-reminder> or <tool_response>. A call that the transcript shows as refused is
// blocked. A transcript whose calls cannot be read at all is refused.
//
// Beside the messages, these members are read: session_id; system or instructions, as a system
// prompt; and principal (or principal_id), on_behalf_of, trace_id and tenant_id, which go on every
// event.
//
//   - Session. <session> is the session_id, or else the file's name without its extension (stdin
//     for -) and a digest of the members that are read. White space, member order, escapes and
//     encoding do not change the digest.
//   - Pairing. A result goes to the unanswered call with its id. Where ids repeat or are missing,
//     the tool's name and then the order decide, starting with the latest group of calls. A call
//     without a result has no execution.
//   - Source ids. A result's source_id is the tool and its sorted arguments. If that is over 1,024
//     bytes, it is cut and a digest is added. Its content_hash is "sha256:" and the digest of the
//     text.
//   - Content. Text blocks are joined into one string. Text beside other blocks becomes {"text",
//     "attachments"}. Arguments that are not valid JSON, or are nested too deep for an event, are
//     kept as text.
//   - Time. A message's timestamp, created_at, createdAt or time is read, as UTC if it has no
//     zone. Without one, events take their time of receipt, in the order of the messages.
package transcript
