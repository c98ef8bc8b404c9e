package assess

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// forever is a horizon later than any event.
var forever = time.Date(2262, 1, 2, 0, 0, 0, 0, time.UTC)

// groupKind marks, in the place of a key's kind, a reader that stands for
// several units. The readers of such a key are its members.
const groupKind = 0xFF

// groupKey returns that of the step's group. Steps on ledgers of about one size
// share it, so that their readings replace each other and do not pile up.
func (s *step) groupKey() uint64 {
	const positions = 2000
	return s.view.HashKey(schema.Key{Kind: groupKind, Value: fmt.Sprint(s.view.Size() / positions)})
}

// readingsOf returns what a replay has newly come to depend on, and brings its horizon and its size up
// to date. Most of that is in its own unit, or a group's members, and needs no row: [step.touchedBy]
// finds the unit from the records that such a key already has.
func (s *step) readingsOf(session *liveSession, reader uint64, members map[schema.Key]bool) (readings []store.Reading, _ error) {
	otherBytes := 0
	for key, records := range session.replayer.Reads() {
		if store.ForwardOnly(key.Kind) {
			return nil, fmt.Errorf("replay has read a key of kind %d, whose changes the assessor does not follow", key.Kind)
		}
		bytes := 0
		for _, record := range records {
			if bytes += weigh(record); !takesEffect(key.Kind) && record.Time().After(session.horizon) {
				session.horizon = record.Time()
			}
		}
		switch {
		case key == session.key:
			if session.events, session.ownBytes = len(records), bytes; len(records) > 0 {
				session.last = records[len(records)-1].Position
			}
		case key.Kind == schema.BySession && members[key], s.leadsHome(key, records, session.key):
		default:
			reading := store.Reading{Key: s.view.HashKey(key)}
			// That a grant or a credential is recorded at all matters whatever the time.
			if (key.Kind == schema.ByGrant || key.Kind == schema.ByCredential) && !slices.ContainsFunc(records, isIssue) {
				reading.Horizon = forever
			}
			readings, otherBytes = append(readings, reading), otherBytes+bytes
		}
	}
	session.otherBytes = max(session.otherBytes, otherBytes)
	horizon := slices.MaxFunc([]time.Time{session.horizon, time.Unix(0, 0)}, time.Time.Compare)
	for i := range readings {
		readings[i].Reader, readings[i].Horizon = reader, cmp.Or(readings[i].Horizon, horizon)
	}
	return readings, nil
}

// readingsOfOtherSessions makes each of a group's operations a reader of the sessions that it names besides its own.
func (s *step) readingsOfOtherSessions(operations []string) (readings []store.Reading) {
	for _, id := range operations {
		sessions := sessionsOf(s.cache.Held(operationKey(id)))
		for _, session := range sessions[min(1, len(sessions)):] {
			readings = append(readings, store.Reading{Key: s.view.HashKey(session), Reader: s.view.HashKey(operationKey(id)), Horizon: forever})
		}
	}
	return readings
}

func isIssue(record *schema.Record) bool {
	switch record.Event.(type) {
	case *schema.CapabilityGranted, *schema.CredentialIssued:
		return !record.Forged()
	default:
		return false
	}
}

// leadsHome reports whether a new record with a key, which now finds records, would touch a unit without a reading.
func (s *step) leadsHome(key schema.Key, records []*schema.Record, home schema.Key) bool {
	switch key.Kind {
	case schema.BySubject, schema.ByContext:
		records = s.cache.Held(schema.Key{Kind: schema.ByID, Value: key.Value})
	case schema.ByID, schema.ByOperation:
	default:
		return false
	}
	const mostTried = 8
	return slices.ContainsFunc(records[:min(len(records), mostTried)], func(record *schema.Record) bool {
		session, operation := idsOf(record)
		if home.Value == "" || home == sessionKey(session) || home == operationKey(operation) {
			return home.Value != ""
		}
		// A decision names no session, but its operation's other records do.
		return slices.Contains(sessionsOf(s.cache.Held(operationKey(operation))), home)
	})
}
