package verify

import (
	"cmp"
	"errors"
	"slices"

	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/query/api"
)

// openCheckpoints returns the sound ones of the server's folder and of the caller, smallest first.
func (p *pass) openCheckpoints(against []string) (kept, given []notary.Signed, err error) {
	kept, damaged, err := p.Notary.History(p.tenant)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range damaged {
		p.problems.add(api.ProblemCheckpoint, nowhere, "%v", file)
	}
	for _, file := range against {
		switch signed, err := p.Notary.Open(p.tenant, []byte(file)); {
		case err == nil:
			given = append(given, signed)
		case errors.Is(err, ledger.ErrNotCheckpoint), errors.Is(err, ledger.ErrOtherLedger), errors.Is(err, ledger.ErrNotSigned):
			p.witnessed.add(api.ProblemCheckpoint, nowhere, "%v", err)
		default:
			return nil, nil, err
		}
	}
	slices.SortFunc(given, func(a, b notary.Signed) int { return cmp.Compare(a.Size, b.Size) })
	for _, signed := range slices.Concat(kept, given) {
		p.roots[signed.Size] = p.tree.Root() // the walk replaces all but the empty tree's
	}
	return kept, given, nil
}

// compare returns the size of the largest checkpoint that the stored bytes extend.
func (p *pass) compare(found *problems, checkpoints []notary.Signed, which string) (agreed uint64) {
	size := p.view.Size()
	for _, signed := range checkpoints {
		switch {
		case signed.Size > size:
			last := checkpoints[len(checkpoints)-1].Size
			found.add(api.ProblemRolledBack, size, "the ledger has %d events, and %s has %d: its end was cut off, or an older copy was restored", size, which, last)
			return agreed
		case signed.Size <= p.tree.Size() && p.roots[signed.Size] == signed.Root:
			agreed = signed.Size
		case p.problems.has(api.ProblemChanged, api.ProblemMissing):
			return agreed // the cause is known more exactly
		default:
			found.add(api.ProblemForked, min(agreed, signed.Size), "%s, of %d events, is of another history, which parts from this one at or after position %d", which, signed.Size, agreed)
			return agreed
		}
	}
	return agreed
}
