package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

const selfApproval = `{"event":"security_decision","id":"d","operation_id":"op","decision":"ALLOW","role":"control","producer":"gate"}`

// heldAsForged checks that a tenant has only the runtime's selfApproval, and that it has no authority.
func heldAsForged(t *testing.T, b *served.Backtrail, tenant, neighbour string) {
	t.Helper()
	check(t, b.Owner(t, tenant).Settle(t.Context()))
	found := search(t, b.Owner(t, tenant), api.EventFilter{})
	if len(found) != 1 || found[0].Role != schema.Runtime || found[0].Producer != "agent" {
		t.Errorf("the tenant has %+v", found)
	}
	e, err := b.Owner(t, tenant).Explain(t.Context(), api.ExplainRequest{Operation: "op"})
	if check(t, err); e.Allowed || len(e.Findings) != 1 || e.Findings[0].Code != replay.ForgedAuthority {
		t.Errorf("a runtime's own decision gives allowed=%v and %v", e.Allowed, e.Findings)
	}
	if status, err := b.Owner(t, neighbour).Status(t.Context()); err != nil || status.Size != 0 {
		t.Errorf("the other tenant has %+v (%v)", status, err)
	}
}

func testForgeryOverHTTP(t *testing.T, b *served.Backtrail) {
	ctx := t.Context()
	issued, err := b.Owner(t, "web").CreateToken(ctx, api.TokenRequest{Scopes: []api.Scope{api.ScopePublish}, Producer: "agent"})
	check(t, err)
	for _, path := range []string{"/v1/events", "/v1/events/batch", "/v1/policies/publish", "/v1/policies/activate"} {
		for _, claim := range []string{"role=control", "role=CONTROL", "role=system", "producer=gate"} {
			if status, answer := send(ctx, t, "POST", b.URL+path+"?"+claim, issued.Secret, selfApproval); status != 403 {
				t.Errorf("%s?%s answers a runtime with %d: %s", path, claim, status, answer)
			}
		}
	}
	_, err = b.Connect(t, client.Options{Token: issued.Secret, Tenant: "web-neighbour"}).Publish(ctx, api.PublishRequest{}, []byte(selfApproval))
	refused(t, err, 403, "for the tenant web")

	runtime := b.Connect(t, client.Options{Token: issued.Secret})
	outcome, err := runtime.Publish(ctx, api.PublishRequest{Wait: true}, []byte(selfApproval+"\n"+`{"event":"note","tenant_id":"web-neighbour"}`))
	if check(t, err); outcome.Accepted != 1 || outcome.Rejected != 1 {
		t.Errorf("an event that names another tenant gives %+v", outcome)
	}
	_, err = runtime.CreateToken(ctx, api.TokenRequest{Scopes: []api.Scope{api.ScopePublish}, Role: schema.Control})
	refused(t, err, 403, "scope admin")
	heldAsForged(t, b, "web", "web-neighbour")
}

func testForgeryOverNATS(t *testing.T, b *served.Backtrail) {
	issued, err := b.Owner(t, "bus").CreateProducer(t.Context(), api.ProducerRequest{Producer: "agent"})
	check(t, err)
	if issued.Subject != "audit.bus.runtime.agent" || !strings.Contains(issued.ServerConfig, issued.Subject) {
		t.Errorf("the credentials are %+v", issued)
	}
	violations := make(chan error, 16)
	conn, err := nats.Connect(issued.Address, nats.UserInfo(issued.User, issued.Password), nats.NoReconnect(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { violations <- err }))
	check(t, err)
	defer conn.Close()
	for _, subject := range []string{"audit.bus.control.agent", "audit.bus.system.agent", "audit.bus.runtime.gate", "audit.bus-neighbour.runtime.agent"} {
		check(t, conn.Publish(subject, []byte(selfApproval)))
		testrig.Eventually(t, "the refusal of "+subject, func() bool { return len(violations) > 0 })
		if err := <-violations; !strings.Contains(err.Error(), subject) {
			t.Errorf("publishing to %s: %v", subject, err)
		}
	}
	check(t, conn.Publish(issued.Subject, []byte(selfApproval)))
	testrig.Eventually(t, "the event", func() bool { return len(search(t, b.Owner(t, "bus"), api.EventFilter{})) > 0 })
	heldAsForged(t, b, "bus", "bus-neighbour")
	_, err = b.Owner(t, "bus").RevokeProducer(t.Context(), issued.User)
	check(t, err)
	testrig.Eventually(t, "the end of the revoked connection", conn.IsClosed)
}

