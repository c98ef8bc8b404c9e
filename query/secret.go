package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/backtrail/backtrail/internal/secrets"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/internal/impact"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// mostHolders bounds the events that the summary of a secret's impact lists. The walk starts at all of them.
const mostHolders = 100

// secretSearch is the events that hold a secret, in the clear or as a marker.
type secretSearch struct {
	impact.Holders
	found api.SecretFound
	// carriers has the operations whose action or decision holds it.
	carriers map[string]bool
}

// SecretFilter returns the filter for the events that hold a secret, given itself, its
// marker or its fingerprint. Any error is the request's fault.
func SecretFilter(typed string) (*Filter, error) {
	// A marker's kind varies with the place and the encoding.
	return NewFilter(api.EventFilter{Text: cmp.Or(secrets.FingerprintOf(typed), typed)}, true)
}

func findSecret(ctx context.Context, view *store.View, typed string) (*secretSearch, error) {
	filter, err := SecretFilter(typed)
	if err != nil {
		return nil, err
	}
	unsearched, err := filter.unsearched(ctx, view)
	if err != nil {
		return nil, err
	}
	s := &secretSearch{Holders: impact.Holders{Erased: unsearched.Erased}, carriers: map[string]bool{}}
	fingerprints := append(secrets.Fingerprints(view.SecretsKey(), typed), secrets.FingerprintOf(typed))
	for match, err := range filter.From(ctx, view, 0) {
		if err != nil {
			return nil, err
		}
		s.add(match, fingerprints)
	}
	return s, nil
}

func (s *secretSearch) add(match *api.Match, fingerprints []string) {
	s.Positions = append(s.Positions, match.Position)
	holder := api.SecretHolder{
		ID: replay.Optional(match.ID), Position: match.Position, Time: match.Time, Kind: cmp.Or(string(match.Kind), match.Type),
		SessionID: match.SessionID, OperationID: match.OperationID, Place: match.SourceID,
	}
	text, carries := match.Raw, false
	if event, err := schema.Parse(match.Event.Event); err == nil {
		text = match.Event.Event
		switch e := event.(type) {
		case *schema.Provenance:
			if carries = e.Kind == schema.KindAction; carries {
				holder.Place, holder.Destinations = replay.Optional(e.Operation), e.AgentFields().Destinations
			}
		case *schema.SecurityDecision:
			carries, holder.Place = true, replay.Optional(e.RequestedCapability)
		}
	}
	if carries {
		s.carriers[string(holder.OperationID)] = true
	}
	for _, mention := range secrets.Mentions(text, fingerprints) {
		s.found.Markers = appendNew(s.found.Markers, mention.Marker)
		// In a call the name is only an argument's, and "content" is the event's own member.
		if !carries && mention.Name != "" && mention.Name != "content" {
			s.found.Names = appendNew(s.found.Names, mention.Name)
		}
	}
	if s.found.Events++; len(s.found.Holders) < mostHolders {
		s.found.Holders = append(s.found.Holders, holder)
	}
}

func appendNew(list []string, item string) []string {
	if len(list) >= mostHolders || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// annotate adds what the search found to a line of the impact.
func (s *secretSearch) annotate(line *api.ImpactLine) *api.ImpactLine {
	if line.Summary != nil {
		line.Summary.Secret = &s.found
	} else if line.Operation != nil {
		line.Operation.CarriesSecret = s.carriers[line.Operation.OperationID]
	}
	return line
}
