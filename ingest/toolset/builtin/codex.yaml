tools:
  shell: &shell {command_fields: [command, cmd, action.command], folder_fields: [workdir, working_directory]}
  shell_command: *shell
  exec_command: *shell
  local_shell: *shell
  local_shell_call: *shell
  container.exec: *shell
  # With no characters it only waits for output. Any program may be reading them.
  write_stdin: {effect: read, trust_class: unknown, code_fields: [chars]}
  exec: &code {code_fields: [code, input]}
  js_repl: *code
  unified_exec: *code
  image_generation: {effect: read, trust_class: generated}

  read_file: &reads {effect: read, trust_class: verified_internal, data_class: internal, read_fields: [file_path, path]}
  view_image: *reads
  grep_files: {<<: *reads, read_fields: [path, include]}
  list_dir: &local {effect: read, trust_class: verified_internal, data_class: internal}
  apply_patch: {effect: mutate, trust_class: verified_internal, data_class: internal, patch_fields: [input, patch, changes]}

  # A search goes to the model's provider, which has the conversation already.
  web_search: &search {effect: read, trust_class: external_data, data_class: public, url_fields: [url, action.url]}
  web_search_call: *search
  list_mcp_resources: &resources {effect: read, trust_class: external_data}
  list_mcp_resource_templates: *resources
  read_mcp_resource: {<<: *resources, read_fields: [uri]}

  # These pass on what other calls returned. A subagent's calls are classed on their own.
  spawn_agent: &relays {effect: read, trust_class: unknown}
  send_input: *relays
  resume_agent: *relays
  wait: *relays
  wait_agent: *relays
  close_agent: *relays

  # These change only the agent's own state.
  update_plan: *local
  request_user_input: *local
  tool_search: *local
