package publish_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/ingest/publish"
	"github.com/backtrail/backtrail/internal/embedded/broker"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/schema"
)

func wantError(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Fatalf("got the error %v, want %v", err, target)
		}
	}
}

func (r *rig) wantStored(ids []string) {
	r.Helper()
	if got := r.stored(); !slices.Equal(got, ids) {
		r.Fatalf("the stream has %d events, want the %d published, in order", len(got), len(ids))
	}
}

func TestFillsInIDAndTimeOnACopy(t *testing.T) {
	r := newRig(t, nil)
	r.setStream(jetstream.StreamConfig{})
	p, event, before := r.connect(publish.Options{}), decision(), time.Now().Truncate(time.Microsecond)
	id := must(p.PublishAndWait(r.ctx, event))
	if !reflect.DeepEqual(event, decision()) {
		t.Errorf("the caller's event became %+v", event)
	}
	event.ID, event.Time = "mine", time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	must(p.PublishAndWait(r.ctx, event))

	messages := r.messages()
	filled, kept := must(gate.Parse(messages[0].Data)).Common(), must(gate.Parse(messages[1].Data)).Common()
	if filled.ID != id || filled.Time.Before(before) || filled.Time.After(time.Now()) {
		t.Errorf("sent id %q and time %v, want %q and the present", filled.ID, filled.Time, id)
	}
	if kept.ID != "mine" || !kept.Time.Equal(event.Time) {
		t.Errorf("the caller's id and time became %q and %v", kept.ID, kept.Time)
	}
	if messages[0].Subject != gate.Subject() || messages[0].Header.Get(nats.MsgIdHdr) != "" {
		t.Errorf("sent on %s with the headers %v", messages[0].Subject, messages[0].Header)
	}
}

func TestRefusesBadEventsAndSendsTheirNeighbours(t *testing.T) {
	r := newRig(t, func(o *server.Options, _ *server.Permissions) { o.MaxPayload = 4096 })
	r.setStream(jetstream.StreamConfig{})
	p := r.connect(publish.Options{})
	ids := r.publish(p, 1)
	foreign, large := decision(), decision()
	foreign.TenantID, large.Reason = "other", strings.Repeat("x", 4096)
	for _, bad := range []schema.Event{nil, (*schema.Approval)(nil), &schema.Execution{}, &schema.Signal{}, foreign} {
		_, err := p.Publish(r.ctx, bad)
		wantError(t, err, publish.ErrInvalid)
	}
	_, err := p.Publish(r.ctx, large)
	wantError(t, err, publish.ErrTooLarge)
	ids = append(ids, r.publish(p, 1)...)
	r.flush(p)
	r.wantStored(ids)
}

func TestBatchesWithinTheServersAndTheStreamsLimits(t *testing.T) {
	for _, streamLimit := range []int32{0, 2000} {
		r := newRig(t, func(o *server.Options, _ *server.Permissions) { o.MaxPayload = 8192 })
		r.setStream(jetstream.StreamConfig{MaxMsgSize: streamLimit})
		p := r.connect(publish.Options{})
		r.stop() // so that the events pile up
		ids := r.publish(p, 200)
		r.start()
		r.flush(p)
		r.wantStored(ids)
		if n := len(r.messages()); n > len(ids)/2+2 {
			t.Errorf("%d events took %d messages", len(ids), n)
		}
	}
}

func TestEachGoroutineKeepsItsOrderThroughASmallQueue(t *testing.T) {
	r := newRig(t, nil)
	r.setStream(jetstream.StreamConfig{})
	p := r.connect(publish.Options{MaxQueueBytes: 20_000})
	var group sync.WaitGroup
	sent := make([][]string, 4)
	for i := range sent {
		group.Go(func() { sent[i] = r.publish(p, 300) })
	}
	group.Wait()
	if err := p.Close(r.ctx); err != nil {
		t.Fatal(err)
	}
	stored := r.stored()
	for _, ids := range sent {
		if own := slices.DeleteFunc(slices.Clone(stored), func(id string) bool { return !slices.Contains(ids, id) }); !slices.Equal(own, ids) {
			t.Errorf("%d of a goroutine's %d events are stored, or not in order", len(own), len(ids))
		}
	}
}

func TestRestartsLoseAndReorderNothing(t *testing.T) {
	r := newRig(t, nil)
	r.setStream(jetstream.StreamConfig{})
	p := r.connect(publish.Options{})
	var ids []string
	for range 3 {
		ids = append(ids, r.publish(p, 2000)...)
		r.stop()
		ids = append(ids, r.publish(p, 100)...)
		wantError(t, p.Flush(ended()), context.Canceled)
		r.start()
		ids = append(ids, must(p.PublishAndWait(r.ctx, decision())))
	}
	r.wantStored(ids)
}

func TestALostAcknowledgementRepeatsTheSameBytes(t *testing.T) {
	r := newRig(t, nil)
	r.setStream(jetstream.StreamConfig{NoAck: true})
	p := r.connect(publish.Options{})
	ids := r.publish(p, 1)
	testrig.Eventually(t, "the first copy", func() bool { return len(r.messages()) > 0 })
	wantError(t, p.Flush(ended()), context.Canceled)
	r.setStream(jetstream.StreamConfig{})
	r.stop()
	r.start()
	r.flush(p)
	if n := len(r.messages()); n < 2 {
		t.Errorf("the stream has %d copies, want a second", n)
	}
	r.wantStored(ids)
}

