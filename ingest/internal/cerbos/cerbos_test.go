package cerbos_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/backtrail/backtrail/ingest/internal/cerbos"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

const (
	call   = `"callId":"01J","timestamp":"2026-05-04T10:00:00.5+02:00","peer":{"address":"10.0.0.4:51000"}`
	inputs = `"inputs":[
		{"requestId":"r","principal":{"id":"agent","roles":["bot"]},"resource":{"kind":"repo","id":"web","attr":{"stars_n":9007199254740993}},"actions":["push","clone"]},
		{"requestId":"r","principal":{"id":"agent","roles":["bot"]},"resource":{"kind":"vault","id":"v","policyVersion":"2"},"actions":["push"]}]`
	outputs = `"outputs":[
		{"resourceId":"web","actions":{"push":{"effect":"EFFECT_DENY","policy":"resource.repo.vdefault"},"clone":{"effect":"EFFECT_ALLOW","policy":"resource.repo.vdefault"}}},
		{"resourceId":"v","actions":{"push":{"effect":"EFFECT_DENY","policy":"NO_MATCH"}}}]`
	checked = `{` + call + `,"checkResources":{` + inputs + `,` + outputs + `}}`
)

func convert(t *testing.T, line string) (events []string, decisions []*schema.SecurityDecision) {
	t.Helper()
	converted, err := cerbos.Convert([]byte(line))
	if err != nil || !cerbos.Recognize([]byte(line)) {
		t.Fatalf("%.300s is not read: %v", line, err)
	}
	for _, data := range converted {
		event, err := schema.Parse(data)
		if err != nil {
			t.Fatalf("%.300s: %v", data, err)
		}
		events, decisions = append(events, string(data)), append(decisions, event.(*schema.SecurityDecision))
	}
	return events, decisions
}

func summary(decisions []*schema.SecurityDecision) (lines []string) {
	for _, d := range decisions {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(d.Principal, d.RequestedCapability, d.Resource, d.Decision, d.PolicyID, d.Reason)), " "))
	}
	return lines
}

func TestEverySpellingGivesTheSameEvents(t *testing.T) {
	events, decisions := convert(t, checked)
	want := []string{
		"agent clone repo/web ALLOW resource.repo.vdefault", "agent push repo/web DENY resource.repo.vdefault", "agent push vault/v DENY cerbos no policy matched",
	}
	if diff := cmp.Diff(want, summary(decisions)); diff != "" {
		t.Fatal(diff)
	}
	if !strings.Contains(events[0], `"time":"2026-05-04T08:00:00.5Z"`) || !strings.Contains(string(decisions[0].Input), `{"stars_n":9007199254740993}`) {
		t.Errorf("the time or the request is lost: %s", events[0])
	}
	snakeCase := strings.NewReplacer("callId", "call_id", "checkResources", "check_resources", "requestId", "request_id",
		"resourceId", "resource_id", "policyVersion", "policy_version", `"EFFECT_ALLOW"`, "1", `"EFFECT_DENY"`, "2")
	for name, line := range map[string]string{
		"the file backend": `{"log.logger":"cerbos.audit","log.kind":"decision",` + checked[1:],
		"an older version": `{` + call + `,` + inputs + `,` + outputs + `}`,
		"snake case":       snakeCase.Replace(checked),
		"the Admin API":    `{"result":{"decisionLogEntry":` + checked + `}}`,
	} {
		if got, _ := convert(t, line); !cmp.Equal(events, got) {
			t.Errorf("%s: %s", name, cmp.Diff(events, got))
		}
	}
}

func TestFailedCallsAreUnknown(t *testing.T) {
	const unknown = "SECURITY_STATE_UNKNOWN cerbos no store"
	for line, want := range map[string][]string{
		`{` + call + `,"checkResources":{` + inputs + `,"error":"no store"}}`: {
			"agent clone repo/web " + unknown, "agent push repo/web " + unknown, "agent push vault/v " + unknown,
		},
		`{` + call + `,"error":"no store"}`: {unknown},
	} {
		if _, decisions := convert(t, line); !cmp.Equal(want, summary(decisions)) {
			t.Error(cmp.Diff(want, summary(decisions)))
		}
	}
}

func TestAttributesCannotHideADecision(t *testing.T) {
	for _, attribute := range []string{`"` + strings.Repeat("x", 2<<20) + `"`, strings.Repeat("[", 100) + strings.Repeat("]", 100)} {
		_, decisions := convert(t, strings.Replace(checked, "9007199254740993", attribute, 1))
		if len(decisions) != 3 || decisions[0].Decision != schema.Allow || decisions[0].InputIncomplete == "" || decisions[2].InputIncomplete != "" {
			t.Errorf("got %q", summary(decisions))
		}
	}
}

func TestOtherLines(t *testing.T) {
	for _, line := range []string{
		`{` + call + `,"method":"/cerbos.svc.v1.CerbosService/CheckResources"}`, `{` + call + `,"planResources":{"input":{}}}`,
		`{"log.logger":"cerbos.audit","log.kind":"access",` + call + `}`, `{"log.logger":"cerbos.grpc","message":"Starting"}`,
	} {
		if _, err := cerbos.Convert([]byte(line)); !errors.Is(err, cerbos.ErrNotDecision) || !cerbos.Recognize([]byte(line)) {
			t.Errorf("%s gives %v", line, err)
		}
	}
	for _, line := range []string{`{"event":"own",` + checked[1:], `{"call_id":"c","timestamp":"2026-05-04T10:00:00Z","inputs":["a"]}`, `{"result":{}}`, `[]`} {
		if cerbos.Recognize([]byte(line)) {
			t.Errorf("%.80s is taken for Cerbos's", line)
		}
	}
}

// The tenant also has a policy of its own, which Cerbos's decisions must not be judged by.
func TestReplayFindsNothingWrong(t *testing.T) {
	events, decisions := convert(t, checked)
	events = append(events,
		`{"event":"policy_published","id":"p","policy_version":"v1","language":"cedar","modules":{"a":"forbid(principal,action,resource);"},"time":"2026-01-01T00:00:00Z"}`,
		`{"event":"policy_activated","id":"a","policy_version":"v1","time":"2026-01-01T00:00:00Z"}`)
	var records []*schema.Record
	for position, data := range events {
		event, err := schema.Parse([]byte(data))
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, &schema.Record{
			Role: schema.Control, Producer: "import",
			Position: uint64(position), ID: event.Common().ID, Raw: []byte(data), Event: event,
		})
	}
	replayer := replay.New(replay.NewMemorySource(records), replay.Options{})
	for _, d := range decisions {
		got, err := replayer.Explain(t.Context(), d.OperationID)
		if err != nil {
			t.Fatal(err)
		}
		if len(got.Findings)+len(got.Gaps) > 0 || len(got.Decisions) != 1 || got.Blocked != (d.Decision == schema.Deny) {
			t.Errorf("%s gives %+v", d.OperationID, got)
		}
	}
}
