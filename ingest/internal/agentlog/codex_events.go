package agentlog

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/schema"
)

// codexEvent is what Codex tells its screen: an event_msg, the item in one, or
// an item of codex exec --json. In a rollout, most repeat a response_item.
type codexEvent struct {
	Type     string         `json:"type"`
	OldType  string         `json:"item_type"`
	ID       string         `json:"id"`
	CallID   string         `json:"call_id"`
	Item     jsontext.Value `json:"item"`
	Settings jsontext.Value `json:"thread_settings"`
	Text     string         `json:"text"`
	Source   string         `json:"source"`

	Command    jsontext.Value `json:"command"`
	Changes    jsontext.Value `json:"changes"`
	Query      jsontext.Value `json:"query"`
	Server     string         `json:"server"`
	Tool       string         `json:"tool"`
	Arguments  jsontext.Value `json:"arguments"`
	Invocation jsontext.Value `json:"invocation"`

	Status   string         `json:"status"`
	ExitCode int            `json:"exit_code"`
	Success  jsontext.Value `json:"success"`
	Output   string         `json:"aggregated_output"`
	Stdout   string         `json:"stdout"`
	Stderr   string         `json:"stderr"`
	Result   jsontext.Value `json:"result"`
	Results  jsontext.Value `json:"results"`
	Error    struct {
		Message string `json:"message"`
	} `json:"error"`

	EventID   string   `json:"event_id"`
	Thread    string   `json:"agent_thread_id"`
	Path      string   `json:"agent_path"`
	NewThread string   `json:"new_thread_id"`
	Receivers []string `json:"receiver_thread_ids"`
}

// codexRepeats matches the events that repeat an item, or that the model never sees.
var codexRepeats = regexp.MustCompile(`^(?:(?:agent|user|task|turn|thread|collab|undo|hook|session|dynamic_tool|image_generation)_\w+|` +
	`\w+_(?:begin|delta|request|review_mode)|token_count|context_compacted|item_started|error|warning|stream_error|plan_update|` +
	`guardian_assessment|view_image_tool_call|(?:User|Agent)Message|Reasoning|Plan|ContextCompaction|Image\w+|Collab\w+|\w+ReviewMode|` +
	`HookPrompt|DynamicToolCall)$`)

func (r *codexReader) event(raw jsontext.Value) error {
	var e codexEvent
	if decode(raw, &e); e.Type == "item_completed" {
		item := e.Item
		e = codexEvent{}
		decode(item, &e)
	}
	switch e.Type {
	case "thread_settings_applied":
		r.settings(e.Settings)
	case "collab_agent_spawn_end":
		r.delegate(e.CallID, e.NewThread)
	case "sub_agent_activity", "SubAgentActivity":
		r.subagents[e.Path] = e.Thread
		r.delegate(cmp.Or(e.EventID, e.ID), e.Thread)
	case "web_search_end", "WebSearch", "Extension":
		if e.Results.Kind() == '[' {
			r.add(conversation.Step{Kind: conversation.Context, Trust: schema.TrustExternalData, Content: e.Results})
		}
	case "exec_command_end", "CommandExecution", "patch_apply_end", "FileChange", "mcp_tool_call_end", "McpToolCall":
		return r.ended(&e)
	default:
		if !codexRepeats.MatchString(e.Type) {
			return UnknownLine("event_msg/" + e.Type)
		}
	}
	return nil
}

// ended notes the end of a call, or adds the call if a script made it.
func (r *codexReader) ended(e *codexEvent) error {
	id := cmp.Or(e.CallID, e.ID)
	switch _, known := r.tools[id]; {
	case known:
		_, outcome := e.end()
		r.ends[id] = codexEnd(outcome)
	case e.Source == "user_shell": // a message has the command and its output
	case r.scripted:
		r.eventCall(id, e)
		r.eventResult(id, e)
	default:
		return PassedOver("events that end a call which the log does not have")
	}
	return nil
}

// printed reads an item of codex exec --json.
func (r *codexReader) printed(raw jsontext.Value, completed bool) error {
	var e codexEvent
	decode(raw, &e)
	switch e.Type = cmp.Or(e.Type, e.OldType); e.Type {
	case "agent_message", "assistant_message", "reasoning":
		if completed {
			r.say(conversation.Turn, e.Text)
		}
	case "command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call":
		// A search's query is known only at its end.
		if _, begun := r.tools[e.ID]; !begun && (completed || e.Type != "web_search") {
			r.eventCall(e.ID, &e)
		}
		if completed {
			for _, subagent := range e.Receivers {
				r.delegate(e.ID, subagent)
			}
			r.eventResult(e.ID, &e)
		}
	case "todo_list", "error":
	default:
		return UnknownLine("item/" + e.Type)
	}
	return nil
}

// eventCall adds a call under the name of the tool that takes such arguments.
func (r *codexReader) eventCall(id string, e *codexEvent) {
	decode(e.Invocation, e)
	switch {
	case e.Command.Kind() == '[':
		r.call(id, "shell", member("command", e.Command))
	case e.Command != nil:
		r.call(id, "shell_command", member("command", e.Command))
	case e.Changes != nil:
		r.call(id, "apply_patch", member("changes", e.Changes))
	case e.Query != nil:
		r.call(id, "web_search", member("query", e.Query))
	case e.Server != "":
		r.call(id, "mcp__"+e.Server+"__"+e.Tool, e.Arguments)
	default:
		r.call(id, cmp.Or(e.Tool, e.Type), e.Arguments)
	}
}

func (r *codexReader) eventResult(id string, e *codexEvent) {
	said, outcome := e.end()
	r.add(conversation.Step{Kind: conversation.Result, CallID: id, Outcome: outcome, Content: content(said)})
}

// end returns what a call gave, and what became of it.
func (e *codexEvent) end() (string, conversation.Outcome) {
	result := ObjectOf(e.Result)
	fault := cmp.Or(result.Text("Err"), e.Error.Message)
	if result.Has("Ok") {
		result = ObjectOf(result["Ok"])
	}
	said := cmp.Or(fault, e.Output, strings.TrimSpace(e.Stdout+"\n"+e.Stderr),
		codexText(result["content"]), string(result["structuredContent"]))
	if outcome, refused := codexRefusal(said, fault == ""); refused && (fault != "" || e.Status == "declined" || e.ExitCode < 0) {
		return said, outcome
	}
	switch e.Status {
	case "declined":
		return said, conversation.NotRun // it does not say by whom
	case "in_progress":
		return said, conversation.Started
	}
	flagged := e.Success.Kind() == 'f' || result["isError"].Kind() == 't'
	return said, failedIf(flagged || fault != "" || e.Status == "failed" || e.ExitCode != 0)
}

// codexEnd is an outcome that an event gave. A tool cannot choose it, as it can its output's words.
type codexEnd conversation.Outcome

// correct returns the outcome of a call whose output says another.
func (end codexEnd) correct(said conversation.Outcome) conversation.Outcome {
	switch outcome := conversation.Outcome(end); {
	case outcome == conversation.NotRun && said > conversation.NotRun:
		return said // only the output says who declined
	case outcome == conversation.Succeeded && said == conversation.Failed:
		return said
	default:
		return outcome
	}
}