func TestRefusalsAreNamedAndRetried(t *testing.T) {
	r := newRig(t, nil)
	reported := make(chan error, 1000)
	p := r.connect(publish.Options{OnError: func(err error) { reported <- err }})
	first, err := p.PublishAndWait(r.ctx, decision())
	wantError(t, err, publish.ErrNoStream)
	wantError(t, <-reported, publish.ErrNoStream)

	r.setStream(jetstream.StreamConfig{MaxBytes: 600})
	testrig.Eventually(t, "the first event", func() bool { return p.Flush(r.ctx) == nil })
	second, err := p.PublishAndWait(r.ctx, decision())
	wantError(t, err, publish.ErrStreamFull)

	r.setStream(jetstream.StreamConfig{})
	testrig.Eventually(t, "the second event", func() bool { return p.Flush(r.ctx) == nil })
	r.wantStored([]string{first, second})
}

func TestMissingPermissionsAreNamed(t *testing.T) {
	elsewhere := &server.SubjectPermission{Allow: []string{"elsewhere"}}
	for name, adjust := range map[string]func(*server.Options, *server.Permissions){
		"Publish":      func(_ *server.Options, p *server.Permissions) { p.Publish = elsewhere },
		"Subscription": func(_ *server.Options, p *server.Permissions) { p.Subscribe = elsewhere },
	} {
		r := newRig(t, adjust)
		r.setStream(jetstream.StreamConfig{})
		p := r.connect(publish.Options{})
		for range 3 {
			_, err := p.PublishAndWait(r.ctx, decision())
			if wantError(t, err, publish.ErrPermission); !strings.Contains(err.Error(), name) {
				t.Errorf("%q does not name the %s", err, name)
			}
		}
		if n := len(r.messages()); n > 1 {
			t.Errorf("without the %s permission, retries left %d copies", name, n)
		}
	}
}

func TestConnectSaysWhatIsWrong(t *testing.T) {
	r := newRig(t, nil)
	url := r.server.ClientURL()
	_, err := publish.Connect(url, gate, publish.Options{})
	wantError(t, err, publish.ErrPermission)
	if _, err = publish.Connect(url, schema.Channel{Tenant: "a.b"}, publish.Options{}); err == nil || !strings.Contains(err.Error(), "tenant") {
		t.Errorf("a bad tenant gave %v", err)
	}

	r.setStream(jetstream.StreamConfig{})
	r.stop()
	_, err = publish.Connect(url, gate, publish.Options{})
	wantError(t, err, publish.ErrDisconnected)
	p := must(publish.Connect(url, gate, publish.Options{NATS: []nats.Option{nats.RetryOnFailedConnect(true), nats.UserInfo("gate", "gate")}}))
	defer p.Close(ended())
	ids := r.publish(p, 2)
	r.start()
	r.flush(p)
	r.wantStored(ids)
}

func TestAFullQueueRefusesAndCloseHandsItBack(t *testing.T) {
	r := newRig(t, nil)
	p := r.connect(publish.Options{MaxQueueBytes: 2000})
	var ids []string
	for {
		id, err := p.Publish(ended(), decision())
		if err != nil {
			wantError(t, err, publish.ErrQueueFull, context.Canceled)
			break
		}
		ids = append(ids, id)
	}
	blocked := make(chan error)
	go func() { _, err := p.Publish(r.ctx, decision()); blocked <- err }()

	err := p.Close(r.ctx)
	wantError(t, err, publish.ErrNoStream)
	left, ok := errors.AsType[*publish.UndeliveredError](err)
	if !ok || left.Count() != len(ids) || len(left.Events) > 2000 || !strings.Contains(string(left.Events), ids[len(ids)-1]) {
		t.Errorf("Close returned %v, want the %d queued events", err, len(ids))
	}
	wantError(t, <-blocked, publish.ErrClosed)
	wantError(t, p.Flush(r.ctx), publish.ErrClosed)
}

func TestWorksWithIssuedCredentialsUntilTheyAreRevoked(t *testing.T) {
	b := testrig.Broker(t, broker.Options{Dir: t.TempDir()})
	admin := must(nats.Connect(b.URL()))
	defer admin.Close()
	must(must(jetstream.New(admin)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "BACKTRAIL", Subjects: []string{"audit.>"}}))
	credential, password, err := b.Producers().Add(gate)
	if err != nil {
		t.Fatal(err)
	}
	p := must(publish.Connect(b.Address(), gate, publish.Options{NATS: []nats.Option{nats.UserInfo(credential.User, password)}}))
	defer p.Close(ended())
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(p.PublishAndWait(ctx, decision()))
	if err := b.Producers().Revoke(gate.Tenant, credential.User); err != nil {
		t.Fatal(err)
	}
	_, err = p.PublishAndWait(ctx, decision())
	wantError(t, err, publish.ErrPermission)
}

func BenchmarkPublish(b *testing.B) {
	r := newRig(b, nil)
	r.setStream(jetstream.StreamConfig{})
	p, event := r.connect(publish.Options{}), decision()
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			must(p.Publish(r.ctx, event))
		}
	})
	r.flush(p)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func BenchmarkPublishAndWait(b *testing.B) {
	r := newRig(b, nil)
	r.setStream(jetstream.StreamConfig{})
	p, event := r.connect(publish.Options{}), decision()
	for b.Loop() {
		must(p.PublishAndWait(r.ctx, event))
	}
}
