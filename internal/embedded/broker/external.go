package broker

import (
	"fmt"
	"strings"
)

// ServerConfig returns the accounts block that makes an external nats-server
// treat credentials as the embedded one does. It holds no password: the server
// takes Backtrail's own from its environment, as NATS_BACKTRAIL_PASSWORD.
func ServerConfig(credentials ...Credential) string {
	var config strings.Builder
	config.WriteString(`accounts {
  # Backtrail's own account, which holds the stream. nats.url logs in here.
  BACKTRAIL {
    jetstream: enabled
    users: [{user: backtrail, password: $NATS_BACKTRAIL_PASSWORD}]
    exports: [{service: "audit.>"}]
  }
`)
	for _, c := range credentials {
		fmt.Fprintf(&config, `  %[1]q {
    imports: [{service: {account: BACKTRAIL, subject: %[2]q}}]
    users: [{
      user: %[1]q
      password: %[3]q
      permissions: {
        publish: {allow: [%[2]q], deny: ["$JS.API.>"]}
        subscribe: {allow: [%[4]q]}
      }
    }]
  }
`, c.User, c.Subject(), c.PasswordHash, inboxes)
	}
	config.WriteString("}\n")
	return config.String()
}
