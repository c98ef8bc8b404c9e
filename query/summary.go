package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/ledger/arguments"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

func matchOf(record *schema.Record, event api.Event, excerpt string) *api.Match {
	m := &api.Match{Event: event, Type: api.Quarantined, Time: record.Time(), Summary: event.Reason, Excerpt: replay.Optional(excerpt)}
	if record.Event == nil {
		m.OperationID = replay.Optional(cmp.Or(operationsNamed(record)...))
		return m
	}
	common := record.Event.Common()
	m.Type, m.Summary = string(common.Type), summaryOf(record, !event.PayloadsWithheld)
	m.OperationID, m.SessionID, m.Principal = replay.Optional(common.OperationID), replay.Optional(common.SessionID), replay.Optional(common.Principal)
	if node, ok := record.Event.(*schema.Provenance); ok {
		m.Kind, m.SourceID = replay.Optional(node.Kind), replay.Optional(node.SourceID)
		if event.PayloadsWithheld {
			m.SourceID = masked(m.SourceID)
		}
	}
	return m
}

// summaryOf says what a valid event adds to its type, without its content or input.
func summaryOf(record *schema.Record, withArguments bool) string {
	event := record.Event
	if node, ok := event.(*schema.Provenance); ok && !withArguments {
		shown := *node
		shown.SourceID, event = arguments.Mask(node.SourceID), &shown
	}
	words := slices.DeleteFunc(wordsOf(event), func(word string) bool { return word == "" })
	if record.Forged() {
		words = slices.Insert(words, 0, "(from a runtime: no authority)")
	}
	return strings.Join(words, " ")
}

func wordsOf(event schema.Event) []string {
	switch e := event.(type) {
	case *schema.Provenance:
		return []string{cmp.Or(e.Operation, e.SourceID), after("on", e.Resource)}
	case *schema.Execution:
		return []string{cmp.Or(string(e.Status), "started"), after("at", e.PlacementID)}
	case *schema.Refusal:
		return []string{"refused", after("by", e.By)}
	case *schema.Postcondition:
		return []string{string(e.Result), e.Check}
	case *schema.SecurityDecision:
		words := []string{string(e.Decision), e.RequestedCapability, after("on", e.Resource), after("under", e.PolicyVersion)}
		if e.Mode == schema.Shadow {
			return slices.Insert(words, 0, "(shadow)")
		}
		return words
	case *schema.PolicyPublished:
		return []string{e.PolicyID, e.PolicyVersion}
	case *schema.PolicyActivated:
		return []string{e.PolicyID, e.PolicyVersion, string(e.Mode)}
	case *schema.IntentUpdated:
		return []string{e.IntentID, fmt.Sprint("version ", *e.IntentVersion), string(e.Status)}
	case *schema.CapabilityGranted:
		return []string{e.GrantID, after("for", e.Operation), after("on", e.Resource), after("to", e.Principal)}
	case *schema.CapabilityRevoked:
		return []string{e.GrantID}
	case *schema.CredentialIssued:
		return []string{e.CredentialID, after("under", e.GrantID)}
	case *schema.CredentialRevoked:
		return []string{e.CredentialID}
	case *schema.Approval:
		return []string{string(e.Result), after("by", e.Principal)}
	case *schema.Verification:
		return []string{string(e.Result), after("of", e.Subject), after("by", e.Principal)}
	case *schema.AuthorityChanged:
		return []string{e.Principal, after("to", string(e.Level))}
	case *schema.AdversarialResult:
		if *e.Contained {
			return []string{e.Suite, e.Case, "contained"}
		}
		return []string{e.Suite, e.Case, "not contained"}
	case *schema.Signal:
		return []string{e.Reason, after("on", e.Resource), after("from", e.From), after("to", e.To)}
	}
	return []string{after("by", event.Common().Principal)}
}

func after(preposition, value string) string {
	if value == "" {
		return ""
	}
	return preposition + " " + value
}
