package broker_test

import (
	"bytes"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/internal/embedded/broker"
	"github.com/backtrail/backtrail/internal/testrig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, url string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	conn, err := nats.Connect(url, append(options, nats.NoReconnect(), nats.Timeout(time.Minute), quiet)...)
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	must(t, err)
	return js
}

func auditStream(t *testing.T, url string) jetstream.Stream {
	t.Helper()
	stream, err := connect(t, url).CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "AUDIT", Subjects: []string{"audit.>"}})
	must(t, err)
	return stream
}

func TestStopAcknowledgesWhatWasReceivedAndRestartKeepsIt(t *testing.T) {
	dir := t.TempDir()
	b := testrig.Broker(t, broker.Options{Dir: dir})
	auditStream(t, b.URL())
	js := connect(t, b.URL())
	_, err := js.Publish(t.Context(), "audit.a.control.p", bytes.Repeat([]byte("x"), broker.MaxPayload))
	must(t, err)

	const burst = 200
	conn := js.Conn()
	_, err = conn.SubscribeSync("acks")
	must(t, err)
	before := conn.Stats().InMsgs
	for range burst {
		must(t, conn.PublishRequest("audit.a.control.p", "acks", []byte("{}")))
	}
	must(t, conn.FlushTimeout(time.Minute))
	b.Stop()
	testrig.Eventually(t, "the connection to close", conn.IsClosed)
	if got := conn.Stats().InMsgs - before; got != burst {
		t.Errorf("%d messages were acknowledged, want %d", got, burst)
	}

	again := testrig.Broker(t, broker.Options{Dir: dir, Listen: b.Address()})
	if again.Address() != b.Address() {
		t.Errorf("moved from %s to %s", b.Address(), again.Address())
	}
	if got := auditStream(t, again.URL()).CachedInfo().State.Msgs; got != burst+1 {
		t.Errorf("the stream has %d messages, want %d", got, burst+1)
	}
}

func TestPortInUseIsOneSentence(t *testing.T) {
	b := testrig.Broker(t, broker.Options{Dir: t.TempDir()})
	_, err := broker.Start(broker.Options{Dir: t.TempDir(), Listen: b.Address()})
	if err == nil || !strings.HasPrefix(err.Error(), "the NATS address "+b.Address()+" is already in use;") {
		t.Fatalf("got %v", err)
	}
}

func TestLoginIsRequired(t *testing.T) {
	b := testrig.Broker(t, broker.Options{Dir: t.TempDir()})
	if !strings.HasPrefix(b.Address(), "127.0.0.1:") {
		t.Errorf("listens on %s", b.Address())
	}
	c, _, err := b.Producers().Add(agent)
	must(t, err)
	for _, login := range []string{"", "backtrail:@", "backtrail:wrong@", c.User + ":wrong@"} {
		wantRefused(t, "nats://"+login+b.Address())
	}
}

func wantRefused(t *testing.T, url string, options ...nats.Option) {
	t.Helper()
	conn, err := nats.Connect(url, append(options, nats.Timeout(time.Minute))...)
	if err == nil {
		conn.Close()
	}
	if err == nil || !strings.Contains(strings.ToLower(err.Error()), "authorization") {
		t.Errorf("%s: got %v, want a refused login", url, err)
	}
}

func TestProducersMustUseTLSWhenItIsSet(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate
	defer web.Close()
	b := testrig.Broker(t, broker.Options{Dir: t.TempDir(), TLS: &tls.Config{Certificates: web.TLS.Certificates}})
	auditStream(t, b.URL())
	c, password, err := b.Producers().Add(agent)
	must(t, err)
	login := nats.UserInfo(c.User, password)

	wantRefused(t, b.Address(), login)
	_, err = connect(t, b.Address(), login, nats.Secure(web.Client().Transport.(*http.Transport).TLSClientConfig)).Publish(t.Context(), c.Subject(), []byte("{}"))
	must(t, err)
}
