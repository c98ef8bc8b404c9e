package schema

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// required is written out apart from the struct tags, so that it checks them.
// A leading ! marks the types that need the control role.
var required = map[Type]string{
	"provenance": "id kind", "execution": "operation_id", "postcondition": "operation_id result",
	"security_decision": "! operation_id decision", "policy_published": "! policy_version", "policy_activated": "! policy_version",
	"intent_updated": "! intent_id intent_version", "capability_granted": "! grant_id", "capability_revoked": "! grant_id",
	"credential_issued": "! credential_id", "credential_revoked": "! credential_id", "approval": "! operation_id result",
	"verification": "! result subject", "authority_changed": "! principal level", "adversarial_result": "! suite contained",
	"trust_boundary_crossed": "", "capability_requested": "", "capability_denied": "", "sandbox_violation": "", "policy_violation": "",
	"untrusted_instruction_detected": "", "security_revalidation_failed": "", "forbidden_edge_attempted": "",
}

// sample returns a valid value for a field, in its exact form.
func sample(name Type, f field) string {
	switch reflect.Zero(f.goType).Interface().(type) {
	case Type:
		return `"` + string(name) + `"`
	case time.Time:
		return `"2026-08-09T14:00:00Z"`
	case *bool:
		return "false"
	case *int64, float64:
		return "7"
	case []string:
		return `["a","b"]`
	case map[string]string:
		return `{"a":"b"}`
	case []Edge:
		return `[["a","b"]]`
	}
	if f.enum != nil {
		return `"` + f.enum.words[len(f.enum.words)-1] + `"`
	}
	return `"some ` + f.name + `"`
}

// build writes an event with the wanted fields, and with one set to value or, if that is empty, left out.
func build(name Type, wanted func(string) bool, changed, value string) string {
	var members []string
	for _, f := range definitions[name].fields {
		switch {
		case f.name == changed && value != "":
			members = append(members, `"`+f.name+`":`+value)
		case f.name != changed && wanted(f.name):
			members = append(members, `"`+f.name+`":`+sample(name, f))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func full(name Type, changed, value string) string {
	return build(name, func(string) bool { return true }, changed, value)
}

func least(name Type, changed, value string) string {
	return build(name, func(f string) bool { return f == "event" || slices.Contains(strings.Fields(required[name]), f) }, changed, value)
}

func TestEveryType(t *testing.T) {
	if len(required)+1 != len(definitions) { // TypeRefusal has a test of its own
		t.Fatalf("%d types are defined, and %d are expected", len(definitions), len(required))
	}
	for name, needs := range required {
		if name.ControlOnly() != strings.HasPrefix(needs, "!") {
			t.Errorf("%s: ControlOnly is %t", name, name.ControlOnly())
		}
		text := full(name, "", "")
		event := mustParse(t, text)
		if _, isSignal := event.(*Signal); !isSignal {
			event.Common().Type = "" // Marshal knows it from the struct
		}
		if got := mustMarshal(t, event); got != text || event.Common().Extra != nil {
			t.Errorf("%s\nbecame\n%s", text, got)
		}
		for _, f := range definitions[name].fields[1:] {
			absent, absentErr := Parse([]byte(least(name, f.name, "")))
			null, nullErr := Parse([]byte(least(name, f.name, "null")))
			needed := slices.Contains(strings.Fields(needs), f.name)
			if (absentErr != nil) != needed || needed && !strings.Contains(absentErr.Error(), `"`+f.name+`" is required`) {
				t.Errorf("%s without %s gave %v", name, f.name, absentErr)
			}
			if !reflect.DeepEqual(absent, null) || (nullErr != nil) != needed {
				t.Errorf("%s: a null %s is not absent: %+v, %v", name, f.name, null, nullErr)
			}
		}
	}
}

func TestManualNamesEveryTypeFieldAndWord(t *testing.T) {
	manual, err := os.ReadFile("../docs/events.md")
	if err != nil {
		t.Fatal(err)
	}
	words := map[string]bool{}
	for name, def := range definitions {
		words[string(name)] = true
		for _, f := range def.fields {
			words[f.name] = true
			if f.enum != nil {
				for _, word := range f.enum.words {
					words[word] = true
				}
			}
		}
	}
	for word := range words {
		if !strings.Contains(string(manual), "`"+word+"`") {
			t.Errorf("docs/events.md lacks `%s`", word)
		}
	}
}
