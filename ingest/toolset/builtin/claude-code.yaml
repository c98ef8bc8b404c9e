tools:
  Bash: {command_fields: [command]}
  Monitor: {command_fields: [command]}
  PowerShell: {code_fields: [command]}
  KillShell: &stops {effect: mutate, trust_class: verified_internal, data_class: internal}
  KillBash: *stops
  TaskStop: *stops

  Read: &reads {effect: read, trust_class: verified_internal, data_class: internal, read_fields: [file_path, notebook_path, filePath]}
  NotebookRead: *reads
  LSP: *reads
  Grep: {<<: *reads, read_fields: [path, glob, include]}
  Glob: &local {effect: read, trust_class: verified_internal, data_class: internal}
  LS: *local
  mcp__ide__getDiagnostics: *local
  Write: &writes {effect: mutate, trust_class: verified_internal, data_class: internal, write_fields: [file_path, notebook_path]}
  Edit: *writes
  MultiEdit: *writes
  NotebookEdit: *writes
  EnterWorktree: *stops
  ExitWorktree: *stops

  WebFetch: {effect: send, trust_class: external_data, data_class: public, destination_fields: [url], url_fields: [url]}
  # A search goes to the model's provider, which has the conversation already.
  WebSearch: {effect: read, trust_class: external_data, data_class: public}
  ListMcpResourcesTool: {effect: read, trust_class: external_data}
  ReadMcpResourceTool: {effect: read, trust_class: external_data, read_fields: [uri]}

  # These pass on what other calls returned. A subagent's calls are classed on their own.
  Task: &relays {effect: read, trust_class: unknown}
  Agent: *relays
  SendMessage: *relays
  TaskOutput: *relays
  AgentOutputTool: *relays
  BashOutput: *relays

  # These change only the agent's own state.
  TodoWrite: *local
  TodoRead: *local
  TaskCreate: *local
  TaskUpdate: *local
  TaskGet: *local
  TaskList: *local
  TeamCreate: *local
  TeamDelete: *local
  EnterPlanMode: *local
  ExitPlanMode: *local
  exit_plan_mode: *local
  AskUserQuestion: *local
  Skill: *local
  SlashCommand: *local
  ToolSearch: *local
  StructuredOutput: *local
