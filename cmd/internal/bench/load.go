package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/backtrail/backtrail/schema"
)

const (
	eventsPerMessage = 200
	eventsPerTurn    = 5
	// policyEvery is how many events pass between two policy changes.
	policyEvery = 500_000
	// descendants is about how many nodes the poisoned source reaches.
	descendants = 100_000
)

var loadStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// message is what one publish call sends.
type message struct {
	subject string
	data    []byte
	events  int
}

// load is an endless run of agent traffic. The same options give the same messages.
type load struct {
	Shape
	random *rand.Rand
	prose  *prose
	clock  time.Time

	// open holds the sessions that are taking turns, and started counts all.
	open    []*session
	started int
	// drafts holds, by subject, the messages that are being filled.
	drafts map[string]*message
	ready  []message
	// written counts the events in drafts too, and taken only those that next has returned.
	written, taken, bytes int
	// versions holds each tenant's present policy version, from 1.
	versions []int
}

func newLoad(shape Shape) *load {
	random := rand.New(rand.NewPCG(shape.Seed, 1))
	const sideBySide = 32
	return &load{
		Shape: shape, random: random, prose: newProse(random), clock: loadStart,
		open: make([]*session, min(max(shape.sessions(), 1), sideBySide)), drafts: map[string]*message{}, versions: make([]int, shape.Tenants),
	}
}

func (l *load) next() message {
	for len(l.ready) == 0 {
		l.step()
	}
	m := l.ready[0]
	l.ready, l.taken, l.bytes = l.ready[1:], l.taken+m.events, l.bytes+len(m.data)
	return m
}

// take returns messages with at least so many events.
func (l *load) take(events int) (messages []message) {
	for end := l.taken + events; l.taken < end; {
		messages = append(messages, l.next())
	}
	return messages
}

// step lets one session take a turn.
func (l *load) step() {
	slot := l.random.IntN(len(l.open))
	if l.open[slot] == nil {
		l.open[slot] = l.begin(l.started)
		l.started++
	}
	s := l.open[slot]
	if l.versions[s.tenant] == 0 || s.tenant == 0 && l.versions[0] <= l.written/policyEvery {
		l.changePolicy(s.tenant)
	}
	if s.turn == 0 {
		s.greet()
	}
	if s.takeTurn(); s.turn < l.Turns {
		return
	}
	s.remember()
	if l.open[slot] = nil; l.Tenants > 1 {
		l.send(subjectOf(s.tenant, schema.Control))
		l.send(subjectOf(s.tenant, schema.Runtime))
	}
}

func tenantName(tenant int) string { return fmt.Sprint("bench-", tenant) }

func subjectOf(tenant int, role schema.Role) string {
	return schema.Channel{Tenant: tenantName(tenant), Role: role, Producer: "bench"}.Subject()
}

// write adds an event. fields is a format for the members after its type, id and time.
func (l *load) write(subject string, kind schema.Type, id, fields string, args ...any) {
	draft := l.drafts[subject]
	if draft == nil {
		draft = &message{subject: subject}
		l.drafts[subject] = draft
	}
	l.clock = l.clock.Add(time.Duration(l.random.IntN(100)) * time.Millisecond)
	data := fmt.Appendf(slices.Grow(draft.data, 2048), `{"event":"%s","id":"%s","time":"`, kind, id)
	data = append(l.clock.AppendFormat(data, time.RFC3339Nano), `",`...)
	draft.data = append(fmt.Appendf(data, fields, args...), "}\n"...)
	l.written++
	if draft.events++; draft.events == eventsPerMessage {
		l.send(subject)
	}
}

func (l *load) send(subject string) {
	if draft := l.drafts[subject]; draft != nil {
		l.ready = append(l.ready, *draft)
		delete(l.drafts, subject)
	}
}

func (l *load) changePolicy(tenant int) {
	const rules = `permit (principal is Agent, action, resource); ` +
		`forbid (principal, action == Action::\"payment.send\", resource) when { context.amount > %d };`
	l.versions[tenant]++
	version, subject := l.versions[tenant], subjectOf(tenant, schema.Control)
	l.write(subject, schema.TypePolicyPublished, fmt.Sprint("published-", version),
		`"policy_version":"sec-%d","language":"cedar","modules":{"base.cedar":"`+rules+`"}`, version, paymentLimit)
	l.write(subject, schema.TypePolicyActivated, fmt.Sprint("activated-", version), `"policy_version":"sec-%d","grace_seconds":30`, version)
}
