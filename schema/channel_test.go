package schema

import (
	"slices"
	"strings"
	"testing"
	"time"
)

var acme = Channel{"acme", Control, "gate-1"}

func TestChannelNames(t *testing.T) {
	if err := acme.Validate(); err != nil || acme.Subject() != "audit.acme.control.gate-1" {
		t.Errorf("subject %s, error %v", acme.Subject(), err)
	}
	for _, bad := range []Channel{
		{"", Control, "p"}, {"a.b", Control, "p"}, {"*", Control, "p"}, {"a", System, "p"}, {"a", Runtime, ">"},
		{"a", Runtime, "p q"}, {strings.Repeat("a", 129), Runtime, "p"},
	} {
		if bad.Validate() == nil {
			t.Errorf("%+v is valid", bad)
		}
	}
}

func TestTenantComesFromTheChannel(t *testing.T) {
	for tenant, ok := range map[string]bool{`"acme"`: true, `null`: true, `"ACME"`: false, `"other"`: false, `7`: false} {
		_, err := acme.Parse([]byte(with(`node "tenant_id":` + tenant)))
		if (err == nil) != ok || !ok && !strings.Contains(err.Error(), `published for the tenant "acme"`) {
			t.Errorf("tenant_id %s gave %v", tenant, err)
		}
	}
}

func TestChannelMarshalAgreesWithParse(t *testing.T) {
	node := func(change func(*Provenance)) Event {
		p := &Provenance{Envelope: Envelope{ID: "n"}, Kind: KindFact}
		change(p)
		return p
	}
	for i, c := range []struct {
		valid bool
		event Event
	}{
		{true, node(func(p *Provenance) { p.Effect = "SEND" })},
		{true, node(func(p *Provenance) { p.Extra = []byte(`{"mine":1}`) })},
		{true, &AuthorityChanged{Envelope{PrincipalID: "p"}, LevelBounded}},
		{true, &Signal{Envelope: Envelope{Type: TypeSandboxViolation}}},
		{true, &Custom{Envelope{Type: "mine"}}},
		{false, node(func(p *Provenance) { p.ID = "" })},
		{false, node(func(p *Provenance) { p.Effect = "write" })},
		{false, node(func(p *Provenance) { p.TenantID = "other" })},
		{false, node(func(p *Provenance) { p.Type = TypeExecution })},
		{false, node(func(p *Provenance) { p.Time = time.Date(1800, 1, 1, 0, 0, 0, 0, time.UTC) })},
		{false, node(func(p *Provenance) { p.Extra = []byte(`{"effect":"write"}`) })},
		{false, node(func(p *Provenance) { p.Content = []byte(`{`) })},
		{false, node(func(p *Provenance) { p.Content = []byte(strings.Repeat("[", 64) + strings.Repeat("]", 64)) })},
		{false, node(func(p *Provenance) { p.Resource = strings.Repeat("x", MaxEventBytes) })},
		{false, node(func(p *Provenance) { p.Resource = "\xff" })},
		{false, &Signal{}},
		{false, &Custom{Envelope{Type: TypeApproval}}},
	} {
		data, parseErr := Marshal(c.event)
		if parseErr == nil {
			_, parseErr = acme.Parse(data)
		}
		if _, err := acme.Marshal(c.event); (err == nil) != c.valid || (parseErr == nil) != c.valid {
			t.Errorf("case %d: Marshal gave %v, and Parse %v", i, err, parseErr)
		}
	}
}

func TestChannelMarshalLeavesTheFieldsAlone(t *testing.T) {
	node := &Provenance{Envelope: Envelope{ID: "n"}, Kind: "FACT", DerivedFrom: []string{"", "a"}}
	if _, err := acme.Marshal(node); err != nil || node.Kind != "FACT" || !slices.Equal(node.DerivedFrom, []string{"", "a"}) {
		t.Errorf("%+v, error %v", node, err)
	}
}

func TestRecord(t *testing.T) {
	received := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	decision := Record{Role: Runtime, Received: received, Event: mustParse(t, denial)}
	node := Record{ID: "m", Role: Runtime, Received: received, Event: mustParse(t,
		`{"event":"provenance","id":"m","kind":"memory","time":"2026-02-01T01:00:00+01:00","derived_from":["a"],"source_id":"s","content_hash":"h"}`)}
	if !decision.Forged() || node.Forged() {
		t.Error("only a control event can be forged")
	}
	if !decision.Time().Equal(received) || !node.Time().Equal(received.AddDate(0, 1, 0)) ||
		decision.Time().Location() != time.UTC || node.Time().Location() != time.UTC {
		t.Errorf("times %v and %v", decision.Time(), node.Time())
	}
	want := []Key{{ByID, "m"}, {ByParent, "a"}, {ByContentHash, "h"}, MemoryKey("s", "h")}
	if got := node.AppendKeys(nil); !slices.Equal(got, want) || MemoryKey("ab", "c") == MemoryKey("a", "bc") {
		t.Errorf("keys %v, want %v", got, want)
	}
}
