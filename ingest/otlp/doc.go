// Package otlp converts OpenTelemetry traces of agents, in the GenAI
// conventions or the others that vocabulary.go lists, to events. It does no I/O.
//
// Spans arrive in any order and more than once, so conversion is a pure
// function of one span and its resource. An event's id holds either its span's
// id or a digest of the event, so a repeat gives the same bytes and two
// different events never share an id. Spans are linked during replay:
//
//   - A model's turn derives from its own input messages.
//   - For each tool call that it asks for, a turn writes a memory node, named by
//     the trace and the call. A tool span reads a memory node of the same name,
//     which replay derives from the latest earlier one, or reports as a gap.
//   - Turns, agents' tasks, tool results and retrieved documents list the
//     trace's context, "<trace>/context", in "joins", and every action has that
//     context as a parent. It stands for all that joined it by then, because a
//     prompt may hold any of it without saying so.
//   - A span that links to another trace brings that trace's context into its own.
//   - The spans of one call to an MCP tool are one operation. Only there does a
//     span's conversion look at the others of its request: see mcp.go.
//
// A call's memory is matched by its id, else by the tool and its arguments, else by the tool. A
// turn that began at the same instant as an action had not answered yet, and is left out of its
// context.
//
// # Spans
//
// A span's gen_ai.operation.name or openinference.span.kind says what it becomes:
//
//   - execute_tool or TOOL: an operation, with its action and, if it ran, its execution and its
//     result as a source.
//   - chat, generate_content, text_completion or LLM: a plan, and an operation for each tool that
//     the provider ran itself.
//   - retrieval or RETRIEVER: a source for each document, tagged retrieved_content. The tools file
//     classes them by gen_ai.data_source.id, else by the span's name.
//   - invoke_agent, invoke_workflow or AGENT: a message, derived from the agent's input. A CrewAI
//     crew's tasks count too.
//
// Other spans are ignored. A span of these kinds is rejected if it lacks a trace id, a span id or
// a start time, and the rest of its request is still stored. So is a span that plainly records a
// call, in attributes that are not read. The answer's partial_success counts the rejected spans.
// Every event keeps its trace_id. A tool span is read as follows:
//
//   - Tool: gen_ai.tool.name, tool.name, else the span's name.
//   - Arguments: gen_ai.tool.call.arguments, input.value, or a framework's attribute: as JSON,
//     JSON encoded again, Python's repr, or the start of one. Wrappers are taken off, and an
//     object that holds the destination_fields is lifted to the top.
//   - Result: gen_ai.tool.call.result, output.value, the same frameworks' attributes, else the
//     error.
//   - Status: failed if the span's status is an error, or is unset and it has error.type or an
//     exception, or if the result says so by its structure, as with MCP's isError. A call that was
//     deferred or waits for approval has no execution. One that a person rejected is blocked.
//   - Resource: backtrail.resource, else the values of the tool's destination_fields.
//   - Placement: cloud.region, cloud.provider; backtrail.placement_id, k8s.pod.name,
//     service.instance.id or host.name.
//   - Credential, sandbox: backtrail.credential_id, backtrail.sandbox_profile.
//
// # Messages
//
// Messages are read from gen_ai.input.messages, gen_ai.output.messages and
// gen_ai.system_instructions, from llm.input_messages.* and llm.output_messages.*, from
// gen_ai.prompt and gen_ai.completion, from a framework's copy of the whole request and response,
// and from span events such as gen_ai.user.message and gen_ai.choice. Each input message becomes a
// node:
//
//   - System or developer: a control source.
//   - The user's text: an authenticated_user source.
//   - A file, an image or any other part: an external_data source.
//   - An earlier answer: a plan, derived from the messages before it.
//   - A tool's result: a source, classified by the tool that the messages show was called, else
//     unknown.
//   - Another role, or another agent's words that ADK quotes: an unknown source.
//
// These nodes take their time of receipt. A result can be listed twice, once as the tool returned
// it and once as the model was shown it.
//
// # Gaps
//
//   - …/request: no span recorded a model asking for this call.
//   - …/context: no turn, input, result or document of the trace came before the action, or none
//     of a linked trace was received.
//   - …/cut-input, …/cut-output, …/dropped-links: the SDK cut the messages short, or dropped
//     links.
//   - …/unrecorded-input, …/unrecorded-message: the model's input, or a message's content, was not
//     captured.
//   - …/dropped-input: the SDK dropped attributes or events. Raise its limits; the default of 128
//     holds few OpenInference messages.
//   - …/too-many-inputs: one turn had more than 5,000 new inputs.
//
// An action has a truncated gap if its arguments were cut, or if its tool has destination_fields
// that cannot be read from them.
//
// # MCP
//
// A client's tools/call span and its server's are one operation, the client's, in whichever order
// and requests they come. It has failed if either says so. A framework's tool span around the
// client's is that operation too, if the two come in one request.
//
// A server's span that comes alone takes <trace id>/<its parent's span id>. If the client's span
// turns out to have another operation id, explain, findings and the metrics count the two as one,
// and search still shows the id that each event was stored with.
package otlp
