<!-- For config.d. ClickHouse's logs quote queries and values, where erasure cannot reach them. -->
<clickhouse>
  <logger>
    <level>fatal</level>
    <!-- The error log has a level of its own, and keeps the text of each failed query. -->
    <errorlog_level>fatal</errorlog_level>
  </logger>
  <text_log remove="1"/>
  <query_log remove="1"/>
  <query_thread_log remove="1"/>
  <query_views_log remove="1"/>
  <asynchronous_insert_log remove="1"/>
  <opentelemetry_span_log remove="1"/>
  <processors_profile_log remove="1"/>
  <part_log remove="1"/>
  <error_log remove="1"/>
  <crash_log remove="1"/>
  <core_dump>
    <size_limit>0</size_limit>
  </core_dump>
</clickhouse>
