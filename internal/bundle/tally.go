package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/schema"
)

// Tally rebuilds a ledger's tree from left to right, out of items and the
// subtrees between them, and counts the items. The exporter and the verifier
// both run it, so no export is finished that would not verify.
type Tally struct {
	Contents
	scope Scope
	tree  ledger.Tree
	// withholdsEvents is set once a valid event has been withheld whole.
	withholdsEvents bool
	// unordered holds, for each degree, the erased positions that no order has named yet.
	unordered [schema.WhollyErased + 1]positionSet
	// unproved holds the times of erased events that no order has given yet.
	unproved map[uint64]time.Time
}

// NewTally returns the tally of an export with some scope.
func NewTally(scope Scope) *Tally {
	return &Tally{scope: scope, unordered: [...]positionSet{{}, {}, {}}, unproved: map[uint64]time.Time{}}
}

// Version is the lowest version of the format that allows the items so far.
func (t *Tally) Version() int {
	if t.withholdsEvents {
		return latestVersion
	}
	return firstVersion
}

// Next is the first position that the tally has not reached.
func (t *Tally) Next() uint64 { return t.tree.Size() }

// Skip passes over a subtree, which starts at [Tally.Next].
func (t *Tally) Skip(node ledger.Node) error {
	if first := max(node.First(), t.scope.From); t.scope.Complete && first < t.scope.To && first <= node.Last() {
		return fmt.Errorf("the event at position %d is missing", first)
	}
	t.tree.AppendNode(node)
	return nil
}

// Add takes in the item at [Tally.Next].
func (t *Tally) Add(item *Item) error {
	within := t.scope.From <= item.Position && item.Position < t.scope.To
	switch {
	case item.Position != t.Next():
		return fmt.Errorf("the event at position %d is out of order", item.Position)
	case !item.Context && !within, item.Context && within && t.scope.Complete:
		return fmt.Errorf("the event at position %d is in the wrong file for the range that is claimed", item.Position)
	case item.Withheld != schema.Intact && t.scope.Payloads, item.withholdsEvent() && item.Role == schema.System:
		return fmt.Errorf("the event at position %d is withheld, and should not be", item.Position)
	}
	t.tree.AppendNode(ledger.Node{Hash: item.leaf})
	t.count(item)
	t.withholdsEvents = t.withholdsEvents || item.withholdsEvent()
	if item.Stored != schema.Intact {
		t.unordered[item.Stored].add(item.Position)
	}
	if !item.ErasedTime.IsZero() {
		t.unproved[item.Position] = item.ErasedTime
	}
	if item.Role == schema.System && !bytes.HasPrefix(item.Bytes, []byte(`{"event":"backtrail.access"`)) {
		return t.note(item.record())
	}
	return nil
}

func (t *Tally) count(item *Item) {
	c := &t.Counts
	if item.Context {
		c.Context++
		return
	}
	c.Events++
	c.System += one(item.Role == schema.System)
	c.Quarantined += one(item.Quarantined)
	c.PayloadsErased += one(item.Stored == schema.PayloadErased)
	c.EventsErased += one(item.Stored == schema.WhollyErased)
	c.PayloadsWithheld += one(item.Withheld == schema.PayloadErased)
	c.EventsWithheld += one(item.Withheld == schema.WhollyErased)
}

func one(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// note reads one of Backtrail's own records.
func (t *Tally) note(record *schema.Record) error {
	if record.Event != nil && slices.Contains(GapTypes(), record.Event.Common().Type) {
		t.Gaps = append(t.Gaps, Gap{record.Position, record.Event.Common().Type})
	}
	erasure, err := order.ReadErasure(record)
	if errors.Is(err, order.ErrOther) {
		return nil
	} else if err != nil {
		return err
	}
	t.Erasures = append(t.Erasures, Erasure{record.Position, erasure.ID, erasure.Payloads.Len(), erasure.Whole.Len()})
	t.unordered[schema.PayloadErased].remove(erasure.Payloads)
	t.unordered[schema.PayloadErased].remove(erasure.Whole)
	t.unordered[schema.WhollyErased].remove(erasure.Whole)
	if len(erasure.Times) > 0 {
		for position := range erasure.Whole.All() {
			if t.unproved[position].Equal(erasure.Time(position)) {
				delete(t.unproved, position)
			}
		}
	}
	return nil
}

// UnorderedError means that an event is erased, and no order that was tallied allows it, or gives the time that it has.
type UnorderedError struct{ Position uint64 }

func (e *UnorderedError) Error() string {
	return fmt.Sprintf("the event at position %d is erased, and no order to erase it is among the events", e.Position)
}

// Check returns nil if all that was tallied is the ledger of a checkpoint. The
// error may be [ledger.ErrNotProved] or an [*UnorderedError].
func (t *Tally) Check(c ledger.Checkpoint) error {
	if t.tree.Checkpoint(c.Origin) != c {
		return ledger.ErrNotProved
	}
	for _, set := range t.unordered {
		if len(set) > 0 {
			return &UnorderedError{set.first()}
		}
	}
	if len(t.unproved) > 0 {
		return &UnorderedError{slices.Min(slices.Collect(maps.Keys(t.unproved)))}
	}
	return nil
}

// positionSet has a bit for each position, in words of 64, none of them zero.
type positionSet map[uint64]uint64

func (s positionSet) add(position uint64) { s[position/64] |= 1 << (position % 64) }

func (s positionSet) remove(ranges order.Ranges) {
	for _, run := range ranges {
		for word := run[0] / 64; word <= run[1]/64 && len(s) > 0; word++ {
			low, high := max(run[0], word*64)%64, min(run[1], word*64+63)%64
			if left := s[word] &^ (^uint64(0) >> (63 - high) &^ (1<<low - 1)); left != 0 {
				s[word] = left
			} else {
				delete(s, word)
			}
		}
	}
}

func (s positionSet) first() uint64 {
	word := slices.Min(slices.Collect(maps.Keys(s)))
	return word*64 + uint64(bits.TrailingZeros64(s[word]))
}
