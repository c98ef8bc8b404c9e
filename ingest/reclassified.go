package ingest

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/ledger/wire"
	"github.com/backtrail/backtrail/internal/secrets"
	"github.com/backtrail/backtrail/schema"
)

// Reclassified reports, for each converted event, whether it is a stored event
// but for what a tools file or a converter decides. The ledger cannot replace an
// event, and would hold the two as a conflicting record.
func (in *Intake) Reclassified(ctx context.Context, channel schema.Channel, events [][]byte) ([]bool, error) {
	_, reclassified, err := in.Repeats(ctx, channel, events)
	return reclassified, err
}

// Repeats reports, for each converted event, whether it repeats in other bytes a
// stored event or an earlier one of the list, and so is to be left out. A repeat is
// reclassified if it says something else because of its tools file, its
// converter's version or its secrets. Any other difference is evidence, and no repeat.
func (in *Intake) Repeats(ctx context.Context, channel schema.Channel, events [][]byte) (repeats, reclassified []bool, _ error) {
	keys := make([]schema.Key, len(events))
	for i, event := range events {
		keys[i] = schema.Key{Kind: schema.ByID, Value: ledger.Scan(event).ID}
	}
	view, err := in.store.View(ctx, channel.Tenant)
	if err != nil {
		return nil, nil, err
	}
	stored, err := view.Lookup(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	repeats, reclassified = make([]bool, len(events)), make([]bool, len(events))
	first := map[schema.Key]*schema.Record{}
	for i, event := range events {
		earlier := slices.DeleteFunc(slices.Clone(stored[i]), func(r *schema.Record) bool {
			return r.Role != channel.Role || r.Quarantine != ""
		})
		if len(earlier) == 0 && first[keys[i]] == nil {
			first[keys[i]] = &schema.Record{Raw: event}
			continue
		} else if len(earlier) == 0 {
			earlier = []*schema.Record{first[keys[i]]}
		}
		closest := unrelated
		for _, record := range earlier {
			closest = min(closest, relate(event, record))
		}
		repeats[i], reclassified[i] = closest == copied || closest == reread, closest == reread
	}
	return repeats, reclassified, nil
}

// relation is how an event differs from an earlier one with its id, the closest first.
type relation int

const (
	identical relation = iota
	// copied is the same step as another file has it.
	copied
	// reread is the same step under other classes, another converter or another choice of secrets.
	reread
	unrelated
)

// The members in which two events of one step may differ.
var (
	classMembers = []string{"effect", "destination_fields", "destinations", "resource", "trust_class", "data_class", "source_id"}
	// A subagent's step is in its own log and in its parent's, and a resumed session's in two logs.
	copyMembers = []string{"time", "derived_from", "cwd", "git_branch", "model", "permission_mode"}
)

func relate(event []byte, earlier *schema.Record) relation {
	if bytes.Equal(event, earlier.Raw) {
		return identical
	}
	if earlier.Erased == schema.WhollyErased {
		return copied // what was erased does not come back, however it is read now
	}
	var now, then map[string]jsontext.Value
	if json.Unmarshal(event, &now) != nil || json.Unmarshal(earlier.Raw, &then) != nil || now["id"] == nil {
		return unrelated
	}
	// same leaves out more members, and reports whether the rest are equal.
	same := func(without ...string) bool {
		for _, name := range without {
			delete(now, name)
			delete(then, name)
		}
		return equalMembers(now, then)
	}
	if earlier.Erased == schema.PayloadErased {
		same("content", "input")
	}
	otherConverter := !bytes.Equal(now[wire.ConverterMember], then[wire.ConverterMember])
	timed, isSpan, converted := then["time"] != nil, then["trace_id"] != nil, now[wire.ConverterMember] != nil
	switch {
	case same(wire.ConverterMember):
		return copied
	case otherConverter || converted && (secrets.Holds(event) || secrets.Holds(earlier.Raw)):
		return reread
	case !converted && same(withReplacedSecrets(now, then)...):
		return reread // a gate's log that gives one id two answers stays evidence, whatever secrets it has
	case timed && isSpan && now["kind"] != nil && same("derived_from"):
		return reread // a span names its input messages by digests, which cover their classes
	case timed && !isSpan && converted && same(copyMembers...):
		return copied
	case now["kind"] != nil && same(classMembers...):
		return reread
	}
	return unrelated
}

// withReplacedSecrets returns the members in which either event has had a secret replaced.
func withReplacedSecrets(now, then map[string]jsontext.Value) (names []string) {
	for name := range now {
		if secrets.Replaced(now[name]) || secrets.Replaced(then[name]) {
			names = append(names, name)
		}
	}
	return names
}

func equalMembers(a, b map[string]jsontext.Value) bool {
	return maps.EqualFunc(a, b, func(x, y jsontext.Value) bool { return bytes.Equal(x, y) })
}
