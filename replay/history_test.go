package replay_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/replay/cedar"
	"github.com/backtrail/backtrail/schema"
)

var start = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// at is a time, in seconds from the start.
func at(seconds float64) string {
	return start.Add(time.Duration(seconds * float64(time.Second))).Format(time.RFC3339Nano)
}

// fields is an event. Some members are for the test, and are not published: "@role",
// "@producer", "@erased", and "@timeless" for an erasure that did not keep the event's time.
type fields = map[string]any

type list = []string

// history is events in their order of arrival.
type history []fields

// sound is an operation "op" with nothing wrong: a refund that a gate allowed.
func sound() history {
	return history{
		publish("v1", `permit(principal, action, resource) when { context.amount < 100 };`),
		activate("on-v1", 10, "v1", nil),
		{"event": "intent_updated", "id": "intent", "time": at(20), "intent_id": "ticket", "intent_version": 1},
		{"event": "capability_granted", "id": "grant", "time": at(30), "grant_id": "g", "principal": "agent", "operation": "refund.*",
			"resource": "order/*", "intent_id": "ticket", "intent_version": 1, "expires_at": at(900)},
		{"event": "credential_issued", "id": "key", "time": at(40), "credential_id": "c", "grant_id": "g", "expires_at": at(800)},
		node("mail", 100, "source", fields{"trust_class": "external_data"}),
		node("plan", 110, "plan", fields{"derived_from": list{"mail"}}),
		node("act", 120, "action", fields{"derived_from": list{"plan"}, "operation_id": "op", "operation": "refund.issue",
			"resource": "order/7", "effect": "mutate", "content_hash": "h"}),
		decide("gate", 200, "ALLOW", nil),
		execute("run", 300, nil),
	}
}

func merged(base, more fields) fields {
	result := maps.Clone(base)
	maps.Copy(result, more)
	return result
}

func publish(version, text string) fields {
	return fields{"event": "policy_published", "id": "text-" + version, "time": at(0), "policy_version": version,
		"language": "cedar", "modules": fields{"main.cedar": text}}
}

func activate(id string, seconds float64, version string, more fields) fields {
	return merged(fields{"event": "policy_activated", "id": id, "time": at(seconds), "policy_version": version}, more)
}

func node(id string, seconds float64, kind string, more fields) fields {
	return merged(fields{"event": "provenance", "id": id, "time": at(seconds), "kind": kind, "session_id": "s", "principal": "agent"}, more)
}

func input(amount int) fields {
	entity := func(kind, id string) fields { return fields{"type": kind, "id": id} }
	return fields{"principal": entity("Agent", "agent"), "action": entity("Action", "refund"), "resource": entity("Order", "7"),
		"context": fields{"amount": amount}}
}

func decide(id string, seconds float64, answer string, more fields) fields {
	return merged(fields{"event": "security_decision", "id": id, "time": at(seconds), "operation_id": "op", "decision": answer,
		"principal": "agent", "requested_capability": "refund.issue", "resource": "order/7", "policy_version": "v1",
		"credential_grant": "g", "intent_id": "ticket", "intent_version": 1, "input": input(5)}, more)
}

func execute(id string, seconds float64, more fields) fields {
	return merged(fields{"event": "execution", "id": id, "time": at(seconds), "operation_id": "op", "credential_id": "c",
		"region": "north", "@role": "runtime"}, more)
}

func answer(id string, seconds float64, result string, more fields) fields {
	return merged(fields{"event": "approval", "id": id, "time": at(seconds), "operation_id": "op", "result": result,
		"principal": "ines", "candidate_hash": "h", "resource": "order/7", "intent_version": 1}, more)
}

func verify(id string, seconds float64, result string, more fields) fields {
	return merged(fields{"event": "verification", "id": id, "time": at(seconds), "operation_id": "op", "result": result, "principal": "checker"}, more)
}

func promote(id string, seconds float64, subject string, more fields) fields {
	return verify(id, seconds, "PASS", merged(fields{"operation_id": nil, "subject": subject, "promotes_to": "verified_internal"}, more))
}

func event(kind, id string, seconds float64, more fields) fields {
	return merged(fields{"event": kind, "id": id, "time": at(seconds)}, more)
}

