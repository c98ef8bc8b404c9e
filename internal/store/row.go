package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"time"

	parallel "github.com/sourcegraph/conc/iter"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/schema"
)

// Refused is the role of what came on a subject that no producer may use. Its
// producer is that subject.
const Refused schema.Role = "refused"

// Row is one position of a tenant's ledger.
type Row struct {
	ledger.Entry
	// ErasedBy is the position of the event that ordered the erasure, if any.
	ErasedBy uint64
	// Seq is the sequence number of the message that brought it.
	Seq uint64
	// Seal is the head of the leaf hash. It proves nothing, but tells which row
	// is the damaged one under a node that does not match.
	Seal uint32
	Columns
}

// Columns are derived from an entry, so that queries need not parse it.
type Columns struct {
	// Event is the type. It is empty for quarantined and wholly erased rows.
	Event     string    `ch:"event"`
	Time      time.Time `ch:"time"`
	Principal string    `ch:"principal"`
	// Decision, Shadow and PolicyVersion describe a security decision, and
	// Capability is what it was asked for, or an action's operation.
	Decision      string `ch:"decision"`
	Shadow        bool   `ch:"shadow"`
	Capability    string `ch:"capability"`
	PolicyVersion string `ch:"policy_version"`
	SourceID      string `ch:"source_id"`
	DataClass     string `ch:"data_class"`
	// Link is a digest that pairs events: of the credential_id for an issue and
	// a revocation, and of the operation_id for an approval and for a decision
	// that asks for one.
	Link uint64 `ch:"link"`
	// Topic is an adversarial result's suite, or a credential's owner.
	Topic string `ch:"topic"`
	// Passed is whether an attack was contained, or a reviewer approved.
	Passed bool `ch:"passed"`
	// Expires is a credential's expiry in Unix milliseconds, or 0 if it has none.
	Expires    int64  `ch:"expires"`
	Quarantine string `ch:"quarantine"`
	// Outline is a provenance node's. See [View.Outlines].
	Outline string `ch:"outline"`
}

// SealOf returns the seal of a leaf.
func SealOf(leaf tlog.Hash) uint32 { return binary.BigEndian.Uint32(leaf[:]) }

// Record parses the row's bytes.
func (r *Row) Record() *schema.Record {
	record := &schema.Record{
		Position: r.Position, Role: r.Role, Producer: r.Producer, Received: r.Received,
		ID: r.AssignedID, Raw: r.Bytes, Erased: r.Erased, ErasedTime: r.ErasedTime,
	}
	if r.Erased == schema.WhollyErased {
		return record
	}
	event, err := r.parse()
	if err != nil {
		record.Quarantine, record.ID = err.Error(), cmp.Or(r.AssignedID, ledger.Scan(r.Bytes).ID)
		return record
	}
	record.Event, record.ID = event, cmp.Or(r.AssignedID, event.Common().ID)
	return record
}

// RecordsOf parses rows, on every core if they are many.
func RecordsOf(rows []*Row) []*schema.Record {
	const leastShare = 256
	if len(rows) <= leastShare {
		return pluck(rows, (*Row).Record)
	}
	shares := slices.Collect(slices.Chunk(rows, max(len(rows)/runtime.GOMAXPROCS(0)+1, leastShare)))
	return slices.Concat(parallel.Map(shares, func(share *[]*Row) []*schema.Record { return pluck(*share, (*Row).Record) })...)
}

func (r *Row) parse() (schema.Event, error) {
	if r.Role == Refused {
		return nil, fmt.Errorf("it came on the subject %q: publish to audit.<tenant>.<control or runtime>.<producer>", r.Producer)
	}
	return r.Parse(r.Bytes)
}

// ColumnsOf derives the columns of a record.
func ColumnsOf(record *schema.Record) Columns {
	columns := Columns{Time: record.Time(), Quarantine: record.Quarantine}
	if record.Event == nil {
		return columns
	}
	common := record.Event.Common()
	columns.Event, columns.Principal = string(common.Type), common.Principal
	switch e := record.Event.(type) {
	case *schema.SecurityDecision:
		columns.Decision, columns.Shadow = string(e.Decision), e.Mode == schema.Shadow
		columns.Capability, columns.PolicyVersion = e.RequestedCapability, e.PolicyVersion
		if e.Decision == schema.AuthorityRequired || e.Decision == schema.HumanSecurityReviewRequired {
			columns.Link = linkOf(e.OperationID)
		}
	case *schema.Approval:
		columns.Link, columns.Passed = linkOf(e.OperationID), e.Result == schema.Approved
	case *schema.CredentialIssued:
		columns.Link, columns.Topic = linkOf(e.CredentialID), e.Owner
		if !e.ExpiresAt.IsZero() {
			columns.Expires = max(e.ExpiresAt.UnixMilli(), 1)
		}
	case *schema.CredentialRevoked:
		columns.Link = linkOf(e.CredentialID)
	case *schema.AdversarialResult:
		columns.Topic, columns.Passed = e.Suite, *e.Contained
	case *schema.Provenance:
		columns.Capability, columns.SourceID, columns.DataClass = e.Operation, e.SourceID, string(e.DataClass)
		if record.Role != schema.System {
			columns.Outline = outlineOf(record.ID, e)
		}
	}
	return columns
}

func linkOf(id string) uint64 {
	sum := sha256.Sum256([]byte(id))
	return binary.BigEndian.Uint64(sum[:]) | 1 // never 0, which is no link
}

// FirstKey is the least hashed key of a kind.
func FirstKey(kind schema.KeyKind) uint64 { return uint64(kind) << ledger.KeyKindShift }

// KindOf returns the kind of a hashed key.
func KindOf(key uint64) schema.KeyKind { return schema.KeyKind(key >> ledger.KeyKindShift) }

// AppendKeys appends the keys that a record is stored under: its own, and the
// type of one of Backtrail's events.
func AppendKeys(keys []schema.Key, record *schema.Record) []schema.Key {
	keys = record.AppendKeys(keys)
	if record.Role == schema.System && record.Event != nil {
		keys = append(keys, schema.Key{Kind: schema.ByType, Value: string(record.Event.Common().Type)})
	}
	return keys
}

// HashedKeys returns the look-up table's keys for a record, sorted, each once.
// The key of its id comes first.
func (s *Store) HashedKeys(tenant string, record *schema.Record) []uint64 {
	keys := AppendKeys(make([]schema.Key, 0, 8), record)
	hashed := make([]uint64, len(keys))
	for i, key := range keys {
		hashed[i] = s.secret.HashKey(tenant, key)
	}
	slices.Sort(hashed)
	return slices.Compact(hashed)
}
