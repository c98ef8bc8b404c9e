package impact

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// start is where a walk begins.
type start struct {
	*reader
	nodes      []*schema.Record
	operations []string
	// cited are ids that nodes may derive from, though no record of them is left.
	cited []string
	// erased are the names that used to find a record which is now erased.
	erased []string
	// tombstones are the positions of those records.
	tombstones []uint64
	// nameless counts the erased events, if the start is one that they can no longer be matched with.
	nameless uint64
	// known is whether anything recorded has the name, even if nothing came of it.
	known bool

	prefix        bool
	longerSources int
	policyID      string
	otherPolicies int
}

func (r *reader) startAt(ctx context.Context, which api.ImpactRequest, secret Holders) (*start, error) {
	s, from, value := &start{reader: r}, which.From, which.Value
	var err error
	switch from {
	case api.FromNode:
		err = s.atNode(ctx, value)
	case api.FromSource:
		err = s.atSource(ctx, value)
	case api.FromContentHash:
		err = s.atContentHash(ctx, value)
	case api.FromPrincipal:
		err = s.atPrincipal(ctx, value)
	case api.FromVerifier:
		err = s.atVerifier(ctx, value)
	case api.FromGrant:
		err = s.atAuthority(ctx, keyOf(schema.ByGrant, value), r.view.OperationsUnderGrant)
	case api.FromCredential:
		err = s.atAuthority(ctx, keyOf(schema.ByCredential, value), r.view.OperationsWithCredential)
	case api.FromPolicyVersion:
		err = s.atPolicyVersion(ctx, which.PolicyID, value)
	case api.FromSecret:
		s.nameless, err = secret.Erased, s.addAt(ctx, secret.Positions)
	default:
		err = fmt.Errorf("an impact cannot start from a %q", from)
	}
	if err == nil && from != api.FromNode && from != api.FromContentHash && from != api.FromSecret {
		s.nameless, err = r.view.CountErased(ctx, store.AnyOf())
	}
	if err != nil {
		return nil, err
	}
	slices.Sort(s.operations)
	s.operations = slices.Compact(s.operations)
	s.known = s.known || len(s.nodes)+len(s.operations)+len(s.erased) > 0
	return s, s.addNodes(ctx, schema.ByOperation, s.operations, func(node *schema.Provenance) string { return node.OperationID })
}

// addNodes adds the nodes whose field, which keys of a kind find, has one of some values.
func (s *start) addNodes(ctx context.Context, kind schema.KeyKind, values []string, field func(*schema.Provenance) string) error {
	keys := make([]schema.Key, len(values))
	for i, value := range values {
		keys[i] = keyOf(kind, value)
	}
	if err := s.load(ctx, keys); err != nil {
		return err
	}
	for _, key := range keys {
		events, erased, _ := s.get(key)
		for _, record := range events {
			if node := nodeOf(record); node != nil && field(node) == key.Value {
				s.nodes = append(s.nodes, record)
			}
		}
		if erased {
			s.addErased(key)
		}
	}
	return nil
}

// addErased notes that a loaded key finds records which are erased whole.
func (s *start) addErased(key schema.Key) {
	s.erased = append(s.erased, key.Value)
	for _, position := range s.found[s.view.HashKey(key)] {
		if s.records[position].Erased == schema.WhollyErased {
			s.tombstones = append(s.tombstones, position)
		}
	}
}

// atContentHash reads the nodes whole, since an outline may lack the hash.
func (s *start) atContentHash(ctx context.Context, hash string) error {
	hashed, err := s.find(ctx, []schema.Key{keyOf(schema.ByContentHash, hash)})
	if err == nil {
		err = s.read(ctx, slices.Clone(s.found[hashed[0]]))
	}
	if err != nil {
		return err
	}
	return s.addNodes(ctx, schema.ByContentHash, []string{hash}, func(node *schema.Provenance) string { return node.ContentHash })
}

func (s *start) addByID(ctx context.Context, ids ...string) error {
	s.cited = append(s.cited, ids...)
	return s.addNodes(ctx, schema.ByID, ids, func(node *schema.Provenance) string { return node.ID })
}

func (s *start) atNode(ctx context.Context, id string) error {
	children, operation := keyOf(schema.ByParent, id), keyOf(schema.ByOperation, id)
	if err := s.load(ctx, []schema.Key{children, operation}); err != nil {
		return err
	}
	if err := s.addByID(ctx, id); err != nil || len(s.nodes) > 0 {
		return err
	}
	if events, erased, _ := s.get(operation); len(events) > 0 {
		s.operations = []string{id}
	} else if erased {
		s.addErased(operation)
	}
	s.known = len(s.found[s.view.HashKey(children)]) > 0
	return nil
}

func (s *start) atSource(ctx context.Context, name string) error {
	var exact, longer []uint64
	others := map[string]bool{}
	prefix := strings.TrimSuffix(name, "*")
	err := s.view.EachSourceWithPrefix(ctx, prefix, func(position uint64, source string) {
		if source == name {
			exact = append(exact, position)
		} else {
			longer, others[source] = append(longer, position), true
		}
	})
	if err != nil {
		return err
	}
	if s.prefix = prefix != name || len(exact) == 0; s.prefix {
		exact = append(exact, longer...)
	} else {
		s.longerSources = len(others)
	}
	return s.addAt(ctx, exact)
}

// addAt adds what starts at the events at some positions: nodes, what
// verifications checked, and the operations of the others. A forgery starts nothing.
func (s *start) addAt(ctx context.Context, positions []uint64) error {
	if err := s.readWithSessions(ctx, slices.Clone(positions)); err != nil {
		return err
	}
	var subjects []string
	for _, position := range positions {
		record := s.records[position]
		if record.Event == nil || record.Forged() {
			continue
		}
		switch e := record.Event.(type) {
		case *schema.Provenance:
			s.nodes = append(s.nodes, record)
		case *schema.Verification:
			if e.Subject != "" {
				subjects = append(subjects, e.Subject)
			}
		}
		if id := record.Event.Common().OperationID; id != "" && nodeOf(record) == nil {
			s.operations = append(s.operations, id)
		}
	}
	s.known = s.known || len(positions) > 0
	return s.addByID(ctx, subjects...)
}

// atPrincipal starts at every event that the principal made, or that was made for it.
// A verdict names only one principal, so it would miss reviewers and later executors.
func (s *start) atPrincipal(ctx context.Context, name string) error {
	positions, err := s.view.PositionsOfPrincipal(ctx, name)
	if err != nil {
		return err
	}
	if err := s.addAt(ctx, positions); err != nil {
		return err
	}
	ids, err := s.view.OperationsOfPrincipal(ctx, name)
	s.operations = append(s.operations, ids...)
	return err
}

func (s *start) atVerifier(ctx context.Context, name string) error {
	positions, err := s.view.PositionsOfVerifier(ctx, name)
	if err != nil {
		return err
	}
	return s.addAt(ctx, positions)
}

// atAuthority starts at the operations that cite a grant or a credential.
func (s *start) atAuthority(ctx context.Context, key schema.Key, citing func(context.Context, string) ([]string, error)) error {
	hashed, err := s.find(ctx, []schema.Key{key})
	if err != nil {
		return err
	}
	s.known = len(s.found[hashed[0]]) > 0
	s.operations, err = citing(ctx, key.Value)
	return err
}
