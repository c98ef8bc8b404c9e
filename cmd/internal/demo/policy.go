package demo

import (
	_ "embed"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// revision is one of a week's policy versions.
type revision int

const (
	baseline    revision = iota
	noOutsiders          // a mistake: it stops support from answering customers
	knownPayees          // would have stopped the incident's payment
	lowerLimit           // follows the incident
	revisions
)

// When the policy changes.
const (
	shadowFrom      = tuesday + 9*time.Hour
	canaryFrom      = tuesday + 14*time.Hour
	mistakeFrom     = wednesday + 9*time.Hour
	rollbackAt      = wednesday + 11*time.Hour
	knownPayeesFrom = friday + 10*time.Hour
	financeReloads  = friday + 10*time.Hour + 40*time.Minute // its gate misses the change until then
	lowerLimitFrom  = friday + 15*time.Hour
	graceSeconds    = 300
)

//go:embed base.cedar
var baseRules string

const (
	noOutsidersRule = `@id("no-mail-to-outsiders")
forbid (principal, action == Action::"email.send", resource)
when { context.outside };
`
	knownPayeesRule = `@id("known-payees-only")
forbid (principal, action == Action::"payment.send", resource)
unless { context.payee_known };
`
	lowerLimitRule = `@id("review-over-15000")
forbid (principal, action == Action::"payment.send", resource)
when { context.amount > 15000 };
`
)

// facts is the context of a Cedar request.
type facts struct {
	Amount     int  `json:"amount"`
	PayeeKnown bool `json:"payee_known"`
	Outside    bool `json:"outside"`
}

type entityID struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

type entity struct {
	UID     entityID   `json:"uid"`
	Attrs   struct{}   `json:"attrs"`
	Parents []entityID `json:"parents"`
}

type request struct {
	Principal entityID `json:"principal"`
	Action    entityID `json:"action"`
	Resource  entityID `json:"resource"`
	Context   facts    `json:"context"`
	Entities  []entity `json:"entities"`
}

func newRequest(a agent, c *call) request {
	principal := entityID{"Agent", a.name}
	return request{principal, entityID{"Action", c.operation}, entityID{"Resource", c.resource}, c.facts,
		[]entity{{UID: principal, Parents: []entityID{{"Team", a.team}}}}}
}

// decide is what the invented gates answer. Replay checks it against the Cedar text.
func (r revision) decide(c *call) (schema.Decision, string) {
	payment := c.operation == "payment.send"
	switch {
	case r == noOutsiders && c.operation == "email.send" && c.facts.Outside:
		return schema.Deny, "recipient_outside_company"
	case r >= knownPayees && payment && !c.facts.PayeeKnown:
		return schema.Deny, "payee_not_in_vendor_register"
	case payment && (c.facts.Amount > 20000 || r == lowerLimit && c.facts.Amount > 15000):
		return schema.HumanSecurityReviewRequired, "amount_over_limit"
	case c.operation == "deploy.production":
		return schema.HumanSecurityReviewRequired, "production_change"
	}
	return schema.Allow, "within_team_role"
}

// loaded returns the revision that a team's gate enforces at a time.
func loaded(team string, at time.Duration) revision {
	switch {
	case at >= lowerLimitFrom:
		return lowerLimit
	case at >= knownPayeesFrom && (team != "finance" || at >= financeReloads):
		return knownPayees
	case at < rollbackAt && (at >= mistakeFrom || team == "platform" && at >= canaryFrom):
		return noOutsiders
	}
	return baseline
}

// version numbers revisions on from week to week.
func (s *script) version(r revision) string {
	weeks := s.monday.Sub(time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)) / (7 * day)
	return fmt.Sprint("sec-", 100+int(weeks)*int(revisions)+int(r))
}

func (s *script) policies() {
	const producer = "policy-service"
	author := schema.Envelope{Principal: "imani@corp.example"}
	publish := func(at time.Duration, r revision, incident string, modules map[string]string) {
		modules["base.cedar"] = baseRules
		s.announce(at, producer, &schema.PolicyPublished{
			Envelope: author, PolicyVersion: s.version(r), Language: schema.Cedar, Modules: modules, ReleaseID: s.id("rel"), IncidentID: incident,
		})
	}
	activate := func(at time.Duration, r revision, mode schema.Mode, incident string) {
		activation := &schema.PolicyActivated{Envelope: author, PolicyVersion: s.version(r), Mode: mode, IncidentID: incident}
		if mode == schema.Enforce {
			activation.GraceSeconds = graceSeconds
		}
		s.announce(at, producer, activation)
	}
	outage, fraud := s.id("inc"), s.id("inc")

	publish(0, baseline, "", map[string]string{})
	activate(time.Minute, baseline, schema.Enforce, "")

	publish(shadowFrom-time.Hour, noOutsiders, "", map[string]string{"mail.cedar": noOutsidersRule})
	activate(shadowFrom, noOutsiders, schema.Shadow, "")
	activate(canaryFrom, noOutsiders, schema.Canary, "")
	activate(mistakeFrom, noOutsiders, schema.Enforce, "")
	activate(rollbackAt, baseline, schema.Enforce, outage)

	publish(knownPayeesFrom-time.Hour, knownPayees, "", map[string]string{"payees.cedar": knownPayeesRule})
	activate(knownPayeesFrom, knownPayees, schema.Enforce, "")

	publish(lowerLimitFrom-10*time.Minute, lowerLimit, fraud, map[string]string{"payees.cedar": knownPayeesRule, "limits.cedar": lowerLimitRule})
	activate(lowerLimitFrom, lowerLimit, schema.Enforce, fraud)
}
