package schema

import (
	"reflect"
	"slices"
	"strings"
)

// Type is the value of an event's "event" member.
type Type string

// The types that have a struct of their own.
const (
	TypeProvenance        Type = "provenance"
	TypeExecution         Type = "execution"
	TypePostcondition     Type = "postcondition"
	TypeSecurityDecision  Type = "security_decision"
	TypePolicyPublished   Type = "policy_published"
	TypePolicyActivated   Type = "policy_activated"
	TypeIntentUpdated     Type = "intent_updated"
	TypeCapabilityGranted Type = "capability_granted"
	TypeCapabilityRevoked Type = "capability_revoked"
	TypeCredentialIssued  Type = "credential_issued"
	TypeCredentialRevoked Type = "credential_revoked"
	TypeApproval          Type = "approval"
	TypeVerification      Type = "verification"
	TypeAuthorityChanged  Type = "authority_changed"
	TypeAdversarialResult Type = "adversarial_result"
)

// The types of a [Signal].
const (
	TypeTrustBoundaryCrossed         Type = "trust_boundary_crossed"
	TypeCapabilityRequested          Type = "capability_requested"
	TypeCapabilityDenied             Type = "capability_denied"
	TypeSandboxViolation             Type = "sandbox_violation"
	TypePolicyViolation              Type = "policy_violation"
	TypeUntrustedInstructionDetected Type = "untrusted_instruction_detected"
	TypeSecurityRevalidationFailed   Type = "security_revalidation_failed"
	TypeForbiddenEdgeAttempted       Type = "forbidden_edge_attempted"
)

// definition is what the package knows about one event type.
type definition struct {
	goType      reflect.Type
	fields      []field
	controlOnly bool
}

const (
	anyRole     = false
	controlOnly = true
)

// define describes T. required names the envelope's fields that T cannot do without.
func define[T any](onlyControl bool, required ...string) *definition {
	goType := reflect.TypeFor[T]()
	return &definition{goType: goType, fields: fieldsOf(goType, required), controlOnly: onlyControl}
}

var (
	signal = define[Signal](anyRole)
	custom = define[Custom](anyRole)

	definitions = map[Type]*definition{
		TypeProvenance:        define[Provenance](anyRole, "id"),
		TypeExecution:         define[Execution](anyRole, "operation_id"),
		TypePostcondition:     define[Postcondition](anyRole, "operation_id"),
		TypeRefusal:           define[Refusal](anyRole, "operation_id"),
		TypeSecurityDecision:  define[SecurityDecision](controlOnly, "operation_id"),
		TypePolicyPublished:   define[PolicyPublished](controlOnly),
		TypePolicyActivated:   define[PolicyActivated](controlOnly),
		TypeIntentUpdated:     define[IntentUpdated](controlOnly),
		TypeCapabilityGranted: define[CapabilityGranted](controlOnly),
		TypeCapabilityRevoked: define[CapabilityRevoked](controlOnly),
		TypeCredentialIssued:  define[CredentialIssued](controlOnly),
		TypeCredentialRevoked: define[CredentialRevoked](controlOnly),
		TypeApproval:          define[Approval](controlOnly, "operation_id"),
		TypeVerification:      define[Verification](controlOnly),
		TypeAuthorityChanged:  define[AuthorityChanged](controlOnly, "principal"),
		TypeAdversarialResult: define[AdversarialResult](controlOnly),

		TypeTrustBoundaryCrossed:         signal,
		TypeCapabilityRequested:          signal,
		TypeCapabilityDenied:             signal,
		TypeSandboxViolation:             signal,
		TypePolicyViolation:              signal,
		TypeUntrustedInstructionDetected: signal,
		TypeSecurityRevalidationFailed:   signal,
		TypeForbiddenEdgeAttempted:       signal,
	}
)

// ControlOnly reports whether events of this type have authority only when
// they come on a [Control] channel.
func (t Type) ControlOnly() bool {
	def, known := definitions[t]
	return known && def.controlOnly
}

// TypeNames returns the defined types of event, sorted.
func TypeNames() (names []string) {
	for name := range definitions {
		names = append(names, string(name))
	}
	slices.Sort(names)
	return names
}

// FieldNames returns the names of the fields that any type defines, sorted.
func FieldNames() (names []string) {
	for _, def := range definitions {
		for _, f := range def.fields {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lookUp returns the type that name spells in any letter case, and its definition.
func lookUp(name string) (Type, *definition) {
	trimmed := strings.TrimSpace(name)
	folded := Type(strings.ToLower(trimmed))
	// Equal lengths keep the folding to ASCII. An added type is not folded,
	// because stored rows hold its other spellings as they were written.
	def, known := definitions[folded]
	if known && len(folded) == len(trimmed) && (!folded.isAdded() || string(folded) == name) {
		return folded, def
	}
	if trimmed == "" {
		return "", custom
	}
	return Type(name), custom
}

// typeOfStruct has the structs that stand for one type each.
var typeOfStruct = func() map[reflect.Type]Type {
	types := map[reflect.Type]Type{}
	for name, def := range definitions {
		if def != signal {
			types[def.goType] = name
		}
	}
	return types
}()
