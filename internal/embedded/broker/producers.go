package broker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/crypto/bcrypt"

	"github.com/backtrail/backtrail/internal/embedded/datadir"
	"github.com/backtrail/backtrail/schema"
)

const producersVersion = 1

// ErrUnknownUser is wrapped by Revoke's error when there is no such credential.
var ErrUnknownUser = errors.New("no such NATS user")

// A Credential lets its holder publish on one channel and do nothing else.
type Credential struct {
	User     string      `json:"user"`
	Tenant   string      `json:"tenant"`
	Role     schema.Role `json:"role"`
	Producer string      `json:"producer"`
	Created  time.Time   `json:"created"`
	// PasswordHash is bcrypt, the one hash that an external NATS accepts.
	PasswordHash string `json:"password_hash"`
}

// Subject returns the one subject that the holder may publish on.
func (c Credential) Subject() string {
	return schema.Channel{Tenant: c.Tenant, Role: c.Role, Producer: c.Producer}.Subject()
}

// producersFile is the content of producers.json.
type producersFile struct {
	Version     int          `json:"version"`
	Credentials []Credential `json:"credentials"`
}

// Producers are the credentials that have been issued and not revoked. They
// are safe for concurrent use within the process that owns the data folder.
type Producers struct {
	path    string
	revoked func(Credential) error // nil without a running broker

	mu          sync.Mutex
	credentials []Credential
}

// OpenProducers reads the credentials kept in dir, for use with an external
// server. A running [Broker] has its own.
func OpenProducers(dir string) (*Producers, error) {
	p := &Producers{path: filepath.Join(dir, "producers.json")}
	content, err := os.ReadFile(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	var file producersFile
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); restore it, or delete it and issue the producers' credentials again", p.path, err)
	}
	if file.Version != producersVersion {
		return nil, fmt.Errorf("%s has version %d, and this Backtrail reads version %d; upgrade Backtrail", p.path, file.Version, producersVersion)
	}
	p.credentials = file.Credentials
	return p, nil
}

// Add issues a credential for a channel and returns its password, which is not
// kept. A channel may have several, so that one can replace another unhurried.
func (p *Producers) Add(channel schema.Channel) (_ Credential, password string, err error) {
	if err := channel.Validate(); err != nil {
		return Credential{}, "", err
	}
	password = rand.Text()
	// 130 random bits cannot be guessed, and a slow hash would only slow logins.
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		return Credential{}, "", err
	}
	c := Credential{
		User:   "producer-" + strings.ToLower(rand.Text()[:12]),
		Tenant: channel.Tenant, Role: channel.Role, Producer: channel.Producer,
		Created:      time.Now().UTC().Truncate(time.Second),
		PasswordHash: string(hash),
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.save(append(slices.Clone(p.credentials), c)); err != nil {
		return Credential{}, "", err
	}
	return c, password, nil
}

// List returns a tenant's credentials, oldest first.
func (p *Producers) List(tenant string) []Credential {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.credentials), func(c Credential) bool { return c.Tenant != tenant })
}

// Revoke removes one of a tenant's credentials and closes its connections to
// the embedded server.
func (p *Producers) Revoke(tenant, user string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.index(user)
	if i < 0 || p.credentials[i].Tenant != tenant {
		return fmt.Errorf("%w in the tenant %s: %q", ErrUnknownUser, tenant, user)
	}
	c := p.credentials[i]
	if err := p.save(slices.Delete(slices.Clone(p.credentials), i, i+1)); err != nil || p.revoked == nil {
		return err
	}
	return p.revoked(c)
}

// admit calls enter if the login is right. No revocation can come in between.
func (p *Producers) admit(user, password string, enter func(Credential) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.index(user)
	if i < 0 {
		return ErrUnknownUser
	}
	if err := bcrypt.CompareHashAndPassword([]byte(p.credentials[i].PasswordHash), []byte(password)); err != nil {
		return err
	}
	return enter(p.credentials[i])
}

func (p *Producers) index(user string) int {
	return slices.IndexFunc(p.credentials, func(c Credential) bool { return c.User == user })
}

// save makes credentials current, but only once they are on disk.
func (p *Producers) save(credentials []Credential) error {
	content, err := json.Marshal(producersFile{producersVersion, credentials}, jsontext.WithIndent("  "))
	if err == nil {
		err = datadir.WriteSecret(p.path, content)
	}
	if err != nil {
		return fmt.Errorf("save the producers' credentials: %w", err)
	}
	p.credentials = credentials
	return nil
}
