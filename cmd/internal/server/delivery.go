package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

const (
	// mostLines bounds the memory that a body of tiny lines can take.
	mostLines      = 1_000_000
	mostRejections = 1000
)

// delivery is the events of one request, on their way to the stream.
type delivery struct {
	intake  *ingest.Intake
	channel schema.Channel
	parts   []part
	lines   []line
}

// part is events whose origins follow from one another.
type part struct {
	origin string
	events [][]byte
	// classified is set by [api.ClassifiedHeader].
	classified bool
}

type line struct {
	part, number int
	// event is nil if there was nothing that could be sent, even for quarantine.
	event []byte
	fault error
}

func newDelivery(intake *ingest.Intake, channel schema.Channel) *delivery {
	return &delivery{intake: intake, channel: channel}
}

// deliver sends events that the server has written, each on one line.
func (s *Server) deliver(ctx context.Context, channel schema.Channel, events [][]byte, wait bool) (*api.Published, error) {
	d := newDelivery(s.Intake, channel)
	d.startPart("")
	for i, event := range events {
		if err := d.add(i+1, event, nil); err != nil {
			return nil, err
		}
	}
	return d.send(ctx, wait)
}

// startPart begins a part. An empty origin means a random one.
func (d *delivery) startPart(origin string) { d.parts = append(d.parts, part{origin: origin}) }

// add adds an event, one line that is not blank, to the last part. fault is what
// is already known to be wrong with it.
func (d *delivery) add(number int, event []byte, fault error) error {
	if len(d.lines) == mostLines {
		return refuse(http.StatusRequestEntityTooLarge, "the body has more than %d events: send fewer at a time", mostLines)
	}
	if len(event) > d.intake.MaxLine() {
		event, fault = nil, fmt.Errorf("it is %d bytes, which is too large for an event and for quarantine", len(event))
	}
	last := len(d.parts) - 1
	if event != nil {
		d.parts[last].events = append(d.parts[last].events, event)
	}
	d.lines = append(d.lines, line{part: last, number: number, event: event, fault: fault})
	return nil
}

// send returns once the stream has synced every event, valid or not, or with
// wait once they can be read.
func (d *delivery) send(ctx context.Context, wait bool) (*api.Published, error) {
	reclassified, err := d.dropRepeats(ctx)
	if err != nil {
		return nil, err
	}
	var receipt ingest.Receipt
	for _, part := range d.parts {
		next, err := d.intake.Submit(ctx, d.channel, part.origin, part.events)
		if err != nil {
			return nil, refuse(http.StatusServiceUnavailable, "%v", err)
		}
		receipt = receipt.Then(next)
	}
	outcome := &api.Published{Tenant: d.channel.Tenant, Role: d.channel.Role, Producer: d.channel.Producer, Accepted: uint64(len(d.lines))}
	if outcome.Reclassified = reclassified; !wait {
		d.findRejected(outcome)
		return outcome, nil
	}
	stored, err := d.intake.Await(ctx, receipt)
	if errors.As(err, new(*ingest.BreakError)) {
		return nil, fmt.Errorf("the events are in the stream, but %w", err)
	} else if err != nil {
		return nil, err
	}
	// If all were stored, none needs parsing here.
	if stored < outcome.Accepted {
		d.findRejected(outcome)
	}
	outcome.Stored, outcome.Duplicates = &stored, new(max(outcome.Accepted, stored)-stored)
	return outcome, nil
}

// dropRepeats takes from the classified parts what is stored in other bytes, and counts the reclassified among it.
func (d *delivery) dropRepeats(ctx context.Context) (count uint64, _ error) {
	var events [][]byte
	for _, part := range d.parts {
		if part.classified {
			events = append(events, part.events...)
		}
	}
	if len(events) == 0 {
		return 0, nil
	}
	repeats, reclassified, err := d.intake.Repeats(ctx, d.channel, events)
	if err != nil {
		return 0, err
	}
	for i, part := range d.parts {
		if !part.classified {
			continue
		}
		d.parts[i].events = nil
		for n, event := range part.events {
			if reclassified[n] {
				count++
			} else if !repeats[n] {
				d.parts[i].events = append(d.parts[i].events, event)
			}
		}
		repeats, reclassified = repeats[len(part.events):], reclassified[len(part.events):]
	}
	return count, nil
}

// findRejected judges each line as the ingester does.
func (d *delivery) findRejected(outcome *api.Published) {
	for _, line := range d.lines {
		_, err := d.channel.Parse(line.event)
		if err == nil {
			continue
		}
		outcome.Accepted--
		if outcome.Rejected++; outcome.Rejected <= mostRejections {
			outcome.Rejections = append(outcome.Rejections, api.Rejection{Part: line.part, Line: line.number, Reason: cmp.Or(line.fault, err).Error()})
		}
	}
}