func testTokenLife(t *testing.T, b *served.Backtrail) {
	ctx, owner, read := t.Context(), b.Owner(t, "life"), []api.Scope{api.ScopeRead}
	brief, err := owner.CreateToken(ctx, api.TokenRequest{Scopes: read, Expires: time.Now().Add(2 * time.Second)})
	check(t, err)
	lasting, err := owner.CreateToken(ctx, api.TokenRequest{Scopes: read})
	check(t, err)
	_, err = b.Connect(t, client.Options{Token: lasting.Secret}).Status(ctx)
	check(t, err)

	row, err := b.Store.Token(ctx, lasting.ID)
	if check(t, err); strings.Contains(fmt.Sprint(*row), lasting.Secret[strings.LastIndex(lasting.Secret, "_")+1:]) {
		t.Errorf("the secret is stored: %v", row)
	}
	unused, err := owner.CreateToken(ctx, api.TokenRequest{Scopes: read})
	check(t, err)
	var widened *store.Token
	widened, err = b.Store.Token(ctx, unused.ID)
	check(t, err)
	widened.Scopes = append(widened.Scopes, "admin")
	check(t, b.Store.PutToken(ctx, *widened))
	_, err = client.Collect(b.Connect(t, client.Options{Token: unused.Secret}).Tokens(ctx))
	refused(t, err, 401, "did not issue it")

	_, err = owner.RevokeToken(ctx, lasting.ID)
	check(t, err)
	_, err = b.Connect(t, client.Options{Token: lasting.Secret}).Status(ctx)
	refused(t, err, 401, "revoked")
	testrig.Eventually(t, "the token to expire", func() bool {
		_, err = b.Connect(t, client.Options{Token: brief.Secret}).Status(ctx)
		return err != nil
	})
	if refused(t, err, 401, "expired at"); time.Now().Before(brief.Expires) {
		t.Error("the token ended early")
	}
	for words, request := range map[string]api.TokenRequest{
		"needs a scope": {Scopes: []api.Scope{}}, "no scope": {Scopes: []api.Scope{"root"}}, "in the future": {Scopes: read, Expires: time.Now().Add(-time.Hour)},
		"role": {Scopes: []api.Scope{api.ScopePublish}, Role: schema.System},
	} {
		_, err := owner.CreateToken(ctx, request)
		refused(t, err, 400, words)
	}
}

func testAccessRecords(t *testing.T, b *served.Backtrail) {
	ctx, owner := t.Context(), b.Owner(t, "watched")
	b.Put(t, "watched", schema.Control, victimsLedger)
	token, err := owner.CreateToken(ctx, api.TokenRequest{Scopes: api.Scopes()})
	check(t, err)
	blind := b.Token(t, "watched", api.ScopeRead)
	for _, path := range []string{
		"explain?operation=op", "events?id=n", "session?session=s", "search", "search/count?text=" + payloadCanary, "tail?from=0", "quarantine", "findings", "tokens",
		// None of these shows a payload.
		"status", "impact?from=node&value=n", "boundaries", "search?event=policy_*", "search/count", "events?position=5",
	} {
		send(ctx, t, "GET", b.URL+"/v1/"+path, token.Secret, "")
		send(ctx, t, "GET", b.URL+"/v1/"+path, blind, "")
	}
	send(ctx, t, "POST", b.URL+"/v1/export", token.Secret, `{"format":"jsonl"}`)
	check(t, owner.Settle(ctx))
	var recorded []string
	for _, match := range search(t, owner, api.EventFilter{Events: []string{"backtrail.access"}}) {
		var record struct{ Route, Scope, Principal string }
		check(t, json.Unmarshal(match.Event.Event, &record, json.MatchCaseInsensitiveNames(true)))
		who := map[string]string{"owner": "owner/", "token:" + token.ID: ""}[record.Principal]
		if recorded = append(recorded, who+record.Route+":"+record.Scope); strings.Contains(string(match.Event.Event), "canary") {
			t.Errorf("a record holds what was read or searched for: %s", match.Event.Event)
		}
	}
	same(t, "the access records", recorded, `owner/create-token:admin owner/create-token:admin explain:payloads events:payloads session:payloads
		search:payloads count:payloads tail:payloads quarantine:payloads findings:payloads list-tokens:admin export:export`)
}
