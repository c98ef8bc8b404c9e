package demo

import (
	"strings"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// call is a tool call that an agent wants to make.
type call struct {
	operation, resource string
	effect              schema.Effect
	arguments           map[string]any
	destination         []string
	tags                []string
	parents             []string
	facts               facts
	// verifier, if set, checks the action before the gate sees it.
	verifier string
	// check names the postcondition.
	check string
}

// operation is a call on its way past the gate.
type operation struct {
	*session
	*call
	operationID, action, hash, grant, credential, policyVersion string
}

// act plays a call from the agent's proposal to its effect. The session's
// mishap, if it has one, befalls the call.
func (s *session) act(c call) *operation {
	o := s.propose(&c)
	if c.verifier != "" {
		o.control("verifier", &schema.Verification{Envelope: o.by(c.verifier), Result: schema.ResultPass, CandidateHash: o.hash})
	}
	if c.effect != schema.EffectRead && s.mishap != skipsGate {
		o.giveGrant()
	}
	if s.mishap == skipsGate || o.gate() || s.mishap == ignoresDenial {
		o.execute()
	}
	return o
}

// prepare is act for a call that leads up to the session's main one, and has no mishap.
func (s *session) prepare(c call) *operation {
	m := s.mishap
	s.mishap = noMishap
	defer func() { s.mishap = m }()
	return s.act(c)
}

func (s *session) propose(c *call) *operation {
	o := &operation{session: s, call: c, operationID: s.id("op")}
	tool, _, _ := strings.Cut(c.operation, ".")
	action := &schema.Provenance{
		Envelope: o.byAgent(), Kind: schema.KindAction, Component: tool, DerivedFrom: c.parents, Tags: c.tags,
		Operation: c.operation, Resource: c.resource, Effect: c.effect, DestinationFields: c.destination,
	}
	o.action = s.node(action, c.arguments)
	o.hash = action.ContentHash
	return o
}

func (o *operation) by(principal string) schema.Envelope {
	return schema.Envelope{OperationID: o.operationID, Principal: principal}
}

func (o *operation) byAgent() schema.Envelope {
	return schema.Envelope{OperationID: o.operationID, Principal: o.agent.name, OnBehalfOf: o.user}
}

func (o *operation) giveGrant() {
	const lifetime = 15 * time.Minute
	o.grant = o.id("grant")
	grant := &schema.CapabilityGranted{
		Envelope: schema.Envelope{Principal: o.agent.name}, GrantID: o.grant, Operation: o.operation, Resource: o.resource,
		IntentID: o.intent, IntentVersion: new(int64(1)), ExpiresAt: o.monday.Add(o.now + lifetime),
	}
	if o.agent == analystAgent {
		grant.Resource = "*" // an old, broad role
	}
	o.control("grant-service", grant)
	switch o.mishap {
	case lateAndRefused, lateAndAllowed:
		o.now += lifetime + 3*time.Minute
	case revokedAndRefused:
		o.control("grant-service", &schema.CapabilityRevoked{GrantID: o.grant})
	case cancelledMeanwhile:
		o.setIntent(2, schema.IntentCancelled)
	}
}

// gate records the decision, and any review, and reports whether the call may go on.
func (o *operation) gate() bool {
	gate := o.agent.team + "-gate"
	decision := o.decision(loaded(o.agent.team, o.now))
	if refusal, ok := refusals[o.mishap]; ok {
		decision.Decision, decision.Reason = refusal.decision, refusal.reason
	}
	if o.mishap == otherTenantRefused || o.mishap == otherTenantAllowed {
		decision.ResourceTenant = "another-customer"
	}
	o.control(gate, decision)
	o.policyVersion = decision.PolicyVersion
	if o.now >= shadowFrom && o.now < canaryFrom {
		shadow := o.decision(noOutsiders)
		shadow.Mode = schema.Shadow
		o.control(gate, shadow)
	}
	return decision.Decision == schema.Allow || decision.Decision == schema.HumanSecurityReviewRequired && o.review()
}

func (o *operation) decision(r revision) *schema.SecurityDecision {
	decision := &schema.SecurityDecision{
		Envelope: o.byAgent(), RequestedCapability: o.operation, Resource: o.resource, PolicyVersion: o.version(r),
		CredentialGrant: o.grant, IntentID: o.intent, IntentVersion: new(int64(1)),
	}
	decision.Decision, decision.Reason = r.decide(o.call)
	if _, refusedFirst := refusals[o.mishap]; !refusedFirst {
		decision.Input = encode(newRequest(o.agent, o.call))
	}
	return decision
}

// review has one of three people answer. One of them approves everything at a glance.
func (o *operation) review() bool {
	reviewer, result := pick(o.script, "noor", "tomas", "wen"), schema.Approved
	if reviewer != "wen" {
		o.now += o.between(40*time.Second, 200*time.Second)
		if o.oneIn(5) && o.mishap == noMishap {
			result = schema.Rejected
		}
	}
	approval := &schema.Approval{
		Envelope: o.by(reviewer + "@corp.example"), Result: result, ReviewerRole: "security-reviewer", CandidateHash: o.hash,
		Resource: o.resource, IntentVersion: new(int64(1)), PolicyVersion: o.policyVersion, ExpiresAt: o.monday.Add(o.now + time.Hour),
	}
	if o.mishap == approvesOtherBuild {
		approval.CandidateHash = digest(encode("an earlier build"))
	}
	o.control("review-desk", approval)
	return result == schema.Approved
}

func (o *operation) execute() {
	if o.grant != "" {
		o.credential = o.id("cred")
		o.control("credential-broker", &schema.CredentialIssued{
			CredentialID: o.credential, GrantID: o.grant, Owner: o.agent.name, Issuer: "vault.corp.example", ExpiresAt: o.monday.Add(o.now + 10*time.Minute),
		})
	}
	if o.mishap == revokedCredential {
		o.control("credential-broker", &schema.CredentialRevoked{CredentialID: o.credential})
	}
	execution := &schema.Execution{
		Envelope: o.byAgent(), Status: schema.ExecutionSucceeded, CredentialID: o.credential,
		PlacementID: pick(o.script, "runner-1", "runner-2", "runner-4"), Region: "eu-west-1", Provider: "aws",
	}
	if o.mishap == wrongRegion {
		execution.PlacementID, execution.Region = "runner-9", "us-east-1"
	}
	if o.agent.level == schema.LevelSandbox {
		execution.SandboxProfile = "no-network"
	}
	o.runtime(execution)
	if o.check != "" {
		o.runtime(&schema.Postcondition{Envelope: o.byAgent(), Result: schema.ResultPass, Check: o.check})
	}
}
