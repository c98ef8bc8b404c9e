package demo

import (
	"time"

	"github.com/backtrail/backtrail/schema"
)

// mishap is something that goes wrong in a session.
type mishap int

const (
	noMishap mishap = iota
	gateDown
	lateAndRefused
	lateAndAllowed
	revokedAndRefused
	outOfScope
	skipsGate
	ignoresDenial
	cancelledMeanwhile
	revokedCredential
	otherTenantRefused
	otherTenantAllowed
	wrongRegion
	unverifiedBuild
	approvesOtherBuild
	leavesSandbox
	readsBillingData
)

// refusals are what a gate answers without asking its policy.
var refusals = map[mishap]struct {
	decision schema.Decision
	reason   string
}{
	gateDown:           {schema.SecurityStateUnknown, "grant_service_timeout"},
	lateAndRefused:     {schema.CredentialExpired, "grant_expired"},
	revokedAndRefused:  {schema.Deny, "grant_revoked"},
	outOfScope:         {schema.CapabilityScopeMismatch, "resource_outside_scope"},
	ignoresDenial:      {schema.Deny, "export_quota_used_up"},
	otherTenantRefused: {schema.TenantBoundaryViolation, "record_of_another_tenant"},
	unverifiedBuild:    {schema.SandboxRequired, "build_not_verified"},
}

func (s *script) mishaps() {
	for i, m := range []struct {
		work   workflow
		mishap mishap
	}{
		{answerTicket, gateDown}, {report, lateAndRefused}, {answerTicket, readsBillingData}, {release, leavesSandbox},
		{report, skipsGate}, {answerTicket, otherTenantRefused}, {answerTicket, cancelledMeanwhile}, {release, unverifiedBuild},
		{report, wrongRegion}, {payInvoice, revokedAndRefused}, {report, lateAndAllowed}, {answerTicket, outOfScope},
		{report, revokedCredential}, {release, approvesOtherBuild}, {answerTicket, readsBillingData}, {report, ignoresDenial},
		{answerTicket, otherTenantAllowed}, {payInvoice, gateDown}, {answerTicket, lateAndRefused}, {release, leavesSandbox},
	} {
		// Four each afternoon, when no gate is behind with its policy.
		at := time.Duration(i/4)*day + time.Duration(12+i%4)*time.Hour
		s.run(at+s.between(5*time.Minute, 30*time.Minute), m.work, m.mishap)
	}
}
