package schema

import (
	"reflect"
	"slices"
	"testing"
)

// What was valid as an event of an undefined type stays valid, with the same type.
func TestARefusalIsReadOnlyWhereItFits(t *testing.T) {
	const custom = "(custom)"
	for text, want := range map[string][2]string{
		`{"event":"backtrail.refusal","operation_id":"op","by":"Person"}`: {"backtrail.refusal", "person"},
		`{"event":"backtrail.refusal","operation_id":7,"by":"sandbox"}`:   {"backtrail.refusal", "sandbox"},
		`{"event":"backtrail.refusal","operation_id":"op","by":{"a":1}}`:  {"backtrail.refusal", ""},
		`{"event":"backtrail.refusal","by":["hook"]}`:                     {"backtrail.refusal", custom},
		`{"event":"Backtrail.Refusal","operation_id":"op"}`:               {"Backtrail.Refusal", custom},
	} {
		event := mustParse(t, text)
		got := [2]string{string(event.Common().Type), custom}
		if refusal, ok := event.(*Refusal); ok {
			got[1] = refusal.By
		}
		if got != want {
			t.Errorf("%s is %q, want %q", text, got, want)
		}
	}
	if _, err := (Channel{"t", Runtime, "p"}).Marshal(&Refusal{By: "hook"}); err == nil {
		t.Error("a refusal without an operation was published")
	}
}

func TestAFieldOfTheWrongTypeIsIgnoredWithOneWarning(t *testing.T) {
	const action = `{"event":"provenance","id":"a","kind":"action",`
	right := action + `"destinations":["a.example",""],"cwd":"/w","git_branch":null,"model":"m"}`
	wrong := action + `"destinations":["a.example",7],"cwd":{},"model":"m"}`
	for text, want := range map[string]AgentFields{
		right: {Destinations: []string{"a.example"}, Cwd: "/w", Model: "m"}, wrong: {Model: "m"},
	} {
		if got := mustParse(t, text).Common().AgentFields(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has %+v", text, got)
		}
	}
	var checker SpellChecker
	var got []string
	for _, text := range []string{right, wrong, wrong, `{"event":"backtrail.refusal","by":1}`} {
		got = append(got, checker.Check([]byte(text))...)
	}
	if !slices.Equal(got, []string{
		`the field "destinations" is not a list of strings, so replay ignores it`,
		`the field "cwd" is not a string, so replay ignores it`,
		`the field "by" is not a string, so replay ignores it`,
		`a backtrail.refusal event has no "operation_id", so replay ignores it`,
	}) {
		t.Errorf("the warnings are %q", got)
	}
}
