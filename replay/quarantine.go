package replay

import (
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// A quarantined record is never believed, but it may have been the revocation
// that changes the answer. So each that a rule would have read is a gap.

var keyNouns = map[schema.KeyKind]string{
	schema.ByGrant: "grant", schema.ByCredential: "credential", schema.ByIntent: "intent", schema.ByAuthority: "authority of",
}

// quarantineGaps notes those of the operation and its control records. A node notes its own.
func (o *operation) quarantineGaps() {
	if refused := o.stored.quarantined; len(refused) > 0 {
		o.addGap(GapMissingRecord, o.id, "%d of the records that name the operation are quarantined", len(refused))
	}
	for key, stored := range o.consulted {
		if len(stored.quarantined) > 0 {
			o.addGap(GapMissingRecord, key.Value, "a record of the %s %s is quarantined", keyNouns[key.Kind], key.Value)
		}
	}
}

// quarantinedActivations notes those that may have applied at m. Their own time
// is not to be trusted, so each counts from its receipt, and until the
// activation that was enforced at m, if any, was received.
func (o *operation) quarantinedActivations(m moment, enforced term) {
	for _, refused := range o.ledger.get(activationsKey).quarantined {
		tooLate := m.by.Position < refused.Position && !m.time.After(refused.Received)
		replaced := enforced.Record != nil && enforced.Position > refused.Position
		if !tooLate && !replaced {
			o.doubted = append(o.doubted, refused)
			o.addGap(GapMissingRecord, string(schema.TypePolicyActivated), "a policy activation is quarantined")
		}
	}
}

// quarantined returns the quarantined records that bear on the answer, in order of position.
func (o *operation) quarantined() []*schema.Record {
	records := slices.Concat(o.stored.quarantined, o.doubted)
	for _, stored := range o.consulted {
		records = append(records, stored.quarantined...)
	}
	for _, l := range append([]*lineage{o.lineage}, o.read...) {
		for _, n := range l.notable {
			records = append(records, n.quarantined...)
		}
	}
	slices.SortFunc(records, byPosition)
	return slices.CompactFunc(records, func(a, b *schema.Record) bool { return a.Position == b.Position })
}
