package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/ledger"
)

// Options say what to hold a bundle against.
type Options struct {
	// Key is the public key that the auditor trusts. If it is empty, the bundle
	// is checked against the key that it names, which proves nothing of who made it.
	Key string
	// Against is a signed checkpoint that the auditor kept, or nil. The bundle
	// must agree with it, and leave out nothing after it.
	Against []byte
	// Earlier, if set, is what the export behind Against held. The bundle must leave out nothing after that either.
	Earlier *Scope
	// Progress, if set, is told how many entries have been read, of how many.
	Progress func(done, total uint64)
}

// Report is the outcome of a verification. Unless OK is set, only Problems counts.
type Report struct {
	OK bool `json:"ok"`
	// Problems holds the first thing that was found wrong.
	Problems []string `json:"problems"`
	*Proved  `json:",embed"`
}

// Proved is what a sound bundle has been shown to be.
type Proved struct {
	Tenant string `json:"tenant"`
	// Size is that of the checkpoint.
	Size uint64 `json:"size"`
	Scope
	Claim string `json:"claim"`
	// Continues is set if the bundle is complete, and starts exactly where the kept checkpoint ends.
	Continues bool `json:"continues"`
	Contents
	// Caveats holds a sentence for each thing that the bundle does not show.
	Caveats []string `json:"caveats"`
}

// Verify checks a bundle. An error means that it could not find out.
func Verify(ctx context.Context, files fs.FS, options Options) (*Report, error) {
	_, proved, err := verify(ctx, files, options, func(*Item, place) {})
	if damage, is := errors.AsType[*DamageError](err); is {
		return &Report{Problems: []string{damage.Problem}}, nil
	} else if err != nil {
		return nil, err
	}
	return &Report{OK: true, Proved: proved}, nil
}

func verify(ctx context.Context, files fs.FS, options Options, visit func(*Item, place)) (*opened, *Proved, error) {
	if _, err := ledger.KeyInstallation(options.Key); err != nil && options.Key != "" {
		return nil, nil, err
	}
	b, err := open(files, options.Key)
	if err != nil {
		return nil, nil, err
	}
	m := &b.manifest
	w := &walk{opened: b, tally: NewTally(m.Scope)}
	kept, err := newWitness(options, w)
	if err != nil {
		return nil, nil, err
	}
	w.reached = kept.compare
	var done, disputed uint64
	w.visit = func(item *Item, at place) {
		if done++; done%batchItems == 0 && options.Progress != nil {
			options.Progress(done, m.Counts.Events+m.Counts.Context)
		}
		disputed += one(item.Quarantined && item.record().Event != nil)
		visit(item, at)
	}
	for _, step := range []func() error{func() error { return w.run(ctx) }, w.checkContents, b.checkVerdicts, kept.verdict} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	proved := &Proved{Tenant: m.Tenant, Size: b.checkpoint.Size, Scope: m.Scope, Claim: m.Claim, Contents: m.Contents}
	proved.Continues = kept.checkpoint != nil && kept.checkpoint.Size == m.From && m.Complete
	proved.Caveats = slices.Concat(b.caveats(disputed), kept.caveats())
	return b, proved, nil
}

func (w *walk) checkContents() error {
	claimed, found := w.manifest.Contents, w.tally.Contents
	if claimed.Counts != found.Counts || !slices.Equal(claimed.Gaps, found.Gaps) || !slices.Equal(claimed.Erasures, found.Erasures) {
		return damaged("the manifest's counts, gaps or erasures are not those of the events")
	}
	if w.manifest.Version != w.tally.Version() {
		return damaged("the manifest's format version is not the one that its entries call for")
	}
	return nil
}

func (b *opened) checkVerdicts() error {
	file, err := openFile(b.files, VerdictsFile)
	if err != nil {
		return err
	}
	defer file.Close()
	measured := newDigest()
	if _, err := io.Copy(measured, file); err != nil {
		return err
	}
	return b.checkDigest(VerdictsFile, measured)
}

func (b *opened) caveats(disputed uint64) []string {
	var caveats []string
	say := func(count uint64, sentence string) {
		if count > 0 {
			caveats = append(caveats, fmt.Sprintf("%s: %d.", sentence, count))
		}
	}
	m := &b.manifest
	say(uint64(len(m.Gaps)), "Events may have been lost before they reached the ledger. Records of such a loss")
	say(m.Counts.EventsErased, "Events erased whole, by an order that is in the bundle")
	say(m.Counts.PayloadsErased, "Payloads erased, by an order that is in the bundle")
	say(m.Counts.PayloadsWithheld, "Payloads that the exporter left out")
	say(m.Counts.EventsWithheld, "Entries that the exporter left out whole, and says are quarantined or quote a call's arguments")
	say(disputed, "Entries marked as quarantined that are valid events, whose bytes are only in "+EntriesFile)
	others, _ := fs.ReadDir(b.files, ".") // the files that matter have been read
	for _, other := range others {
		if name := other.Name(); !strings.HasPrefix(name, ".") && !slices.Contains(Files(), name) {
			caveats = append(caveats, fmt.Sprintf("%q is in the folder, but is no part of the bundle.", name))
		}
	}
	return caveats
}
