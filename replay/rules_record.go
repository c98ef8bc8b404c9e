package replay

import (
	"cmp"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// These rules ask whether the record itself can be believed.

func forgedAuthority(o *operation, found *breaches) {
	report := func(forged []*schema.Record, erased bool) {
		for _, r := range forged {
			found.add(faultf("the %s %s came from the runtime %s, which has no authority", r.Event.Common().Type, r.ID, r.Producer).
				shownBy(r.ID).unlessErased(erased))
		}
	}
	report(filter(o.stored.events, (*schema.Record).Forged), false)
	for _, n := range o.lineage.notable {
		report(n.forged, o.lineage.guessed)
	}
	for _, c := range o.citations(o.decisions) {
		stored := o.get(c.key)
		claims := filter(stored.events, c.isMet)
		// An erased control record may have been the real one. That is a gap.
		if len(claims) > 0 && !stored.lostControl() && !slices.ContainsFunc(claims, genuine) {
			found.add(faultf("the %s %s was recorded only by the runtime %s, which has no authority", c.what, c.id, claims[0].Producer).
				shownBy(claims[0].ID, c.by))
		}
	}
}

func genuine(record *schema.Record) bool { return !record.Forged() }

func conflictingRecord(o *operation, found *breaches) {
	for _, d := range o.governing {
		published := entries[schema.PolicyPublished](o.get(versionKey(d)).events)
		if i := slices.IndexFunc(published, func(p publication) bool { return o.digest(p) != o.digest(published[0]) }); i > 0 {
			found.add(faultf("the policy version %s was published with different texts", d.event.PolicyVersion).
				shownBy(published[0].ID, published[i].ID))
		}
	}
	report := func(pair []*schema.Record) {
		if pair != nil {
			found.add(faultf("two different %s events have the id %s", pair[0].Role, pair[0].ID).shownBy(pair[0].ID))
		}
	}
	for _, n := range o.lineage.notable {
		if report(n.conflict); n.clash != nil {
			found.add(faultf("the node %s has the id of a context that %s joins", n.clash[0].ID, n.clash[1].ID).
				shownBy(n.clash[0].ID, n.clash[1].ID))
		}
	}
	for _, name := range o.namedRecords() {
		twins := o.ledger.get(keyOf(schema.ByID, name.id))
		if len(twins.tombstones) > 0 {
			o.missed = append(o.missed, twins.tombstones...)
			o.addGap(GapErased, name.id, "another event with the id %s has been erased", name.id)
		}
		if twins.cut != nil {
			o.missed = append(append(o.missed, twins.records...), twins.cut)
			o.addGap(GapTruncated, name.id, "too many events have the id %s, and only the first were read", name.id)
		}
		pair, known := o.conflicts[name]
		if !known && len(twins.events) > 1 {
			pair = conflicting(twins.events, name.role)
			o.conflicts[name] = pair
		}
		report(pair)
	}
}

// recordName is what no two different events may share.
type recordName struct {
	id   string
	role schema.Role
}

// namedRecords returns, and queues, the names of the records that the answer
// rests on, other than its nodes. An id that the store assigned is no name.
func (o *operation) namedRecords() []recordName {
	names := make([]recordName, 0, 8)
	add := func(records ...*schema.Record) {
		for _, record := range records {
			if id := record.Event.Common().ID; id != "" && genuine(record) {
				names = append(names, recordName{id, record.Role})
				o.ledger.queue(keyOf(schema.ByID, id))
			}
		}
	}
	add(o.stored.events...)
	add(o.activationsUsed...)
	for _, v := range o.verifications {
		add(v.Record)
	}
	for _, stored := range o.consulted {
		add(filter(stored.events, o.bearsOnChecks)...)
	}
	slices.SortFunc(names, func(a, b recordName) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.role, b.role)) })
	return slices.Compact(names)
}

// bearsOnChecks is false for a change of authority that came after the operation was last checked.
func (o *operation) bearsOnChecks(record *schema.Record) bool {
	switch record.Event.(type) {
	case *schema.CapabilityRevoked, *schema.CredentialRevoked, *schema.IntentUpdated, *schema.AuthorityChanged:
		final := o.attempts[len(o.attempts)-1]
		if final.executed() {
			return !momentOf(record).after(final.at)
		}
		return slices.ContainsFunc(o.governing, func(d decision) bool { return !momentOf(record).after(d.at()) })
	}
	return true
}
