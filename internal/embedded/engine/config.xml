<!-- Written anew at every start. -->
<clickhouse>
  <path>{{dir}}/data/</path>
  <tmp_path>{{dir}}/data/tmp/</tmp_path>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>{{port}}</tcp_port>
  <users_config>users.xml</users_config>
  <timezone>UTC</timezone>

  <!-- No log of any kind: erased text must not survive in one. -->
  <logger>
    <level>none</level>
    <errorlog_level>none</errorlog_level>
  </logger>

  <!-- The machine is shared with NATS and Backtrail itself. -->
  <max_server_memory_usage_to_ram_ratio>0.6</max_server_memory_usage_to_ram_ratio>
  <mark_cache_size>268435456</mark_cache_size>
  <index_mark_cache_size>67108864</index_mark_cache_size>
  <uncompressed_cache_size>268435456</uncompressed_cache_size>

  <!-- chDB's pools of 2 starve merges and never run a mutation beside one. -->
  <background_schedule_pool_size>16</background_schedule_pool_size>
  <background_pool_size>8</background_pool_size>
  <background_merges_mutations_concurrency_ratio>4</background_merges_mutations_concurrency_ratio>

  <!-- A dropped table's files go at once, whatever its size. -->
  <max_table_size_to_drop>0</max_table_size_to_drop>
  <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
</clickhouse>
