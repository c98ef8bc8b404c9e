package export

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/sourcegraph/conc/stream"

	"github.com/backtrail/backtrail/internal/bundle"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
)

// Job is one export.
type Job struct {
	Request api.ExportRequest
	// View has the size of the checkpoint. If [NeedsVerdicts], it has been assessed.
	View      *store.View
	Replayers *query.Replayers
	// Checkpoint is the signed Note's content, and Key checks it.
	Checkpoint ledger.Checkpoint
	Note       []byte
	Key        string
	// After is the request's checkpoint, whose signature has been checked.
	After *ledger.Checkpoint
	// Payloads is whether they may be shown.
	Payloads bool

	// Principal, Rotations and Sign are for a bundle's manifest.
	Principal string
	Rotations []ledger.Rotation
	Sign      func(manifest []byte) ([]byte, error)
	// Version is Backtrail's.
	Version string
}

// RequestError means that a request cannot be met as it stands.
type RequestError struct{ error }

func refuse(format string, args ...any) error { return RequestError{fmt.Errorf(format, args...)} }

// NeedsVerdicts reports whether a format has findings in it.
func NeedsVerdicts(format api.ExportFormat) bool {
	return format == api.FormatBundle || format == api.FormatOCSF || format == api.FormatPROV
}

// run is a job in progress.
type run struct {
	Job
	*selection
	tally  *bundle.Tally
	format format
	// records counts what the format has written.
	records uint64
	// unknownOutcomes holds, sorted and for OCSF, the operations that may have been executed.
	unknownOutcomes []string
}

// Run sends the pieces of the export's files, which send must not keep. The
// files are whole only if there is no error, which may be a [RequestError].
func Run(ctx context.Context, job Job, send func(api.ExportPiece, []byte) error) (_ *api.Exported, err error) {
	r := &run{Job: job}
	if r.selection, err = choose(ctx, job); err != nil {
		return nil, err
	}
	if job.Request.Format == api.FormatOCSF {
		if r.unknownOutcomes, err = job.View.UnknownOutcomes(ctx); err != nil {
			return nil, err
		}
	}
	r.tally = bundle.NewTally(r.scope)
	r.format, err = r.newFormat(func(file string, piece []byte) error {
		return send(api.ExportPiece{File: file, Done: r.tally.Counts.Events, Total: r.total}, piece)
	})
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{r.writeEvents, r.check, r.writeVerdicts, r.format.finish} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	counts := r.tally.Counts
	return &api.Exported{
		Tenant: job.View.Tenant(), Format: job.Request.Format, From: r.scope.From, To: r.scope.To, Complete: r.scope.Complete,
		Events: counts.Events, Records: r.records, Quarantined: counts.Quarantined, Erased: counts.PayloadsErased + counts.EventsErased,
		Gaps: len(r.tally.Gaps), Payloads: job.Payloads, Checkpoint: string(job.Note), Size: job.Checkpoint.Size, Key: job.Key,
	}, nil
}

// writeEvents hashes and encodes batches on several cores, and writes them in order.
func (r *run) writeEvents(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	workers := stream.New().WithMaxGoroutines(min(runtime.GOMAXPROCS(0), 4))
	err := r.read(ctx, func(b *batch) {
		workers.Go(func() stream.Callback {
			write, err := r.prepare(ctx, b)
			return func() {
				if err == nil && ctx.Err() == nil {
					if err = b.addTo(r.tally); err == nil {
						err = write()
					}
				}
				if err != nil {
					fail(err)
				}
				b.recycle()
			}
		})
	})
	workers.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *run) prepare(ctx context.Context, b *batch) (write func() error, err error) {
	if err := ledger.ReadNodes(r.View.Hashes(ctx), b.skipped); err != nil {
		return nil, err
	}
	b.items = slices.Grow(b.items, len(b.rows))[:len(b.rows)]
	for i, row := range b.rows {
		b.items[i] = bundle.NewItem(&row.Entry, r.View.Salts(row.Position), row.Quarantine != "", r.Payloads)
		b.items[i].Context = !r.chose(row)
	}
	return r.format.encode(b)
}

const damagedStore = `run "backtrail verify" to find out what was changed`

func (r *run) check(ctx context.Context) error {
	err := r.tally.Check(r.Checkpoint)
	if errors.Is(err, ledger.ErrNotProved) {
		return errors.New("the stored events are not those of the signed checkpoint: " + damagedStore)
	}
	if unordered, is := errors.AsType[*bundle.UnorderedError](err); is {
		rows, unread := r.View.At(ctx, []uint64{unordered.Position})
		if unread == nil && rows[unordered.Position].ErasedBy >= r.View.Size() {
			return errors.New("events were erased while the export ran: run it again")
		}
		return fmt.Errorf("%w: export again, and if that fails too, %s", err, damagedStore)
	}
	return err
}

func (r *run) manifest() bundle.Manifest {
	return bundle.Manifest{
		Version: r.tally.Version(), Tenant: r.View.Tenant(), Created: time.Now().UTC().Truncate(time.Second), CreatedBy: r.Principal,
		Scope: r.scope, Previous: r.previous, Contents: r.tally.Contents, Tombstones: r.tombstones, Key: r.Key, Rotations: r.Rotations,
	}
}
