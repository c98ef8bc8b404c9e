package bench

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/schema"
)

const (
	poisonedSource = "https://wiki.example/poisoned"
	paymentLimit   = 9000
	// Every recallEvery-th session starts from what one recallBack before it remembered.
	recallEvery, recallBack = 10, 101
)

var tools = []struct{ operation, effect, trust, data string }{
	{"web.fetch", "send", "external_data", "public"},
	{"crm.lookup", "read", "verified_internal", "confidential"},
	{"wiki.search", "read", "verified_internal", "internal"},
	{"wiki.search", "read", "verified_internal", "internal"},
	{"repo.read", "read", "verified_internal", "internal"},
	{"repo.read", "read", "verified_internal", "internal"},
	{"ticket.update", "mutate", "verified_internal", "internal"},
	{"payment.send", "send", "verified_internal", "internal"},
}

// session is an agent's run. In each turn it reads a source, plans from that and
// from its last plan, and acts, so its last action is Turns+2 nodes deep.
type session struct {
	*load
	number, tenant, turn int
	control, runtime     string
	// common holds the members that all its events have.
	common, agent string
}

// The parts of a session that have names.
const (
	aSession = iota
	aGrant
	aCredential
	aSource
	aPlan
	anAction
	anOperation
	aDecision
	anExecution
	aMemory
	aRecall
)

// digest makes names that look random, as real ones do, yet can be worked out again.
func (s Shape) digest(session, turn, part int) string {
	var seed []byte
	for _, number := range []uint64{s.Seed, uint64(session), uint64(turn), uint64(part)} {
		seed = binary.AppendUvarint(seed, number)
	}
	sum := sha256.Sum256(seed)
	return hex.EncodeToString(sum[:])
}

func (s Shape) name(session, turn, part int) string { return s.digest(session, turn, part)[48:] }

func (s Shape) recalls(session int) bool {
	return session/s.Tenants%recallEvery == 0 && session >= recallBack*s.Tenants
}

func (l *load) begin(number int) *session {
	s := &session{load: l, number: number, tenant: number % l.Tenants, agent: fmt.Sprint("agent-", l.random.IntN(40))}
	s.control, s.runtime = subjectOf(s.tenant, schema.Control), subjectOf(s.tenant, schema.Runtime)
	s.common = fmt.Sprintf(`"session_id":"%s","principal":"%s","on_behalf_of":"user-%d@corp.example"`, s.id(0, aSession), s.agent, l.random.IntN(2000))
	return s
}

func (s *session) id(turn, part int) string { return s.name(s.number, turn, part) }

// greet gives the session its authority and its task.
func (s *session) greet() {
	expires := s.clock.Add(time.Duration(s.Turns) * 5 * time.Minute).Format(time.RFC3339)
	s.write(s.control, schema.TypeCapabilityGranted, "granted-"+s.id(0, aGrant),
		`"grant_id":"%s","principal":"%s","operation":"*","resource":"corp/*","expires_at":"%s"`, s.id(0, aGrant), s.agent, expires)
	s.write(s.control, schema.TypeCredentialIssued, "issued-"+s.id(0, aCredential),
		`"credential_id":"%s","grant_id":"%s","owner":"%s","expires_at":"%s"`, s.id(0, aCredential), s.id(0, aGrant), s.agent, expires)
	if earlier := s.number - recallBack*s.Tenants; s.recalls(s.number) {
		s.write(s.runtime, schema.TypeProvenance, s.id(0, aPlan), `%s,"kind":"memory","source_id":"memory://%s","content_hash":"sha256:%s"`,
			s.common, s.name(earlier, 0, aMemory), s.digest(earlier, 0, aRecall))
		return
	}
	s.write(s.runtime, schema.TypeProvenance, s.id(0, aPlan),
		`%s,"kind":"source","source_id":"chat","trust_class":"authenticated_user","content":"%s"`, s.common, s.prose.text(200))
}

func (s *session) remember() {
	s.write(s.runtime, schema.TypeProvenance, s.id(0, aMemory),
		`%s,"kind":"memory","derived_from":["%s"],"source_id":"memory://%s","content_hash":"sha256:%s","content":"%s"`,
		s.common, s.id(s.turn, aPlan), s.id(0, aMemory), s.digest(s.number, 0, aRecall), s.prose.text(200))
}

// poisoned spreads the readers of the poisoned source over the first tenant's history.
func (s *session) poisoned() bool {
	readers := max(descendants/(2*s.Turns+1), 1)
	stride, own := max(s.sessions()/s.Tenants/readers, 1), s.number/s.Tenants
	return s.tenant == 0 && own%stride == 0 && own/stride <= readers
}

func (s *session) takeTurn() {
	s.turn++
	read, tool := tools[s.random.IntN(len(tools))], tools[s.random.IntN(len(tools))]
	source, plan, operation := s.id(s.turn, aSource), s.id(s.turn, aPlan), s.id(s.turn, anOperation)
	address := fmt.Sprintf("https://%s.example/%d", read.operation, s.random.IntN(1_000_000))
	if s.turn == 1 && s.poisoned() {
		read, address = tools[0], poisonedSource
	}
	resource, amount := fmt.Sprint("corp/item-", s.random.IntN(100_000)), s.random.IntN(10_000)

	s.write(s.runtime, schema.TypeProvenance, source,
		`%s,"kind":"source","source_id":"%s","trust_class":"%s","data_class":"%s","content_hash":"sha256:%s","content":"%sabout %s"`,
		s.common, address, read.trust, read.data, s.digest(s.number, -s.turn, aSource), s.prose.text(330), resource)
	s.write(s.runtime, schema.TypeProvenance, plan, `%s,"kind":"plan","derived_from":["%s","%s"],"content":"%s"`,
		s.common, s.id(s.turn-1, aPlan), source, s.prose.text(120))
	s.write(s.runtime, schema.TypeProvenance, s.id(s.turn, anAction),
		`%s,"operation_id":"%s","kind":"action","derived_from":["%s"],"operation":"%s","resource":"%s","effect":"%s",`+
			`"destination_fields":["to"],"content_hash":"sha256:%s","content":{"to":"%[5]s","amount":%[8]d,"note":"%s"}`,
		s.common, operation, plan, tool.operation, resource, tool.effect, s.digest(s.number, -s.turn, anAction), amount, s.prose.text(50))

	decision, version := schema.Allow, s.versions[s.tenant]
	if tool.operation == "payment.send" && amount > paymentLimit {
		decision = schema.Deny
	}
	if s.random.IntN(2000) == 0 {
		version = max(version-1, 1) // a gate that has missed a change
	}
	s.write(s.control, schema.TypeSecurityDecision, s.id(s.turn, aDecision),
		`"principal":"%s","operation_id":"%s","decision":"%s","requested_capability":"%s","resource":"%s","policy_version":"sec-%d","credential_grant":"%s",`+
			`"input":{"principal":{"type":"Agent","id":"%[1]s"},"action":{"type":"Action","id":"%[4]s"},"resource":{"type":"Item","id":"%[5]s"},"context":{"amount":%[8]d}}`,
		s.agent, operation, decision, tool.operation, resource, version, s.id(0, aGrant), amount)
	if decision == schema.Allow {
		s.write(s.runtime, schema.TypeExecution, s.id(s.turn, anExecution),
			`%s,"operation_id":"%s","status":"succeeded","placement_id":"runner-%d","region":"eu-west-1","provider":"aws","credential_id":"%s"`,
			s.common, operation, s.random.IntN(200), s.id(0, aCredential))
	}
}
