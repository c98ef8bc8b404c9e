package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/internal/testrig/pipeline"
	"github.com/backtrail/backtrail/schema"
)

// erase writes a tombstone beside the original, as the sweeper does.
func erase(t *testing.T, p *pipeline.Pipeline, view *store.View, position uint64) {
	t.Helper()
	testrig.Exec(t, p.DSN, "SYSTEM STOP MERGES events")
	row := *testrig.Must(view.At(t.Context(), []uint64{position}))[position]
	row.Entry = row.Erase(schema.WhollyErased, view.Salts(position))
	row.Columns = store.ColumnsOf(row.Record())
	if err := p.Store.InsertRows(t.Context(), []*store.Row{&row}); err != nil {
		t.Fatal(err)
	}
}

func TestAKeptActivationGivesWayToAnyOtherRow(t *testing.T) {
	p := pipeline.Start(t)
	for _, count := range []int{3, 300} { // the longer list travels as a table
		tenant, lines := fmt.Sprint("t", count), ""
		for i := range count {
			lines += fmt.Sprintf(`{"event":"policy_activated","id":"a%d","policy_version":"v"}`+"\n", i)
		}
		p.Put(t, tenant, schema.Control, lines)
		view := p.View(t, tenant)
		check := func(want ...string) {
			t.Helper()
			found := testrig.Must(view.Lookup(t.Context(), []schema.Key{{Kind: schema.ByType, Value: "policy_activated"}}))[0]
			if got := []string{found[0].ID, found[1].ID, found[2].ID}; len(found) != count || !slices.Equal(got, want) {
				t.Errorf("%d activations start with %q, want %q", len(found), got, want)
			}
		}
		check("a0", "a1", "a2")
		check("a0", "a1", "a2")
		testrig.Exec(t, p.DSN, "SYSTEM START MERGES events")
		testrig.Exec(t, p.DSN, "ALTER TABLE events UPDATE raw = replace(raw, 'a2', 'other'), seal = seal + 1 WHERE position = 2 SETTINGS mutations_sync = 1")
		check("a0", "a1", "other")
		erase(t, p, view, 1)
		check("a0", "", "other")
	}
}

func TestKeptHashesProveNoChangedRow(t *testing.T) {
	p := pipeline.Start(t)
	p.Put(t, "a", schema.Runtime, strings.Repeat(`{"event":"note","content":"true"}`+"\n", 100))
	view, head := p.View(t, "a"), testrig.Must(p.Store.Head(t.Context(), "a"))
	prove := func() error {
		_, err := view.WithCache().Under(t.Context(), head.Tree.Checkpoint(ledger.Origin{}), []uint64{5, 70})
		return err
	}
	if err := errors.Join(prove(), prove()); err != nil {
		t.Fatal(err)
	}
	testrig.Exec(t, p.DSN, "ALTER TABLE events UPDATE raw = replace(raw, 'true', 'false') WHERE position = 70 SETTINGS mutations_sync = 1")
	if err := prove(); !errors.Is(err, ledger.ErrNotProved) {
		t.Errorf("got %v", err)
	}
}

func TestOutlines(t *testing.T) {
	p := pipeline.Start(t)
	long := strings.Repeat("é", 200)
	p.Put(t, "a", schema.Runtime, `{"event":"provenance","id":"m","kind":"memory","time":"1950-01-01T00:00:00.5Z","session_id":"s","derived_from":["a","`+long+`"],"joins":["c"],"source_id":"notes","content_hash":"h","content":"text"}
		{"event":"provenance","id":"act","kind":"action","operation_id":"op","source_id":"left out"}
		{"event":"execution","operation_id":"op"}
		{"event":"provenance","id":"gone","kind":"fact"}`)
	view := p.View(t, "a")
	erase(t, p, view, 3)
	var got []*schema.Provenance
	for _, record := range slices.SortedFunc(slices.Values(testrig.Must(view.Outlines(t.Context(), []uint64{0, 1, 2, 3}))), func(a, b *schema.Record) int { return int(a.Position) - int(b.Position) }) {
		got = append(got, record.Event.(*schema.Provenance))
	}
	want := []*schema.Provenance{
		{
			Envelope: schema.Envelope{Type: schema.TypeProvenance, ID: "m", SessionID: "s", Time: time.Date(1950, 1, 1, 0, 0, 0, 5e8, time.UTC)},
			Kind:     schema.KindMemory, DerivedFrom: []string{"a", long}, Joins: []string{"c"}, SourceID: "notes", ContentHash: "h",
		},
		{Envelope: schema.Envelope{Type: schema.TypeProvenance, ID: "act", OperationID: "op"}, Kind: schema.KindAction},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	testrig.Exec(t, p.DSN, "SYSTEM START MERGES events")
	testrig.Exec(t, p.DSN, "ALTER TABLE events UPDATE outline = left(outline, 20) WHERE position = 0 SETTINGS mutations_sync = 1")
	if _, err := view.Outlines(t.Context(), []uint64{0}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a cut outline gives %v", err)
	}
}

func TestAProofCoversTheRowsThatWereReadAhead(t *testing.T) {
	p := pipeline.Start(t)
	p.Put(t, "a", schema.Runtime, `{"event":"note","content":"true"}`)
	view, head := p.View(t, "a").WithCache(), testrig.Must(p.Store.Head(t.Context(), "a"))
	testrig.Exec(t, p.DSN, "ALTER TABLE events UPDATE raw = replace(raw, 'true', 'false') WHERE 1 SETTINGS mutations_sync = 1")
	testrig.Must(view.Between(t.Context(), 0, 1))
	testrig.Exec(t, p.DSN, "ALTER TABLE events UPDATE raw = replace(raw, 'false', 'true') WHERE 1 SETTINGS mutations_sync = 1")
	if _, err := view.Under(t.Context(), head.Tree.Checkpoint(ledger.Origin{}), []uint64{0}); !errors.Is(err, ledger.ErrNotProved) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsQuoteNoArgument(t *testing.T) {
	view := pipeline.Start(t).View(t, "default")
	for _, query := range []string{"SELECT toUInt8(?)", "SELECT match('a', ?)", "SELECT nothing = ?", "SELECT 1 FROM WHERE ?"} {
		if err := view.Exec(t.Context(), query, "needle("); err == nil || strings.Contains(err.Error(), "needle") {
			t.Errorf("%s gives %v", query, err)
		}
	}
}

func TestTwoSetsOfOneNameAreRefused(t *testing.T) {
	both := store.AllOf(store.AtPositions([]uint64{0}), store.AtPositions([]uint64{1}))
	_, err := pipeline.Start(t).View(t, "default").CountEvents(t.Context(), both)
	if err == nil || !strings.Contains(err.Error(), "two sets") {
		t.Errorf("got %v", err)
	}
}
