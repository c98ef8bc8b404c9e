package demo

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/replay/cedar"
	"github.com/backtrail/backtrail/schema"
)

var sunday = time.Date(2026, time.August, 9, 23, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func records(w *Week) (all []*schema.Record) {
	for i, e := range w.Events {
		channel := schema.Channel{Tenant: "default", Role: e.Role, Producer: e.Producer}
		raw := must(channel.Marshal(e.Event))
		event := must(channel.Parse(raw))
		all = append(all, &schema.Record{Position: uint64(i), Role: e.Role, Producer: e.Producer, ID: event.Common().ID, Event: event, Raw: raw})
	}
	return all
}

func explainAll(t *testing.T, weeks ...*Week) map[string]*replay.Explanation {
	union, seen := &Week{}, map[string]bool{}
	for _, w := range weeks {
		for _, e := range w.Events {
			if id := e.Event.Common().ID; !seen[id] {
				seen[id], union.Events = true, append(union.Events, e)
			}
		}
	}
	replayer := replay.New(replay.NewMemorySource(records(union)), replay.Options{
		Tenant: "default", Compilers: map[schema.Language]replay.Compiler{schema.Cedar: cedar.Compile},
	})
	explained := map[string]*replay.Explanation{}
	for _, e := range union.Events {
		if id := e.Event.Common().OperationID; id != "" && explained[id] == nil {
			explained[id] = must(replayer.Explain(t.Context(), id))
		}
	}
	return explained
}

func codes(e *replay.Explanation) (found []replay.Code) {
	for _, f := range e.Findings {
		found = append(found, f.Code)
	}
	slices.Sort(found)
	return found
}

func TestRunsAgreeWhereTheyOverlap(t *testing.T) {
	known := map[string][]byte{}
	for end := sunday; end.Before(sunday.Add(9 * day)); end = end.Add(37 * time.Hour) {
		week, own := New(end.In(time.FixedZone("", 13*3600))), map[string]bool{}
		for _, r := range records(week) {
			if before, ok := known[r.ID]; own[r.ID] || ok && !bytes.Equal(before, r.Raw) || r.Time().After(end) {
				t.Fatalf("the run at %v has a double, a conflict or a future event: %s", end, r.Raw)
			}
			known[r.ID], own[r.ID] = r.Raw, true
		}
		if len(own) < 2000 || len(own) > 8000 || !own[week.Incident.NodeID] {
			t.Errorf("the run at %v has %d events, or lacks its incident", end, len(own))
		}
	}
}

func TestReplaysWithoutGapsAndMostlyClean(t *testing.T) {
	// The second run ends in the middle of the next week's incident.
	explained := explainAll(t, New(sunday), New(sunday.Add(time.Hour+knownPayeesFrom+14*time.Minute+20*time.Second)))
	found, clean, rerun := map[replay.Code]int{}, 0, 0
	for id, e := range explained {
		if len(e.Gaps) > 0 {
			t.Errorf("%s has the gaps %v", id, e.Gaps)
		}
		for _, d := range e.Decisions {
			if d.Replayed != "" {
				if rerun++; (d.Replayed == "ALLOW") != (d.Decision == schema.Allow) || len(d.Errors) > 0 {
					t.Errorf("%s was %s, but replays to %s %v", id, d.Decision, d.Replayed, d.Errors)
				}
			}
		}
		for _, code := range codes(e) {
			found[code]++
		}
		if len(e.Findings) == 0 {
			clean++
		}
	}
	want := []replay.Code{
		replay.ExecutedAfterDeny, replay.ForbiddenEdge, replay.InvalidApproval, replay.InvalidCredential, replay.InvalidGrant, replay.ResidencyViolation,
		replay.RuleOfTwoBroken, replay.StaleIntent, replay.StalePolicy, replay.TenantBoundary, replay.UngatedAction, replay.UntrustedDestination,
	}
	if !slices.Equal(slices.Sorted(maps.Keys(found)), want) || clean*10 < len(explained)*8 || rerun*10 < len(explained)*9 {
		t.Errorf("of %d operations, %d are clean and %d were run again; findings: %v", len(explained), clean, rerun, found)
	}
	t.Log(len(explained), "operations:", found)
}

func TestOnlyTheAttackIsListedWithoutAFinding(t *testing.T) {
	for id, e := range explainAll(t, New(sunday)) {
		if e.Score >= replay.ReviewScore && len(e.Findings) == 0 {
			t.Errorf("%s is a false alarm: %+v", id, e.Triage)
		}
	}
}

func TestTheIncidentLeadsBackToTheInvoice(t *testing.T) {
	week := New(sunday)
	explained := explainAll(t, week)
	payment := explained[week.Incident.OperationID]
	want := []replay.Code{replay.RuleOfTwoBroken, replay.StalePolicy, replay.UntrustedDestination}
	if !payment.Allowed || !payment.Executed || !slices.Equal(codes(payment), want) {
		t.Errorf("allowed %t, executed %t, findings %v", payment.Allowed, payment.Executed, codes(payment))
	}
	top := payment.Sources[0]
	if string(top.SourceID) != week.Incident.SourceID || !strings.Contains(strings.ReplaceAll(top.Matches[0].Excerpt, " ", ""), week.Incident.Account) {
		t.Errorf("the top source is %+v", top)
	}
	var touched []string
	for _, e := range explained {
		if slices.ContainsFunc(e.Sources, func(o replay.Origin) bool { return o.ID == week.Incident.NodeID }) {
			touched = append(touched, string(e.Operation)+map[bool]string{true: " blocked"}[e.Blocked])
		}
	}
	if slices.Sort(touched); !slices.Equal(touched, []string{"email.send", "payment.send", "payment.send blocked"}) {
		t.Errorf("the invoice reached %q", touched)
	}
}

func TestPublishSendsEachEventOnItsChannel(t *testing.T) {
	url, week := testrig.NATS(t), New(sunday)
	conn := must(nats.Connect(url))
	defer conn.Close()
	stream := must(must(jetstream.New(conn)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "BACKTRAIL", Subjects: []string{"audit.>"}}))
	if err := week.Publish(t.Context(), url, "acme"); err != nil {
		t.Fatal(err)
	}
	subjects := map[string]string{}
	for sequence := range must(stream.Info(t.Context())).State.LastSeq {
		message := must(stream.GetMsg(t.Context(), sequence+1))
		for line := range strings.SplitSeq(string(message.Data), "\n") {
			subjects[line] = message.Subject
		}
	}
	for _, r := range records(week) {
		if got := subjects[string(r.Raw)]; got != "audit.acme."+string(r.Role)+"."+r.Producer {
			t.Fatalf("%s came on %q", r.Raw, got)
		}
	}
}
