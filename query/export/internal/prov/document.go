// Package prov describes lineage as a W3C PROV-JSON document. It holds no payloads.
//
// A node is an entity, an operation an activity and a principal an agent. An
// operation used its action and its decisions, and the plan of its association
// is the policy version.
package prov

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Document is the sections of PROV-JSON, each by qualified name.
type Document struct {
	Prefix       map[string]string    `json:"prefix"`
	Entities     map[string]*entity   `json:"entity,omitempty"`
	Activities   map[string]*activity `json:"activity,omitempty"`
	Agents       map[string]agent     `json:"agent,omitempty"`
	Usages       relations            `json:"used,omitempty"`
	Derivations  relations            `json:"wasDerivedFrom,omitempty"`
	Attributions relations            `json:"wasAttributedTo,omitempty"`
	Associations relations            `json:"wasAssociatedWith,omitempty"`
	Delegations  relations            `json:"actedOnBehalfOf,omitempty"`
	Memberships  relations            `json:"hadMember,omitempty"`

	asOf uint64
}

type entity struct {
	Type  *qualified `json:"prov:type,omitzero"`
	Label string     `json:"prov:label,omitzero"`
	// Absent is set for what is cited, and is not among the events.
	Absent bool `json:"bt:absent,omitzero"`
	// Positions has several if events share an id. The other attributes are then the first one's.
	Positions   []uint64  `json:"bt:position,omitzero"`
	Time        time.Time `json:"bt:time,omitzero"`
	Role        string    `json:"bt:role,omitzero"`
	Producer    string    `json:"bt:producer,omitzero"`
	SessionID   string    `json:"bt:session_id,omitzero"`
	SourceID    string    `json:"bt:source_id,omitzero"`
	TrustClass  string    `json:"bt:claimed_trust_class,omitzero"`
	DataClass   string    `json:"bt:data_class,omitzero"`
	ContentHash string    `json:"bt:content_hash,omitzero"`
	Result      string    `json:"bt:result,omitzero"`
	Mode        string    `json:"bt:mode,omitzero"`
	Erased      bool      `json:"bt:payload_erased,omitzero"`
}

type activity struct {
	Type      *qualified `json:"prov:type"`
	Label     string     `json:"prov:label,omitzero"`
	StartTime time.Time  `json:"prov:startTime,omitzero"`
	EndTime   time.Time  `json:"prov:endTime,omitzero"`
	Resource  string     `json:"bt:resource,omitzero"`
	// The rest is replay's verdict, which the document has unless AsOf is absent.
	AsOf     uint64   `json:"bt:as_of,omitzero"`
	Decision string   `json:"bt:decision,omitzero"`
	Executed *bool    `json:"bt:executed,omitzero"`
	Blocked  *bool    `json:"bt:blocked,omitzero"`
	Trust    string   `json:"bt:effective_trust,omitzero"`
	Findings []string `json:"bt:finding,omitzero"`
	Gaps     uint32   `json:"bt:gaps,omitzero"`
	// OutcomeUnknown is set if an erased event may have been its only execution.
	OutcomeUnknown bool `json:"bt:outcome_unknown,omitzero"`
}

type agent struct {
	Label string `json:"prov:label"`
}

// qualified is a value that is a qualified name.
type qualified struct {
	Name string `json:"$"`
	Type string `json:"type"`
}

func typeOf(name string) *qualified { return &qualified{name, "xsd:QName"} }

// relation has the attributes of every kind of relation.
type relation struct {
	Activity    string `json:"prov:activity,omitzero"`
	Entity      string `json:"prov:entity,omitzero"`
	Agent       string `json:"prov:agent,omitzero"`
	Plan        string `json:"prov:plan,omitzero"`
	Generated   string `json:"prov:generatedEntity,omitzero"`
	Used        string `json:"prov:usedEntity,omitzero"`
	Delegate    string `json:"prov:delegate,omitzero"`
	Responsible string `json:"prov:responsible,omitzero"`
	Collection  string `json:"prov:collection,omitzero"`
	Inferred    bool   `json:"bt:inferred,omitzero"`
}

type relations map[string]relation

// add names a relation by its content, so that it is there once.
func (all relations) add(r relation) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", r))
	all[fmt.Sprintf("_:r%x", sum[:12])] = r
}

// New returns an empty document about a ledger of some size.
func New(ledger string, asOf uint64) *Document {
	base := "urn:" + strings.ReplaceAll(ledger, "/", ":") + ":"
	prefixes := map[string]string{"bt": "urn:backtrail:terms:v1:"}
	for _, kind := range []string{"event", "operation", "principal", "policy"} {
		prefixes[kind] = base + kind + ":"
	}
	return &Document{
		Prefix: prefixes, Entities: map[string]*entity{}, Activities: map[string]*activity{}, Agents: map[string]agent{},
		Usages: relations{}, Derivations: relations{}, Attributions: relations{}, Associations: relations{}, Delegations: relations{}, Memberships: relations{},
		asOf: asOf,
	}
}

// name returns a qualified name, with all but letters, digits, _ and an inner - percent-encoded.
func name(prefix, id string) string {
	text := []byte(prefix + ":")
	for i, c := range []byte(id) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-' && i > 0 {
			text = append(text, c)
		} else {
			text = fmt.Appendf(text, "%%%02X", c)
		}
	}
	return string(text)
}

// Len counts the entities, activities and agents.
func (d *Document) Len() int { return len(d.Entities) + len(d.Activities) + len(d.Agents) }

// Write writes the document. The same events give the same bytes.
func (d *Document) Write(out io.Writer) error {
	return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.WithIndent("  ")), d, json.Deterministic(true))
}
