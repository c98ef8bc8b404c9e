package files_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// imported is what some logs give, with the first event of each id as the ledger's.
type imported struct {
	t        *testing.T
	events   []string
	refusals []string
	warnings []string
	records  []*schema.Record
}

func importLogs(t *testing.T, logs ...string) *imported {
	t.Helper()
	in := &imported{t: t}
	reader := files.NewReader(files.Options{
		SecretsKey: []byte("the tenant's key"), Warn: func(w files.Warning) { in.warnings = append(in.warnings, w.Message) },
	})
	received, stored := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), map[string]bool{}
	for _, log := range logs {
		for item := range reader.Read("log.jsonl", strings.NewReader(log)) {
			if item.Err != nil {
				in.refusals = append(in.refusals, fmt.Sprint(item.Line, ": ", item.Err, string(item.Bytes)))
				continue
			}
			event, err := schema.Parse(item.Bytes)
			if err != nil {
				t.Fatal(err)
			}
			in.events = append(in.events, string(item.Bytes))
			if id := event.Common().ID; !stored[id] {
				stored[id] = true
				in.records = append(in.records, &schema.Record{
					Position: uint64(len(in.records)), Role: schema.Runtime, Received: received, ID: id, Event: event, Raw: item.Bytes,
				})
			}
		}
	}
	return in
}

func (in *imported) explain(operation string) *replay.Explanation {
	in.t.Helper()
	e, err := replay.New(replay.NewMemorySource(in.records), replay.Options{}).Explain(in.t.Context(), operation)
	if err != nil {
		in.t.Fatalf("%s: %v\n%s", operation, err, strings.Join(in.events, "\n"))
	}
	return e
}

// outcome is an operation's executions, or else who refused it, or else "proposed".
func (in *imported) outcome(operation string) string {
	in.t.Helper()
	e := in.explain(operation)
	var words []string
	for _, execution := range e.Executions {
		words = append(words, string(execution.Status))
	}
	if e.Blocked {
		words = append(words, "blocked by "+string(e.Refusal.By))
	}
	if words == nil {
		return "proposed"
	}
	return strings.Join(words, ", ")
}

// read returns the sources of an operation that hold a text, by their trust.
func (in *imported) read(operation, text string) (trust []schema.TrustClass) {
	in.t.Helper()
	for _, source := range in.explain(operation).Sources {
		i := slices.IndexFunc(in.records, func(r *schema.Record) bool { return r.ID == source.ID })
		if strings.Contains(string(in.records[i].Event.Common().Content), text) {
			trust = append(trust, source.TrustClass)
		}
	}
	return trust
}

func (in *imported) gaps(operation string) (kinds []replay.GapKind) {
	in.t.Helper()
	for _, gap := range in.explain(operation).Gaps {
		kinds = append(kinds, gap.Kind)
	}
	return kinds
}

func (in *imported) warned(part string) bool {
	return slices.ContainsFunc(in.warnings, func(w string) bool { return strings.Contains(w, part) })
}
