package files

import (
	"cmp"
	"io"
	"iter"
	"os"

	"github.com/backtrail/backtrail/ingest/opa"
	"github.com/backtrail/backtrail/ingest/otlp"
	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
)

// Item is one event, or one thing that was refused.
type Item struct {
	Path string
	// Line is where the object starts, from 1. The events of one transcript or
	// trace request share it.
	Line int
	// Bytes is one line without its line break, and the caller may keep it. An
	// event that was on one line has its exact bytes. Beside an Err, Bytes is what
	// to send for quarantine, or nil if there is nothing that can be sent.
	Bytes []byte
	// Err is the reason for a refusal. It does not repeat Path and Line.
	Err error
	// Classified is set for an event of a transcript or a trace, in which the tools file has a part.
	Classified bool
	// Redactable is set for another event that may be stored already, with its secrets treated otherwise.
	Redactable bool
	// Format names what the item was read from, such as "Claude Code". It is empty if that is not known.
	Format string
}

// ReadError is the Err of a last [Item] when the input could not be read to its
// end. The items before it are good.
type ReadError struct{ Err error }

func (e *ReadError) Error() string { return "cannot read from here on: " + e.Err.Error() }

func (e *ReadError) Unwrap() error { return e.Err }

// Warning is about something that was read, but not just as it was written.
type Warning struct {
	Path    string
	Line    int
	Message string
}

// Secrets says what becomes of keys, tokens and passwords. The zero value replaces
// them in the logs of coding agents, frameworks and Cerbos, and keeps them in the other formats.
type Secrets string

// The choices for all formats.
const (
	RedactSecrets Secrets = "redact"
	KeepSecrets   Secrets = "keep"
)

// Options configures a [Reader]. Every field may be left out.
type Options struct {
	// Channel is where the events are bound. Only its tenant matters.
	Channel schema.Channel
	// SkipValidation saves parsing each event. Then only broken structure and
	// size give an Err, and the store finds what else is wrong.
	SkipValidation bool
	// Tools classifies the tool calls of transcripts and traces.
	Tools *toolset.Set
	// OPA and OTLP say where an event's fields are in those formats.
	OPA  opa.Mapping
	OTLP otlp.Mapping
	// Secrets are replaced by fingerprints under SecretsKey, the tenant's. Without a key all are kept.
	Secrets    Secrets
	SecretsKey []byte
	// Stdin is read for the path [Stdin]. It is os.Stdin by default.
	Stdin io.Reader
	// Warn is called for each warning.
	Warn func(Warning)
	// Unlisted, if set, is called once with the name of each tool that has no classes, in place of a warning.
	Unlisted func(tool string)
	// Progress is called with each number of bytes read from a file. They add up
	// to [Listing.Bytes].
	Progress func(bytes int)
}

// Reader reads files one at a time, and warns of an unlisted tool once for all.
type Reader struct {
	options Options
	tools   *toolset.Builder
	// path and line are those of the object being converted.
	path     string
	line     int
	spelling schema.SpellChecker
}

// NewReader returns a Reader. It is not safe for concurrent use.
func NewReader(options Options) *Reader {
	r := &Reader{options: options}
	r.tools = toolset.NewBuilder(options.Tools, r.warn)
	r.tools.OnUnlisted(options.Unlisted)
	return r
}

// File yields the items of the file at path, in order. A file that cannot be
// opened gives one item, with a [ReadError].
func (r *Reader) File(path string) iter.Seq[Item] {
	if path == Stdin {
		return r.Read(path, cmp.Or[io.Reader](r.options.Stdin, os.Stdin))
	}
	return func(yield func(Item) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(Item{Path: path, Line: 1, Err: &ReadError{err}})
			return
		}
		defer file.Close()
		r.Read(path, file)(yield)
	}
}

// Read is [Reader.File] for content that is already open.
func (r *Reader) Read(path string, in io.Reader) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		f := newFile(r, yield)
		for rec := range r.records(path, in) {
			if f.add(rec); f.stopped {
				return
			}
		}
		f.finish(path)
	}
}

// Events is [Reader.Read] for input that holds only Backtrail's own events,
// such as the body of a request. Any other object is refused as an event.
func (r *Reader) Events(in io.Reader) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for rec := range r.records("", in) {
			if !yield(r.native(rec)) {
				return
			}
		}
	}
}

func (r *Reader) records(path string, in io.Reader) iter.Seq[record] {
	if r.options.Progress != nil {
		in = progressReader{in, r.options.Progress}
	}
	return func(yield func(record) bool) {
		for rec := range split(in) {
			r.path, r.line = path, rec.line
			if !yield(rec) {
				return
			}
		}
	}
}

// native makes the item of a record that is an event, or is broken.
func (r *Reader) native(rec record) Item {
	item := Item{Path: r.path, Line: rec.line, Bytes: rec.data, Err: rec.err}
	if len(item.Bytes) > schema.MaxEventBytes {
		if item.Bytes = nil; item.Err != nil {
			return item
		}
		var note string
		if item.Bytes, note, item.Err = toolset.Shrink(rec.data); item.Err == nil {
			r.warn(note)
		}
	}
	if item.Err == nil && !r.options.SkipValidation {
		if item.Err = r.validate(item.Bytes); item.Err != nil {
			item.Err = cmp.Or(syntaxError(rec.line, item.Bytes), item.Err) // it says more of the cause
		}
	}
	return item
}

func (r *Reader) validate(event []byte) (err error) {
	if r.options.Channel.Tenant == "" {
		_, err = schema.Parse(event)
	} else {
		_, err = r.options.Channel.Parse(event)
	}
	return err
}

func (r *Reader) warn(message string) {
	if r.options.Warn != nil {
		r.options.Warn(Warning{r.path, r.line, message})
	}
}

type progressReader struct {
	io.Reader
	report func(bytes int)
}

func (p progressReader) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	p.report(n)
	return n, err
}
