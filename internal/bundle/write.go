package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/internal/ledger"
)

// subtree is a line of the proof file: the hash over positions that the bundle leaves out.
type subtree struct {
	From uint64    `json:"from"`
	To   uint64    `json:"to"`
	Hash tlog.Hash `json:"hash"`
}

// Writer turns items into the files of a bundle.
type Writer struct {
	send  func(file string, piece []byte) error
	files map[string]*digest
}

// digest measures what is written to it.
type digest struct {
	hash hash.Hash
	size int64
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) Write(content []byte) (int, error) {
	d.size += int64(len(content))
	return d.hash.Write(content)
}

func (d *digest) file() File { return File{d.size, hex.EncodeToString(d.hash.Sum(nil))} }

// NewWriter returns a writer that calls send with the next piece of each file,
// which send must not keep. The manifest comes last.
func NewWriter(send func(file string, piece []byte) error) *Writer {
	w := &Writer{send: send, files: map[string]*digest{}}
	for _, name := range listed {
		w.files[name] = newDigest()
	}
	return w
}

// Pieces is the next lines of some files.
type Pieces struct{ events, context, entries, proof, verdicts bytes.Buffer }

var sparePieces = sync.Pool{New: func() any { return new(Pieces) }}

// Encode returns the lines of some items, and of the subtrees that stand before
// and between them. It may be called for many batches at once.
func Encode(items []Item, skipped []ledger.Node) (*Pieces, error) {
	p := sparePieces.Get().(*Pieces)
	var e entry
	for i := range items {
		lines := &p.events
		if items[i].Context {
			lines = &p.context
		}
		lines.Write(items[i].encode(&e))
		lines.WriteByte('\n')
		line, err := e.appendTo(p.entries.AvailableBuffer())
		if err != nil {
			return nil, fmt.Errorf("write the entry at position %d: %w", e.Position, err)
		}
		p.entries.Write(line)
	}
	var failures error
	proof := jsontext.NewEncoder(&p.proof)
	for _, node := range skipped {
		failures = errors.Join(failures, json.MarshalEncode(proof, subtree{node.First(), node.Last() + 1, node.Hash}))
	}
	return p, failures
}

// EncodeVerdicts returns a line for each verdict. A bundle signs for these lines, and
// reads nothing of them but the member operation_id.
func EncodeVerdicts[Verdict any](verdicts []Verdict) (_ *Pieces, failures error) {
	p := sparePieces.Get().(*Pieces)
	judged := jsontext.NewEncoder(&p.verdicts, jsontext.AllowInvalidUTF8(true))
	for i := range verdicts {
		failures = errors.Join(failures, json.MarshalEncode(judged, &verdicts[i]))
	}
	return p, failures
}

// Write adds pieces to the files, and uses them up.
func (w *Writer) Write(p *Pieces) error {
	for i, lines := range []*bytes.Buffer{&p.events, &p.context, &p.entries, &p.proof, &p.verdicts} {
		if lines.Len() > 0 {
			if err := w.write(listed[i], lines.Bytes()); err != nil {
				return err
			}
		}
		lines.Reset()
	}
	sparePieces.Put(p)
	return nil
}

func (w *Writer) write(file string, piece []byte) error {
	_, _ = w.files[file].Write(piece) // a hash takes everything
	return w.send(file, piece)
}

// Finish writes the checkpoint and the signed manifest, whose format, claim and files it fills in.
func (w *Writer) Finish(m Manifest, checkpoint []byte, sign func(manifest []byte) ([]byte, error)) error {
	if err := w.write(CheckpointFile, checkpoint); err != nil {
		return err
	}
	m.Format, m.Version, m.Claim, m.Files = formatName, max(m.Version, firstVersion), m.claim(), map[string]File{}
	for _, name := range listed {
		if m.Files[name] = w.files[name].file(); m.Files[name].Bytes == 0 {
			if err := w.send(name, nil); err != nil {
				return err
			}
		}
	}
	manifest, err := json.Marshal(m, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return fmt.Errorf("write the manifest: %w", err)
	}
	manifest = append(manifest, '\n')
	signature, err := sign(manifest)
	if err != nil {
		return fmt.Errorf("sign the manifest: %w", err)
	}
	if err := w.send(SignatureFile, signature); err != nil {
		return err
	}
	return w.send(ManifestFile, manifest)
}

func (s Scope) claim() string {
	switch {
	case !s.Complete:
		return "Authentic only: each event is in the ledger, but the bundle is filtered, and does not prove that it has every event that matches."
	case s.From == s.To:
		return fmt.Sprintf("Complete: the range at position %d is empty.", s.From)
	}
	return fmt.Sprintf("Complete: every position from %d to %d is here, in order.", s.From, s.To-1)
}