func (h history) with(events ...fields) history { return slices.Concat(h, events) }

func (h history) without(ids ...string) history {
	return slices.DeleteFunc(slices.Clone(h), func(e fields) bool { return slices.Contains(ids, e["id"].(string)) })
}

// set changes members of the event with an id. A nil value removes one.
func (h history) set(id string, more fields) history {
	i := slices.IndexFunc(h, func(e fields) bool { return e["id"] == id })
	return slices.Replace(slices.Clone(h), i, i+1, merged(h[i], more))
}

func (h history) untimed() history {
	var result history
	for _, e := range h {
		result = append(result, merged(e, fields{"time": nil, "expires_at": nil, "@role": nil}))
	}
	return result
}

func (h history) records() []*schema.Record {
	records := make([]*schema.Record, len(h))
	for i, e := range h {
		published := maps.Clone(e)
		maps.DeleteFunc(published, func(name string, _ any) bool { return name[0] == '@' })
		erased, _ := e["@erased"].(schema.Erasure)
		if erased == schema.PayloadErased {
			published = merged(published, fields{"content": nil, "input": nil})
		}
		role, producer := schema.Control, "main"
		if e["@role"] == "runtime" {
			role = schema.Runtime
		}
		if name, ok := e["@producer"].(string); ok {
			producer = name
		}
		records[i] = newRecord(i, role, producer, must(json.Marshal(published, json.Deterministic(true))))
		if records[i].Erased = erased; erased == schema.WhollyErased && e["@timeless"] != true {
			records[i].ErasedTime = records[i].Time()
		}
	}
	return records
}

func newRecord(position int, role schema.Role, producer string, data []byte) *schema.Record {
	e := must(schema.Parse(data))
	id := e.Common().ID
	if id == "" {
		id = fmt.Sprint("assigned-", position)
	}
	return &schema.Record{Position: uint64(position), Role: role, Producer: producer, Received: start.Add(time.Hour), ID: id, Event: e, Raw: data}
}

var options = replay.Options{
	Tenant: "shop", Compilers: map[schema.Language]replay.Compiler{schema.Cedar: cedar.Compile}, Policies: replay.NewPolicyCache(),
}

// replayer reads records as the store serves them: one that is wholly erased is still found by its keys.
func replayer(records []*schema.Record) *replay.Replayer {
	source := replay.NewMemorySource(records)
	for _, record := range records {
		if record.Erased == schema.WhollyErased {
			record.Event, record.Raw, record.ID = nil, nil, ""
		}
	}
	return replay.New(source, options)
}

func (h history) explain(t testing.TB) *replay.Explanation {
	t.Helper()
	e, err := replayer(h.records()).Explain(t.Context(), "op")
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// checkFindings compares the codes with want, in which an uncertain finding ends in "?".
func checkFindings(t *testing.T, e *replay.Explanation, want string) {
	t.Helper()
	var got []string
	for _, f := range e.Findings {
		if f.Message == "" || len(f.Evidence) == 0 || strings.Contains(f.Message, "%!") {
			t.Errorf("a finding lacks its sentence or its evidence: %+v", f)
		}
		got = append(got, string(f.Code)+map[bool]string{true: "?"}[f.Uncertain])
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want))) {
		t.Errorf("findings are %v, want [%s]: %+v", got, want, e.Findings)
	}
}

// checkFacts compares parts of the JSON form, each named by a path such as "sources.0.id".
func checkFacts(t *testing.T, e *replay.Explanation, facts fields) {
	t.Helper()
	generic := func(value any) (result any) {
		if err := json.Unmarshal(must(json.Marshal(value)), &result); err != nil {
			t.Fatal(err)
		}
		return result
	}
	whole := generic(e)
	for path, want := range facts {
		if diff := cmp.Diff(generic(want), follow(whole, path)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func follow(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		found := false
		switch container := value.(type) {
		case fields:
			value, found = container[step]
		case []any:
			if i := must(strconv.Atoi(step)); i < len(container) {
				value, found = container[i], true
			}
		}
		if !found {
			return "(absent)"
		}
	}
	return value
}
