package review_test

import (
	"strings"
	"testing"
	"time"

	"github.com/backtrail/backtrail/query/review"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

func TestWhatAPatternAccepts(t *testing.T) {
	expires := time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	before := expires.Add(-time.Second)
	event, err := (&schema.Review{
		As: schema.Accepted, Code: string(replay.UntrustedDestination), Expires: expires,
		Match: map[string]string{"operation": "send_*", "resource": "*@example.com"},
	}).Event()
	if err != nil {
		t.Fatal(err)
	}
	source := replay.NewMemorySource([]*schema.Record{{Role: schema.Control, Producer: schema.ReviewProducer, Event: event}})

	for _, c := range []struct {
		name, tool, resource string
		acted, now           time.Time
		accepted             bool
	}{
		{"a match", "send_email", "a@example.com; b@example.com", before, before, true},
		{"another tool", "post", "a@example.com", before, before, false},
		{"no resource", "send_email", "", before, before, false},
		{"one outsider", "send_email", "x@evil.example a@example.com", before, before, false},
		{"a list that may be cut", "send_email", strings.Repeat("a@example.com,", 72), before, before, false},
		{"a back-dated call after the expiry", "send_email", "a@example.com", before, expires, false},
		{"a call dated after the expiry", "send_email", "a@example.com", expires, before, false},
	} {
		o := review.Operation{ID: "op", Time: c.acted, Name: c.tool, Resource: c.resource}
		reviews, err := review.In(t.Context(), source, c.now, o)
		if err != nil {
			t.Fatal(err)
		}
		if accepted := reviews.OfFinding(o, replay.UntrustedDestination) != nil; accepted != c.accepted {
			t.Errorf("%s: accepted is %t", c.name, accepted)
		}
		if reviews.OfFinding(o, replay.TenantBoundary) != nil {
			t.Errorf("%s: a finding with another code is accepted", c.name)
		}
	}
}
