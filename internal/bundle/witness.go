package bundle

import (
	"fmt"

	"github.com/backtrail/backtrail/internal/ledger"
)

// witness holds a bundle against a checkpoint that the auditor kept. The
// auditor vouches for that one, so its signature is not checked.
type witness struct {
	walk *walk
	// checkpoint is nil if none was kept.
	checkpoint *ledger.Checkpoint
	// earlier is nil unless it is known what the export behind the checkpoint held.
	earlier          *Scope
	compared, agreed bool
}

func newWitness(options Options, w *walk) (*witness, error) {
	kept := &witness{walk: w, earlier: options.Earlier}
	if options.Against == nil {
		return kept, nil
	}
	c, err := ledger.ParseCheckpoint(options.Against)
	if err != nil {
		return nil, err
	}
	if c.Origin != w.checkpoint.Origin {
		return nil, damaged("the bundle is of the ledger %s, and the kept checkpoint is of %s", w.checkpoint.Origin, c.Origin)
	}
	kept.checkpoint = &c
	kept.compare()
	return kept, nil
}

// compare looks at the tree if it has just reached the kept checkpoint's size.
func (k *witness) compare() {
	if tree := &k.walk.tally.tree; k.checkpoint != nil && tree.Size() == k.checkpoint.Size {
		k.compared, k.agreed = true, tree.Root() == k.checkpoint.Root
	}
}

func (k *witness) verdict() error {
	m := &k.walk.manifest
	switch {
	case k.checkpoint == nil:
		return nil
	case k.compared && !k.agreed:
		return damaged("the ledger's first %d events are not those of the kept checkpoint: history was rewritten", k.checkpoint.Size)
	case m.Complete && k.checkpoint.Size < m.From:
		return damaged("the bundle starts at position %d, and the kept checkpoint ends before %d: the export between them is missing", m.From, k.checkpoint.Size)
	case k.checkpoint.Size > k.walk.checkpoint.Size:
		return damaged("the kept checkpoint has %d events, and the bundle's only %d: the bundle is older, or the ledger was cut back", k.checkpoint.Size, k.walk.checkpoint.Size)
	case !k.compared:
		return fmt.Errorf("the bundle has no hashes at the kept checkpoint's size, %d, so the two cannot be compared: ask for an export made with --after that checkpoint", k.checkpoint.Size)
	}
	return k.checkEarlier()
}

// checkEarlier finds the positions that an earlier export left out, though its checkpoint covers them.
func (k *witness) checkEarlier() error {
	switch m := &k.walk.manifest; {
	case k.earlier == nil || !m.Complete || m.From == 0:
	case !k.earlier.Complete:
		return damaged("the bundle starts at position %d, and the earlier export was filtered: events before that may be in neither", m.From)
	case k.earlier.To < m.From:
		return damaged("the bundle starts at position %d, and the earlier export stopped before %d: the events between them are in neither", m.From, k.earlier.To)
	}
	return nil
}

func (k *witness) caveats() []string {
	if k.checkpoint != nil && !k.walk.manifest.Complete {
		return []string{"The bundle agrees with the kept checkpoint, but is filtered, and so does not continue a chain of exports."}
	}
	if from := k.walk.manifest.From; k.checkpoint != nil && k.checkpoint.Size > from {
		return []string{fmt.Sprintf("The bundle agrees with the kept checkpoint, but does not start where that ends: it starts at position %d, not %d.", from, k.checkpoint.Size)}
	}
	return nil
}
