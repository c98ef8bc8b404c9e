package broker_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/internal/embedded/broker"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/schema"
)

var agent = schema.Channel{Tenant: "acme", Role: schema.Runtime, Producer: "agent"}

func TestProducerIsConfinedOnTheEmbeddedServer(t *testing.T) {
	b := testrig.Broker(t, broker.Options{Dir: t.TempDir()})
	c, password, err := b.Producers().Add(agent)
	must(t, err)
	checkConfined(t, b.URL(), connect(t, b.Address(), nats.UserInfo(c.User, password)))
}

func TestProducerIsConfinedOnAnExternalServer(t *testing.T) {
	dir := t.TempDir()
	producers, err := broker.OpenProducers(dir)
	must(t, err)
	c, password, err := producers.Add(agent)
	must(t, err)
	_, _, err = producers.Add(agent)
	must(t, err)

	t.Setenv("NATS_BACKTRAIL_PASSWORD", "secret")
	path := filepath.Join(dir, "nats.conf")
	config := fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q}\n%s", dir, broker.ServerConfig(producers.List("acme")...))
	must(t, os.WriteFile(path, []byte(config), 0o600))
	options, err := server.ProcessConfigFile(path)
	must(t, err)
	options.NoSigs = true
	external, err := server.NewServer(options)
	must(t, err)
	external.Start()
	t.Cleanup(external.Shutdown)

	address := external.Addr().String()
	checkConfined(t, "nats://backtrail:secret@"+address, connect(t, address, nats.UserInfo(c.User, password)))
}

// checkConfined shows that producer can publish as agent and do nothing else.
func checkConfined(t *testing.T, adminURL string, producer jetstream.JetStream) {
	t.Helper()
	const other = "audit.other.control.gate"
	conn, own := producer.Conn(), agent.Subject()
	if _, err := producer.Publish(t.Context(), own, nil); !errors.Is(err, jetstream.ErrNoStreamResponse) {
		t.Errorf("before there is a stream: got %v", err)
	}
	stream := auditStream(t, adminURL)

	wantViolation := func(subject string) {
		t.Helper()
		must(t, conn.FlushTimeout(time.Minute))
		if err := conn.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
			t.Errorf("%s: got %v", subject, err)
		}
	}
	for _, subject := range []string{"audit.acme.control.agent", "audit.other.runtime.agent", "audit.acme.runtime.other", "$JS.API.STREAM.DELETE.AUDIT"} {
		must(t, conn.Publish(subject, nil))
		wantViolation(subject)
	}
	_, err := conn.SubscribeSync("audit.>")
	must(t, err)
	wantViolation("audit.>")

	overheard, err := conn.SubscribeSync("_INBOX.>")
	must(t, err)
	must(t, conn.FlushTimeout(time.Minute))
	_, err = stream.Info(t.Context())
	must(t, err)
	must(t, conn.FlushTimeout(time.Minute))
	if n, _, _ := overheard.Pending(); n != 0 {
		t.Error("the producer overheard the administrator's inbox")
	}

	must(t, conn.Publish(own, []byte("plain")))
	must(t, conn.PublishRequest(own, other, []byte("reply elsewhere")))
	must(t, conn.PublishMsg(&nats.Msg{Subject: own, Data: []byte("trace elsewhere"), Header: nats.Header{server.MsgTraceDest: {other}}}))
	// Whatever those set off is queued by the time this is answered.
	_, err = producer.Publish(t.Context(), own, []byte("acknowledged"))
	must(t, err)
	last, err := producer.PublishMsg(t.Context(), &nats.Msg{Subject: own, Data: []byte("last"), Header: nats.Header{"Origin": {"kept"}}})
	must(t, err)

	info, err := stream.Info(t.Context(), jetstream.WithSubjectFilter(">"))
	must(t, err)
	if subjects := info.State.Subjects; len(subjects) != 1 || subjects[own] < 4 {
		t.Errorf("the stream holds %v", subjects)
	}
	stored, err := stream.GetMsg(t.Context(), last.Sequence)
	must(t, err)
	if diff := cmp.Diff(nats.Header{"Origin": {"kept"}}, stored.Header); diff != "" || string(stored.Data) != "last" {
		t.Errorf("stored %q with other headers: %s", stored.Data, diff)
	}
}

func TestCredentialsLastUntilRevoked(t *testing.T) {
	dir := t.TempDir()
	b := testrig.Broker(t, broker.Options{Dir: dir})
	old, oldPassword, err := b.Producers().Add(agent)
	must(t, err)
	kept, keptPassword, err := b.Producers().Add(agent)
	must(t, err)
	if file, err := os.ReadFile(filepath.Join(dir, "producers.json")); err != nil || strings.Contains(string(file), keptPassword) {
		t.Errorf("the file holds a password, or %v", err)
	}
	auditStream(t, b.URL())
	revoked := connect(t, b.Address(), nats.UserInfo(old.User, oldPassword))
	spared := connect(t, b.Address(), nats.UserInfo(kept.User, keptPassword))

	if err := b.Producers().Revoke("other", old.User); !errors.Is(err, broker.ErrUnknownUser) || len(b.Producers().List("other")) != 0 {
		t.Errorf("another tenant reached the credential: %v", err)
	}
	must(t, b.Producers().Revoke("acme", old.User))
	testrig.Eventually(t, "the revoked connection to close", revoked.Conn().IsClosed)
	wantRefused(t, b.Address(), nats.UserInfo(old.User, oldPassword))
	_, err = spared.Publish(t.Context(), agent.Subject(), nil)
	must(t, err)

	b.Stop()
	b = testrig.Broker(t, broker.Options{Dir: dir})
	if diff := cmp.Diff([]broker.Credential{kept}, b.Producers().List("acme")); diff != "" {
		t.Error(diff)
	}
	wantRefused(t, b.Address(), nats.UserInfo(old.User, oldPassword))
	_, err = connect(t, b.Address(), nats.UserInfo(kept.User, keptPassword)).Publish(t.Context(), agent.Subject(), nil)
	must(t, err)
	must(t, b.Producers().Revoke("acme", kept.User))
}

func TestNoCredentialForAWildcardOrTheSystem(t *testing.T) {
	producers, err := broker.OpenProducers(t.TempDir())
	must(t, err)
	for _, channel := range []schema.Channel{
		{Tenant: "*", Role: schema.Runtime, Producer: "p"},
		{Tenant: "acme", Role: schema.Runtime, Producer: ">"},
		{Tenant: "acme", Role: schema.System, Producer: "p"},
	} {
		if _, _, err := producers.Add(channel); err == nil {
			t.Errorf("issued a credential for %v", channel)
		}
	}
}
