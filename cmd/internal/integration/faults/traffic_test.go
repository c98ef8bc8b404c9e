package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/ingest/publish"
	"github.com/backtrail/backtrail/internal/ledger/wire"
	"github.com/backtrail/backtrail/schema"
)

const (
	perMessage = 20
	pace       = 200 * time.Millisecond
)

// traffic is two publishers, each of which sends a message until it is
// acknowledged. Every event is the one decision of an operation of its own.
type traffic struct {
	js jetstream.JetStream
	// sending is held to read while a message is on its way, so that a check can hold it to write.
	sending sync.RWMutex
	// acknowledged counts, by publisher, the operations "<publisher>-0" and on.
	acknowledged map[string]*atomic.Int64
	// flooding makes one publisher send large events without a pause. refusal is the stream's last.
	flooding atomic.Bool
	refusal  atomic.Pointer[jetstream.APIError]
}

func startTraffic(t *testing.T, url string) *traffic {
	patient := []nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(50 * time.Millisecond)}
	conn, err := nats.Connect(url, patient...)
	check(t, err)
	tr := &traffic{acknowledged: map[string]*atomic.Int64{"client": {}, "plain": {}}}
	tr.js, err = jetstream.New(conn)
	check(t, err)
	client, err := publish.Connect(url, schema.Channel{Tenant: "default", Role: schema.Control, Producer: "client"}, publish.Options{NATS: patient})
	check(t, err)

	ctx := t.Context()
	var running sync.WaitGroup
	running.Go(func() {
		tr.repeat(ctx, "client", func(first int64) {
			for n := first; n < first+perMessage; n++ {
				envelope := schema.Envelope{OperationID: fmt.Sprint("client-", n), SessionID: fmt.Sprint("session-", n/25), Principal: "agent"}
				if _, err := client.Publish(ctx, &schema.SecurityDecision{Envelope: envelope, Decision: schema.Allow}); err != nil && ctx.Err() == nil {
					t.Error(err)
				}
			}
			retry(ctx, func(ctx context.Context) error { return client.Flush(ctx) })
		})
	})
	running.Go(func() { tr.repeat(ctx, "plain", func(first int64) { tr.sendPlain(ctx, first) }) })
	t.Cleanup(func() { running.Wait(); _ = client.Close(ctx); conn.Close() })
	return tr
}

func (tr *traffic) repeat(ctx context.Context, publisher string, send func(first int64)) {
	for ctx.Err() == nil {
		tr.sending.RLock()
		send(tr.acknowledged[publisher].Load())
		tr.acknowledged[publisher].Add(perMessage)
		tr.sending.RUnlock()
		if publisher != "plain" || !tr.flooding.Load() {
			time.Sleep(pace)
		}
	}
}

// sendPlain sends events without ids, and every third message twice, as if its acknowledgement had been lost.
func (tr *traffic) sendPlain(ctx context.Context, first int64) {
	message := &nats.Msg{Subject: "audit.default.control.plain", Header: nats.Header{wire.OriginHeader: {fmt.Sprint(first)}}}
	content := ""
	if tr.flooding.Load() {
		content = strings.Repeat("x", 5_000)
	}
	for n := first; n < first+perMessage; n++ {
		message.Data = fmt.Appendf(message.Data, `{"event":"security_decision","operation_id":"plain-%d","decision":"DENY","content":%q}`+"\n", n, content)
	}
	for range 1 + max(1-first%3, 0) {
		retry(ctx, func(ctx context.Context) error {
			_, err := tr.js.PublishMsg(ctx, message)
			if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
				tr.refusal.Store(refusal)
			}
			return err
		})
	}
}

func retry(ctx context.Context, attempt func(context.Context) error) {
	for ctx.Err() == nil {
		spell, cancel := context.WithTimeout(ctx, 2*time.Second)
		err := attempt(spell)
		cancel()
		if err == nil {
			return
		}
		time.Sleep(pace)
	}
}

func (tr *traffic) total() int64 {
	return tr.acknowledged["client"].Load() + tr.acknowledged["plain"].Load()
}
