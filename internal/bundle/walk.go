package bundle

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/sourcegraph/conc/stream"

	"github.com/backtrail/backtrail/internal/ledger"
)

// A batch is hashed by one goroutine.
const (
	batchItems = 1024
	batchBytes = 1 << 20
)

// walk is one pass over a bundle's events, in flat memory.
type walk struct {
	*opened
	entries, events, context, proof *lines
	tally                           *Tally
	// visit is called in order with each item, which is not proved until the walk is over.
	visit func(*Item, place)
	// reached is called whenever the tally has grown.
	reached func()
}

// place is where an item's entry and line are in their files.
type place struct {
	entryAt, lineAt     int64
	entrySize, lineSize int32
	context             bool
}

// batch is the text of some items: each one's entry, and then its line.
type batch struct {
	text   []byte
	places []place
	// numbers has each item's line number in its file.
	numbers []uint64
}

func (w *walk) run(ctx context.Context) error {
	for name, into := range map[string]**lines{EntriesFile: &w.entries, EventsFile: &w.events, ContextFile: &w.context, ProofFile: &w.proof} {
		file, err := openLines(w.files, name)
		if err != nil {
			return err
		}
		defer file.file.Close()
		*into = file
	}
	if err := w.tallyItems(ctx); err != nil {
		return err
	}
	if err := w.skipTo(w.checkpoint.Size); err != nil {
		return err
	}
	files := []*lines{w.events, w.context, w.proof, w.entries}
	for _, file := range files[:3] {
		if err := file.end(); err != nil {
			return err
		}
	}
	if err := w.tally.Check(w.checkpoint); errors.Is(err, ledger.ErrNotProved) {
		return damaged("the events and the proof do not lead to the signed checkpoint: one of them was changed")
	} else if err != nil {
		return damaged("%v", err)
	}
	for _, file := range files {
		if err := w.checkDigest(file.name, file.digest); err != nil {
			return err
		}
	}
	return nil
}

// tallyItems hashes batches on every core, and tallies them in order.
func (w *walk) tallyItems(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	workers := stream.New().WithMaxGoroutines(min(runtime.GOMAXPROCS(0), 8))
	var unread error
	for unread == nil && ctx.Err() == nil {
		b := new(batch)
		unread = w.read(b)
		workers.Go(func() stream.Callback {
			items, undecoded := w.decode(b)
			return func() {
				for i := 0; i < len(items) && ctx.Err() == nil; i++ {
					if err := w.add(&items[i], b.places[i]); err != nil {
						fail(err)
					}
				}
				if undecoded != nil {
					fail(undecoded)
				}
			}
		})
	}
	workers.Wait()
	if ctx.Err() != nil || errors.Is(unread, io.EOF) {
		return context.Cause(ctx)
	}
	return unread
}

// read fills a batch. It leaves the parsing to [walk.decode], which holds it to its guess at the file.
func (w *walk) read(b *batch) error {
	for len(b.places) < batchItems && len(b.text) < batchBytes {
		at := place{entryAt: w.entries.offset}
		entry, err := w.entries.next()
		if err != nil {
			return err
		}
		file := w.events
		if at.context = bytes.Contains(entry, []byte(`"context":true`)); at.context {
			file = w.context
		}
		at.lineAt = file.offset
		line, err := file.needed()
		if err != nil {
			return err
		}
		if b.text == nil {
			b.text = make([]byte, 0, min(w.checkpoint.Size, batchItems)*batchBytes/batchItems)
		}
		at.entrySize, at.lineSize = int32(len(entry)), int32(len(line))
		b.text = append(append(b.text, entry...), line...)
		b.places, b.numbers = append(b.places, at), append(b.numbers, file.count)
	}
	return nil
}

// decode returns the items of a batch up to the first that is damaged.
func (w *walk) decode(b *batch) ([]Item, error) {
	items := make([]Item, 0, len(b.places))
	text := b.text
	var e entry
	for i, at := range b.places {
		entryText, line := text[:at.entrySize], slices.Clip(text[at.entrySize:][:at.lineSize])
		text = text[at.entrySize+at.lineSize:]
		e = entry{}
		if err := json.Unmarshal(entryText, &e); err != nil || e.Context != at.context {
			return items, damaged("the line of %s at byte %d is not an entry", EntriesFile, at.entryAt)
		}
		item, err := e.decode(w.manifest.Tenant, line)
		if err != nil {
			return items, damaged("line %d of %s is not the event at position %d: %v", b.numbers[i], at.file(), e.Position, err)
		}
		items = append(items, item)
	}
	return items, nil
}

func (p place) file() string {
	if p.context {
		return ContextFile
	}
	return EventsFile
}

func (w *walk) add(item *Item, at place) error {
	if item.Position >= w.checkpoint.Size {
		return damaged("the event at position %d is past the checkpoint", item.Position)
	}
	if err := w.skipTo(item.Position); err != nil {
		return err
	}
	if err := w.tally.Add(item); err != nil {
		return damaged("%v", err)
	}
	w.reached()
	w.visit(item, at)
	return nil
}

// skipTo takes from the proof the subtrees that stand before a position.
func (w *walk) skipTo(position uint64) error {
	for _, node := range ledger.Cover(nil, w.tally.Next(), position) {
		line, err := w.proof.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		var given subtree
		if json.Unmarshal(line, &given) != nil || given.From != node.First() || given.To != node.Last()+1 {
			return damaged("position %d has neither an event nor a hash in %s: something was dropped or moved", node.First(), ProofFile)
		}
		node.Hash = given.Hash
		if err := w.tally.Skip(node); err != nil {
			return damaged("%v", err)
		}
		w.reached()
	}
	return nil
}
