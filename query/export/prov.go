package export

import (
	"context"

	"github.com/backtrail/backtrail/internal/ledger/arguments"
	"github.com/backtrail/backtrail/query/export/internal/prov"
	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/schema"
)

// maxPROVEvents bounds a PROV document, which is one JSON object and is built in memory.
const maxPROVEvents = 100_000

type provFormat struct {
	oneFile
	document *prov.Document
}

func newPROV(file oneFile) (format, error) {
	if file.total > maxPROVEvents {
		return nil, refuse("a PROV document holds at most %d events, and this would have %d: export a session, an operation or a shorter period", maxPROVEvents, file.total)
	}
	return provFormat{file, prov.New(file.Checkpoint.String(), file.View.Size())}, nil
}

// encode takes in the context too, where a session's lineage may start.
func (f provFormat) encode(b *batch) (func() error, error) {
	records := make([]*schema.Record, len(b.rows))
	for i, row := range b.rows {
		records[i] = row.Record()
		if node, ok := records[i].Event.(*schema.Provenance); ok && !f.Payloads {
			node.SourceID = arguments.Mask(node.SourceID)
		}
	}
	return func() error {
		for _, record := range records {
			f.document.Add(record)
		}
		return nil
	}, nil
}

func (f provFormat) judge(_ context.Context, verdicts []verdict.Exported) error {
	for i := range verdicts {
		f.document.Judge(&verdicts[i])
	}
	return nil
}

func (f provFormat) finish(ctx context.Context) error {
	for edge := range f.inferred {
		f.document.Infer(edge.From, edge.To)
	}
	f.records = uint64(f.document.Len())
	if err := f.document.Write(f.out); err != nil {
		return err
	}
	return f.oneFile.finish(ctx)
}
