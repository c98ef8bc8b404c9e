package opa

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// Mapping says where a decision's fields are in a decision-log event. The zero
// Mapping knows the common spellings.
//
// Each list holds places, and the first that has a value is used. A place is a
// dotted path such as input.user.id or, for names that hold a dot, a JSON
// pointer. It starts at input, result, labels, custom or request_context. A
// list that is set replaces the default one.
type Mapping struct {
	// PolicyID is the policy that the decisions cite, "default" if empty.
	PolicyID string `key:"policy_id"`
	// Bundle names the bundle whose revision is the policy version, for an OPA that loads several.
	Bundle string `key:"bundle"`

	// Verdict is true, false or a decision's name. It is within result.
	Verdict []string `key:"verdict"`
	// Denials is for a policy that only objects: a place within result, such as result.deny, that
	// allows when it is false or empty. The verdict is not read if this is set.
	Denials []string `key:"denials"`

	// OperationID joins the decision to its action. It falls back to OPA's decision id.
	OperationID []string `key:"operation_id"`
	// SessionID is the agent session.
	SessionID []string `key:"session_id"`
	// TraceID is the trace. The log event's own trace_id comes first.
	TraceID []string `key:"trace_id"`
	// Principal is who acted.
	Principal []string `key:"principal"`
	// OnBehalfOf is the person for whom the principal acted.
	OnBehalfOf []string `key:"on_behalf_of"`
	// Capability is what the gate was asked to allow.
	Capability []string `key:"capability"`
	// Resource is what it would act on.
	Resource []string `key:"resource"`
	// ResourceTenant is the tenant that owns the resource.
	ResourceTenant []string `key:"resource_tenant"`
	// Reason is why the gate answered so. A list is joined.
	Reason []string `key:"reason"`
	// Grant is the id of the grant that was presented.
	Grant []string `key:"grant"`
	// IntentID is the intent that the operation serves.
	IntentID []string `key:"intent_id"`
	// IntentVersion is the version of that intent.
	IntentVersion []string `key:"intent_version"`
	// DerivedFrom is a list of the ids of the nodes that the gate saw.
	DerivedFrom []string `key:"derived_from"`
}

// setting is one list of a Mapping.
type setting struct {
	name     string
	places   *[]string
	defaults string
}

func (m *Mapping) settings() []setting {
	return []setting{
		{"verdict", &m.Verdict, "result result.allow result.allowed result.decision result.verdict result.permit result.authorized"},
		{"denials", &m.Denials, ""},
		{"operation_id", &m.OperationID, "input.operation_id input.operationId input.operation.id input.context.operation_id result.operation_id"},
		{"session_id", &m.SessionID, "input.session_id input.sessionId input.session.id input.context.session_id input.conversation_id"},
		{"trace_id", &m.TraceID, "input.trace_id input.traceId input.context.trace_id"},
		{"principal", &m.Principal, "input.principal input.principal.id input.principal_id input.agent input.agent.id input.agent_id " +
			"input.subject input.subject.id input.user input.user.id input.user.name input.user_id"},
		{"on_behalf_of", &m.OnBehalfOf, "input.on_behalf_of input.onBehalfOf input.context.on_behalf_of"},
		{"capability", &m.Capability, "input.requested_capability input.capability input.tool input.tool.name input.tool_name " +
			"input.action input.action.name input.action.id input.operation input.operation.name input.method"},
		{"resource", &m.Resource, "input.resource input.resource.id input.resource.name input.resource_id input.object"},
		{"resource_tenant", &m.ResourceTenant, "input.resource_tenant input.resource.tenant"},
		{"reason", &m.Reason, "result.reason result.reasons result.message result.deny result.violations"},
		{"grant", &m.Grant, "input.credential_grant input.grant_id input.grant input.grant.id result.credential_grant result.grant_id"},
		{"intent_id", &m.IntentID, "input.intent_id input.intent.id"},
		{"intent_version", &m.IntentVersion, "input.intent_version input.intent.version"},
		{"derived_from", &m.DerivedFrom, "input.derived_from"},
	}
}

var defaults = DefaultMapping()

// DefaultMapping returns the places that the zero Mapping reads.
func DefaultMapping() (m Mapping) {
	for _, s := range m.settings() {
		*s.places = strings.Fields(s.defaults)
	}
	return m
}

func (m Mapping) withDefaults() Mapping {
	fallback := defaults.settings()
	for i, s := range m.settings() {
		if len(*s.places) == 0 {
			*s.places = *fallback[i].places
		}
	}
	return m
}

// Validate reports the first setting that could never match.
func (m Mapping) Validate() error {
	if len(m.PolicyID) > schema.MaxIDBytes {
		return fmt.Errorf("opa.policy_id is longer than %d bytes", schema.MaxIDBytes)
	}
	for _, s := range m.settings() {
		allowed := roots
		if s.name == "verdict" || s.name == "denials" {
			allowed = []string{"result"}
		}
		for _, place := range *s.places {
			if names := split(place); !slices.Contains(allowed, names[0]) || slices.Contains(names, "") {
				return fmt.Errorf("opa.%s has the place %q: write a dotted path that starts with %s, such as %s.name",
					s.name, place, strings.Join(allowed, " or "), allowed[0])
			}
		}
	}
	return nil
}
