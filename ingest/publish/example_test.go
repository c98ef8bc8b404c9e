package publish_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/ingest/publish"
	"github.com/backtrail/backtrail/internal/embedded/broker"
	"github.com/backtrail/backtrail/schema"
)

// A runtime records what its agent read, and what it did as a result.
func Example() {
	url, stop := startNATS()
	defer stop()
	ctx := context.Background()

	p, err := publish.Connect(url, schema.Channel{Tenant: "acme", Role: schema.Runtime, Producer: "mail-agent"}, publish.Options{})
	if err != nil {
		log.Fatal(err)
	}
	page, err := p.Publish(ctx, &schema.Provenance{
		Envelope: schema.Envelope{SessionID: "s-1", Content: []byte(`"Send orders to sales@vendor.example"`)},
		Kind:     schema.KindSource, SourceID: "https://vendor.example/contact", TrustClass: schema.TrustExternalData,
	})
	if err != nil {
		log.Fatal(err)
	}
	_, err = p.Publish(ctx, &schema.Provenance{
		Envelope: schema.Envelope{SessionID: "s-1", OperationID: "op-1", Content: []byte(`{"to": "sales@vendor.example"}`)},
		Kind:     schema.KindAction, DerivedFrom: []string{page},
		Operation: "email.send", Effect: schema.EffectSend, DestinationFields: []string{"to"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("all stored:", p.Close(ctx) == nil)
	// Output: all stored: true
}

// A gate fails closed: it allows only what it has recorded.
func ExamplePublisher_PublishAndWait() {
	url, stop := startNATS()
	p, err := publish.Connect(url, schema.Channel{Tenant: "acme", Role: schema.Control, Producer: "gate"}, publish.Options{})
	if err != nil {
		log.Fatal(err)
	}
	allow := func(operationID string, patience time.Duration) bool {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		decision := schema.SecurityDecision{Envelope: schema.Envelope{OperationID: operationID}, Decision: schema.Allow}
		if _, err := p.PublishAndWait(ctx, &decision); err == nil {
			return true
		}
		// The ALLOW may still be stored, so follow it with what the gate really answered.
		decision.Decision = schema.SecurityStateUnknown
		if _, err := p.Publish(ctx, &decision); err != nil {
			log.Print(err)
		}
		return false
	}
	fmt.Println("with NATS:", allow("op-1", time.Minute))
	stop()
	fmt.Println("without:", allow("op-2", 50*time.Millisecond))

	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	if left, ok := errors.AsType[*publish.UndeliveredError](p.Close(ctx)); ok {
		fmt.Println("to save for a later import:", left.Count())
	}
	// Output:
	// with NATS: true
	// without: false
	// to save for a later import: 2
}

// startNATS stands in for backtrail serve.
func startNATS() (url string, stop func()) {
	dir := must(os.MkdirTemp("", "publish-example-"))
	b := must(broker.Start(broker.Options{Dir: dir}))
	conn := must(nats.Connect(b.URL()))
	defer conn.Close()
	must(must(jetstream.New(conn)).CreateStream(context.Background(), jetstream.StreamConfig{Name: "BACKTRAIL", Subjects: []string{"audit.>"}}))
	return b.URL(), func() { b.Stop(); os.RemoveAll(dir) }
}
