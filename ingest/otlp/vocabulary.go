package otlp

// This file lists what instrumentations call things. In each list of
// attributes the first that a span has is used, so add new ones at the end:
// a span that was converted before must give the same events again.

// spanKind says what a span records.
type spanKind int

const (
	unknownSpan spanKind = iota
	toolSpan
	turnSpan
	retrievalSpan
	agentSpan
)

// conventionKindKeys name a span's kind in the GenAI conventions, OpenInference and OpenLLMetry.
var conventionKindKeys = []string{"openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind"}

// vendorKindKeys count when the conventions' attributes name no kind that is converted.
var vendorKindKeys = []string{
	"mcp.method.name", "ai.operationId", "langfuse.observation.type", "langsmith.span.kind", "mlflow.spanType",
	"gen_ai.span.kind", "spring.ai.kind", "genkit:metadata:subtype", "lmnr.span.type", "fi.span.kind", "logfire.msg_template",
}

// spanKinds is keyed by the values of those attributes, in lower case.
var spanKinds = map[string]spanKind{
	"tool": toolSpan, "execute_tool": toolSpan, "tool_call": toolSpan, "tools/call": toolSpan, "ai.toolcall": toolSpan,
	"function: {name}": toolSpan, // Logfire's spans for OpenAI Agents

	"llm": turnSpan, "chat": turnSpan, "generate_content": turnSpan, "text_completion": turnSpan, "completion": turnSpan,
	"generation": turnSpan, "chat_model": turnSpan, "chat.completions": turnSpan, "chat.streaming_completions": turnSpan,
	"ai.generatetext.dogenerate": turnSpan, "ai.streamtext.dostream": turnSpan,
	"ai.generateobject.dogenerate": turnSpan, "ai.streamobject.dostream": turnSpan,

	"retriever": retrievalSpan, "retrieval": retrievalSpan,
	"agent": agentSpan, "invoke_agent": agentSpan, "invoke_workflow": agentSpan,
}

// The attributes of a tool span.
var (
	// toolOnlyKeys make a tool span of one that states no kind.
	toolOnlyKeys = []string{"gen_ai.tool.name", "ai.toolCall.name", "lk.function_tool.name"}
	toolNameKeys = []string{
		"gen_ai.tool.name", "tool.name", "traceloop.entity.name", "ai.toolCall.name", "lk.function_tool.name", "mcp.tool.name",
		"spring.ai.tool.definition.name", "genkit:name",
	}
	// toolSpanPrefixes start the name of a tool span, before the tool's.
	toolSpanPrefixes = []string{"execute_tool ", "tools/call ", "Function: "}
	callIDKeys       = []string{"gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id", "lk.function_tool.id"}

	argumentKeys = []string{"gen_ai.tool.call.arguments", "input.value", adkArguments, "traceloop.entity.input"}
	// vendorArgumentKeys come after argumentKeys and the span's events.
	vendorArgumentKeys = append([]string{
		"tool_arguments", "ai.toolCall.args", "ai.toolCall.input", "lk.function_tool.arguments", "spring.ai.tool.call.arguments",
		"gen_ai.tool.arguments", "gen_ai.tool.input", "tool_call.function.arguments", "tool.arguments", "tool.args", "tool.input",
		"mcp.tool.arguments", "mcp.request.arguments", "tool_input", "gen_ai.prompt",
	}, vendorInputKeys...)
	// flatArgumentPrefixes start attributes that hold one argument each.
	flatArgumentPrefixes = []string{"gen_ai.tool.call.arguments.", "mcp.request.argument."}

	resultKeys       = []string{"gen_ai.tool.call.result", "output.value", "gcp.vertex.agent.tool_response", "traceloop.entity.output"}
	vendorResultKeys = append([]string{
		"tool_response", "ai.toolCall.result", "ai.toolCall.output", "lk.function_tool.output", "spring.ai.tool.call.result",
		"gen_ai.tool.result", "gen_ai.tool.output", "tool.result", "tool.output", "mcp.tool.result.content", "gen_ai.completion",
	}, vendorOutputKeys...)
)

// adkArguments holds "{}" when Google's ADK is told not to record content.
const adkArguments = "gcp.vertex.agent.tool_call_args"

// These hold the input and the output of a span of any kind.
var (
	vendorInputKeys  = []string{"langfuse.observation.input", "mlflow.spanInputs", "genkit:input", "lmnr.span.input", "input"}
	vendorOutputKeys = []string{"langfuse.observation.output", "mlflow.spanOutputs", "genkit:output", "lmnr.span.output", "output"}
)

// These hold a model's whole request and response, as its API or its framework has them.
var (
	requestKeys  = []string{"ai.prompt.messages", "gcp.vertex.agent.llm_request"}
	responseKeys = []string{"gcp.vertex.agent.llm_response"}
)

// usageCounters name the spans of CrewAI's own statistics, which repeat its tool spans.
var usageCounters = []string{"Tool Usage", "Tool Repeated Usage", "Tool Usage Error"}

// failureMarks are attributes with the value, in lower case, that says a call failed.
var failureMarks = map[string]string{
	"gen_ai.tool.status": "error", "tool.status": "error", "tool.success": "false", "langfuse.observation.level": "error",
	"lk.function_tool.is_error": "true", "mcp.tool.result.is_error": "true", "genkit:state": "error", "error.type": "tool_error",
}

// heldKey marks a call that pydantic-ai deferred.
const heldKey = "pydantic_ai.tool.deferral.name"

// heldExceptions pause a run before a tool does its work: in pydantic-ai, LangGraph, Strands and Genkit.
var heldExceptions = []string{
	"ApprovalRequired", "CallDeferred", "GraphInterrupt", "NodeInterrupt", "InterruptException", "ToolInterruptError",
}
