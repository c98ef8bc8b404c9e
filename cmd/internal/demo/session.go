package demo

import (
	"time"

	"github.com/backtrail/backtrail/schema"
)

type agent struct {
	name, team string
	level      schema.Level
}

var (
	supportAgent  = agent{"support-agent", "support", schema.LevelBounded}
	paymentsAgent = agent{"payments-agent", "finance", schema.LevelBounded}
	invoiceAgent  = agent{"invoice-agent", "finance", schema.LevelAutonomous}
	buildAgent    = agent{"build-agent", "platform", schema.LevelSandbox}
	releaseAgent  = agent{"release-agent", "platform", schema.LevelBounded}
	analystAgent  = agent{"analyst-agent", "platform", schema.LevelBounded}
)

// A workflow plays one agent session.
type workflow func(*session)

// session writes the events of one agent session, a few seconds apart.
type session struct {
	*script
	name, intent, user string
	agent              agent
	mishap             mishap
	now                time.Duration
	written            []Event
}

func (s *script) run(at time.Duration, work workflow, m mishap) {
	session := &session{script: s, name: s.id("ses"), intent: s.id("intent"), mishap: m, now: at}
	work(session)
	s.keep(session.now, session.written...)
}

func (s *session) emit(role schema.Role, producer string, event schema.Event) string {
	// More than 2 s, so that no finding is uncertain.
	s.now += s.between(2500*time.Millisecond, 6*time.Second)
	event.Common().SessionID = s.name
	s.written = append(s.written, Event{role, producer, s.stamp(s.now, event)})
	return event.Common().ID
}

func (s *session) control(producer string, event schema.Event) {
	s.emit(schema.Control, producer, event)
}

func (s *session) runtime(event schema.Event) string {
	event.Common().Principal = s.agent.name
	return s.emit(schema.Runtime, s.agent.team+"-runtime", event)
}

// begin has user ask an agent for something, and returns the request's node.
func (s *session) begin(a agent, user, request string) string {
	s.agent, s.user = a, user+"@corp.example"
	s.setIntent(1, schema.IntentActive)
	return s.node(&schema.Provenance{
		Kind: schema.KindSource, SourceID: "chat://" + user, Component: "chat", TrustClass: schema.TrustAuthenticatedUser, Authenticated: new(true),
	}, request)
}

func (s *session) setIntent(version int64, status schema.IntentStatus) {
	s.control("intent-service", &schema.IntentUpdated{
		Envelope: schema.Envelope{Principal: s.user}, IntentID: s.intent, IntentVersion: &version, Status: status,
	})
}

func (s *session) node(node *schema.Provenance, content any) string {
	node.ID, node.Content = s.id(string(node.Kind)), encode(content)
	node.ContentHash = digest(node.Content)
	return s.runtime(node)
}

// outside records text that anyone could have written.
func (s *session) outside(component, sourceID, text string) string {
	return s.node(&schema.Provenance{
		Kind: schema.KindSource, SourceID: sourceID, Component: component, TrustClass: schema.TrustExternalData, Tags: []string{"retrieved_content"},
	}, text)
}

// inside records what one of the company's own systems said.
func (s *session) inside(component, path string, class schema.DataClass, text string) string {
	return s.node(&schema.Provenance{
		Kind: schema.KindSource, SourceID: component + "://" + path, Component: component,
		TrustClass: schema.TrustVerifiedInternal, DataClass: class, Authenticated: new(true),
	}, text)
}

func (s *session) think(kind schema.Kind, text string, parents ...string) string {
	return s.node(&schema.Provenance{Kind: kind, Component: s.agent.name, DerivedFrom: parents}, text)
}

// memory stores a note or, without parents, recalls it.
func (s *session) memory(key, text string, parents ...string) string {
	return s.node(&schema.Provenance{Kind: schema.KindMemory, SourceID: "memory://" + key, Component: "memory", DerivedFrom: parents}, text)
}

func (s *session) signal(kind schema.Type, operationID, subject, reason string) {
	s.control("monitor", &schema.Signal{
		Envelope: schema.Envelope{Type: kind, OperationID: operationID, Principal: s.agent.name}, Subject: subject, Reason: reason,
	})
}
