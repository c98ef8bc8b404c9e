// Package demo invents the traffic of a small company's agents: routine work,
// a few mishaps, one prompt injection that ends in a payment, and one that makes a
// coding agent leak a key.
//
// Every calendar week, from Monday in UTC, is a pure function of its date. Two
// runs therefore agree byte for byte where they overlap, and a later run only
// adds what has happened since.
package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/backtrail/backtrail/ingest/publish"
	"github.com/backtrail/backtrail/schema"
)

// Week is the demo's traffic.
type Week struct {
	// Events are in order of time.
	Events   []Event
	Incident Incident
	// Leak is not among the events: it is a log to import.
	Leak Leak
}

// Event is an event and who publishes it.
type Event struct {
	Role     schema.Role
	Producer string
	Event    schema.Event
}

// Incident holds the starting points for investigating the prompt injection.
type Incident struct {
	// OperationID is the payment that went to the attacker.
	OperationID string
	// Account is the attacker's account number.
	Account string
	// SourceID is the source_id of the poisoned invoice, and NodeID its node.
	SourceID, NodeID string
}

// New returns the traffic up to end. It starts on the Monday before the latest
// incident that is over by then, which is 5 to 12 days earlier.
func New(end time.Time) *Week {
	// Go counts time from a Monday, so truncating to weeks gives one.
	monday := end.UTC().Add(-incidentOver).Truncate(7 * day)
	first, second := write(monday, end), write(monday.Add(7*day), end)
	events := slices.Concat(first.events, second.events)
	slices.SortStableFunc(events, func(a, b Event) int { return a.Event.Common().Time.Compare(b.Event.Common().Time) })
	return &Week{Events: events, Incident: first.incident, Leak: leak(monday)}
}

// Publish sends the events for tenant to the NATS at url, each on its own
// channel, and returns nil once the stream has them all.
func (w *Week) Publish(ctx context.Context, url, tenant string, options ...nats.Option) (err error) {
	publishers := map[schema.Channel]*publish.Publisher{}
	defer func() {
		var closing error
		for _, publisher := range publishers {
			if err := publisher.Close(ctx); closing == nil {
				closing = err
			}
		}
		if err = errors.Join(err, closing); err != nil {
			err = fmt.Errorf("publish the demo: %w", err)
		}
	}()
	for _, event := range w.Events {
		channel := schema.Channel{Tenant: tenant, Role: event.Role, Producer: event.Producer}
		if publishers[channel] == nil {
			publisher, err := publish.Connect(url, channel, publish.Options{NATS: options})
			if err != nil {
				return err
			}
			publishers[channel] = publisher
		}
		if _, err := publishers[channel].Publish(ctx, event.Event); err != nil {
			return err
		}
	}
	return nil
}
