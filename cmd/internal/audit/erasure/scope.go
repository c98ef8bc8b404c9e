package erasure

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

// scope tells which records an [order.Scope] covers. Erasures and holds share
// it, so a hold on a session keeps all that its erasure would take.
type scope struct {
	order.Scope
	view *store.View
	// operations has the hashed keys of the session's, sorted.
	operations []uint64
}

func openScope(ctx context.Context, view *store.View, asked order.Scope) (*scope, error) {
	s := &scope{Scope: asked, view: view}
	if asked.Session == "" {
		return s, nil
	}
	found, err := view.Lookup(ctx, []schema.Key{{Kind: schema.BySession, Value: asked.Session}})
	if err != nil {
		return nil, err
	}
	s.operations, err = view.OperationsOf(ctx, found[0])
	return s, err
}

// keys, which are hashed, find all the valid events of a scope that names an event or a session.
func (s *scope) keys() []uint64 {
	if s.Event != "" {
		return []uint64{s.view.HashKey(schema.Key{Kind: schema.ByID, Value: s.Event})}
	}
	own := s.view.HashKey(schema.Key{Kind: schema.BySession, Value: s.Session})
	return append([]uint64{own, s.view.HashKey(schema.SessionReviewsKey(s.Session))}, s.operations...)
}

func (s *scope) hasOperation(id name) bool {
	if len(s.operations) == 0 || id == "" {
		return false
	}
	_, found := slices.BinarySearch(s.operations, s.view.HashKey(schema.Key{Kind: schema.ByOperation, Value: string(id)}))
	return found
}

func (s *scope) covers(record *schema.Record) bool {
	if at := record.Time(); at.Before(s.Since) || !s.Until.IsZero() && !at.Before(s.Until) {
		return false
	}
	n := namesOf(record)
	inSession := n.is(s.Session, n.Session) || n.Session == "" && s.hasOperation(n.Operation)
	return (s.Event == "" || n.is(s.Event, n.ID)) && (s.Session == "" || inSession) &&
		(s.Principal == "" || n.is(s.Principal, n.Principal, n.PrincipalID, n.OnBehalfOf))
}

// names are the ids that a record gives, as far as they can be read from one in quarantine.
type names struct {
	ID          name `json:"id"`
	Session     name `json:"session_id"`
	Operation   name `json:"operation_id"`
	Principal   name `json:"principal"`
	PrincipalID name `json:"principal_id"`
	OnBehalfOf  name `json:"on_behalf_of"`
	// unreadable holds the bytes if they cannot be read so.
	unreadable []byte
}

// name is a string or a number.
type name string

func (n *name) UnmarshalJSON(value []byte) error {
	if jsontext.Value(value).Kind() == '0' {
		*n = name(value)
		return nil
	}
	return json.Unmarshal(value, (*string)(n))
}

func namesOf(record *schema.Record) (n names) {
	if record.Event != nil {
		e := record.Event.Common()
		if review, err := record.Review(); err == nil { // its note may quote the session
			return names{ID: name(record.ID), Session: name(review.Session), Principal: name(e.Principal)}
		}
		return names{ID: name(record.ID), Session: name(e.SessionID), Operation: name(e.OperationID), Principal: name(e.Principal), OnBehalfOf: name(e.OnBehalfOf)}
	}
	if json.Unmarshal(record.Raw, &n) != nil {
		n.unreadable = record.Raw
	}
	n.ID = cmp.Or(name(record.ID), n.ID)
	return n
}

// is reports whether one of the fields has a value. In unreadable bytes, the value in quotes will do.
func (n names) is(value string, fields ...name) bool {
	return slices.Contains(fields, name(value)) || n.unreadable != nil &&
		(bytes.Contains(n.unreadable, []byte(`"`+value+`"`)) || bytes.Contains(n.unreadable, []byte(`'`+value+`'`)))
}

func blank(value string) bool { return strings.TrimSpace(value) == "" }
