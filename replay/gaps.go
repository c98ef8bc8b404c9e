package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// citation is a control record that an event of the operation names.
type citation struct {
	what, id string
	// by is the id of the event that cites it.
	by  string
	key schema.Key
	// isMet reports whether one of the key's records is the one that is cited.
	isMet func(*schema.Record) bool
}

func is[T any](record *schema.Record) bool {
	_, ok := any(record.Event).(*T)
	return ok
}

// citations returns what the given decisions and all the executions cite.
func (o *operation) citations(decisions []decision) []citation {
	list := make([]citation, 0, 3)
	add := func(c citation) {
		if c.id != "" {
			list = append(list, c)
		}
	}
	for _, d := range decisions {
		e := d.event
		// A later version shows that the intent was recorded, and that the cited one is stale.
		sameOrLater := func(record *schema.Record) bool {
			update, ok := record.Event.(*schema.IntentUpdated)
			return ok && (e.IntentVersion == nil || *update.IntentVersion >= *e.IntentVersion)
		}
		add(citation{"policy version", e.PolicyVersion, d.ID, versionKey(d), is[schema.PolicyPublished]})
		add(citation{"grant", e.CredentialGrant, d.ID, keyOf(schema.ByGrant, e.CredentialGrant), is[schema.CapabilityGranted]})
		add(citation{"intent", e.IntentID, d.ID, keyOf(schema.ByIntent, e.IntentID), sameOrLater})
	}
	for _, try := range o.executions() {
		for _, e := range try.starts {
			id := e.event.CredentialID
			add(citation{"credential", id, e.ID, keyOf(schema.ByCredential, id), is[schema.CredentialIssued]})
		}
	}
	return list
}

// grantsOfCredentials returns the grants that are checked only because a credential cites them.
func (o *operation) grantsOfCredentials() (list []citation) {
	for _, try := range o.executions() {
		for _, e := range try.starts {
			for _, id := range o.credentialGrants(try, e) {
				list = append(list, citation{"grant", id, e.event.CredentialID, keyOf(schema.ByGrant, id), is[schema.CapabilityGranted]})
			}
		}
	}
	return list
}

func (o *operation) addGap(kind GapKind, id, format string, args ...any) {
	o.gaps = append(o.gaps, Gap{kind, id, fmt.Sprintf(format, args...)})
}

// allGaps returns the gaps that the rules met, with those of the records themselves.
func (o *operation) allGaps() []Gap {
	o.gaps = append(o.gaps, o.lineage.firstGaps()...)
	for _, read := range o.read {
		o.gaps = append(o.gaps, read.firstGaps()...)
	}
	if len(o.stored.tombstones) > 0 {
		o.addGap(GapErased, o.id, "%d of the operation's records have been erased", len(o.stored.tombstones))
	}
	if o.stored.cut != nil {
		o.addGap(GapTruncated, o.id, "it has more than %d actions or %d executions, and only the first were judged", maxActions, maxExecutions)
	}
	for _, v := range o.verifications {
		// A node that is sent later could make a failure invalid.
		if n := v.candidate; n != nil && !v.ofLineage && (n.erased || n.checksErased || v.event.Result == schema.ResultFail) {
			o.gaps = append(o.gaps, filter(n.gaps, func(gap Gap) bool { return gap.Kind == GapErased || !n.recorded() })...)
		}
	}
	for _, c := range append(o.citations(o.decisions), o.grantsOfCredentials()...) {
		if len(o.get(c.key).tombstones) > 0 {
			o.addGap(GapErased, c.id, "a record of the %s %s has been erased", c.what, c.id)
		}
	}
	for _, c := range append(o.citations(o.governing), o.grantsOfCredentials()...) {
		if stored := o.get(c.key); len(stored.tombstones) == 0 && !slices.ContainsFunc(filter(stored.events, genuine), c.isMet) {
			o.addGap(GapMissingRecord, c.id, "the %s %s, as %s cites it, was never received from a control channel", c.what, c.id, c.by)
		}
	}
	for key, stored := range o.consulted {
		if key.Kind == schema.ByAuthority && len(stored.tombstones) > 0 {
			o.addGap(GapErased, key.Value, "a change to the authority of %s has been erased", key.Value)
		}
	}
	for _, d := range o.governing {
		if d.Erased == schema.PayloadErased {
			o.addGap(GapErased, d.ID, "the input of the decision %s has been erased", d.ID)
		}
		o.rerunGap(d)
	}
	o.quarantineGaps()
	o.toolsGap()
	return sortedGaps(o.gaps)
}

var gapKinds = []GapKind{GapMissingNode, GapMissingRecord, GapMissingEvents, GapCycle, GapErased, GapTruncated, GapNotEvaluable}

// compareGaps orders gaps by kind and id.
func compareGaps(a, b *Gap) int {
	if a.Kind != b.Kind {
		return slices.Index(gapKinds, a.Kind) - slices.Index(gapKinds, b.Kind)
	}
	return cmp.Compare(a.ID, b.ID)
}

// sortedGaps orders gaps, with one for each kind and id. The result is never nil.
func sortedGaps(gaps []Gap) []Gap {
	slices.SortFunc(gaps, func(a, b Gap) int { return cmp.Or(compareGaps(&a, &b), cmp.Compare(b.Message, a.Message)) })
	return append([]Gap{}, slices.CompactFunc(gaps, func(a, b Gap) bool { return compareGaps(&a, &b) == 0 })...)
}

// mergeGaps returns those of two sorted lists that a verdict would keep. If that is one of the lists, it is not copied.
func mergeGaps(a, b []*Gap) []*Gap {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 || slices.Equal(a, b) {
		return a
	}
	merged, ofKind := slices.Concat(a, b), map[GapKind]int{}
	slices.SortFunc(merged, func(a, b *Gap) int { return cmp.Or(compareGaps(a, b), cmp.Compare(b.Message, a.Message)) })
	merged = slices.CompactFunc(merged, func(a, b *Gap) bool { return compareGaps(a, b) == 0 })
	merged = slices.DeleteFunc(merged, func(gap *Gap) bool {
		ofKind[gap.Kind]++
		return ofKind[gap.Kind] > maxVerdictGaps
	})
	for _, known := range [][]*Gap{a, b} {
		if slices.Equal(merged, known) {
			return known
		}
	}
	return slices.Clone(merged)
}

// Doubt adds a gap that replay could not see, for a source that may lack some of
// the ledger's records, and takes back what only their absence supports.
func (e *Explanation) Doubt(gap Gap) {
	e.Gaps = sortedGaps(append(e.Gaps, gap))
	if allow := e.Judgement.ShouldAllow; e.Blocked || (allow != nil && *allow) {
		e.Judgement = Judgement{nil, gap.Message}
	}
	e.Blocked, e.OutcomeUnknown = false, !e.Executed
}
