<!-- Written anew at every start. -->
<clickhouse>
  <profiles>
    <default>
      <!-- Seconds for which an idle connection can hold up a stop. -->
      <poll_interval>1</poll_interval>
    </default>
    <launcher>
      <max_sessions_for_user>1</max_sessions_for_user>
    </launcher>
  </profiles>
  <users>
    <!-- The launcher holds this user's only session, which shuts others out. -->
    <default>
      <password/>
      <profile>launcher</profile>
      <networks><ip>127.0.0.1</ip></networks>
      <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
    </default>
    <backtrail>
      <password_sha256_hex>{{password_sha256}}</password_sha256_hex>
      <profile>default</profile>
      <networks><ip>127.0.0.1</ip></networks>
    </backtrail>
  </users>
</clickhouse>
