tools:
  run_shell_command: {command_fields: [command], folder_fields: [dir_path, directory]}

  read_file: &reads {effect: read, trust_class: verified_internal, data_class: internal, read_fields: [file_path, absolute_path, path]}
  read_many_files: {<<: *reads, read_fields: [paths, include]}
  search_file_content: &searches {<<: *reads, read_fields: [dir_path, path, include, include_pattern]}
  grep_search: *searches
  list_directory: &local {effect: read, trust_class: verified_internal, data_class: internal}
  glob: *local
  write_file: &writes {effect: mutate, trust_class: verified_internal, data_class: internal, write_fields: [file_path]}
  replace: *writes
  save_memory: {effect: mutate, trust_class: verified_internal, data_class: internal}

  web_fetch: {effect: send, trust_class: external_data, data_class: public, url_fields: [prompt, url]}
  # A search goes to the model's provider, which has the conversation already.
  google_web_search: {effect: read, trust_class: external_data, data_class: public}

  # These pass on what a subagent found.
  delegate_to_agent: &relays {effect: read, trust_class: unknown}
  invoke_agent: *relays
  codebase_investigator: *relays
  cli_help: *relays

  # These change only the agent's own state.
  write_todos: *local
  update_topic: *local
  enter_plan_mode: *local
  exit_plan_mode: *local
  ask_user: *local
  activate_skill: *local
  get_internal_docs: *local
