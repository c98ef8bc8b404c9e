package broker

import (
	"crypto/subtle"
	"math"

	"github.com/nats-io/nats-server/v2/server"
)

// inboxes are where clients receive acknowledgements by default.
const inboxes = "_INBOX.>"

// authenticator decides the embedded server's logins. [ServerConfig] is the
// same policy for an external server.
type authenticator struct{ *Broker }

func (a authenticator) Check(client server.ClientAuthentication) bool {
	login := client.GetOpts()
	if login.Username == adminUser {
		return subtle.ConstantTimeCompare([]byte(login.Password), []byte(a.password)) == 1
	}
	if a.needsTLS && client.GetTLSConnectionState() == nil {
		return false
	}
	err := a.producers.admit(login.Username, login.Password, func(c Credential) error {
		account, err := a.accountOf(c)
		if err == nil {
			client.RegisterUser(&server.User{Username: c.User, Account: account, Permissions: &server.Permissions{
				Publish:   &server.SubjectPermission{Allow: []string{c.Subject()}, Deny: []string{"$JS.API.>"}},
				Subscribe: &server.SubjectPermission{Allow: []string{inboxes}},
			}})
		}
		return err
	})
	return err == nil
}

// accountOf returns a producer's own account, making it at its first login.
func (b *Broker) accountOf(c Credential) (*server.Account, error) {
	account, isNew := b.server.Load().LookupOrRegisterAccount(c.User)
	if !isNew {
		return account, nil
	}
	// Only this code imports, so the export need not name who may.
	streams := b.server.Load().GlobalAccount()
	if err := streams.AddServiceExport(c.Subject(), nil); err != nil {
		return nil, err
	}
	return account, account.AddServiceImport(streams, c.Subject(), c.Subject())
}

// disconnect closes the connections of a revoked producer.
func (b *Broker) disconnect(c Credential) error {
	if account, _ := b.server.Load().LookupAccount(c.User); account == nil {
		return nil // it has not logged in
	}
	open, err := b.server.Load().Connz(&server.ConnzOptions{Account: c.User, Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, conn := range open.Conns {
		_ = b.server.Load().DisconnectClientByID(conn.Cid) // fails only if it has gone
	}
	return nil
}
