package bundle

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() *ledger.SigningKey {
	return must(ledger.ParseSigningKey(must(ledger.GenerateKey(rand.Reader, "test"))))
}

var origin = ledger.Origin{Installation: "test", Tenant: "acme"}

// sample is a small ledger with one of everything, and the key that signs it.
type sample struct {
	entries []ledger.Entry
	secret  *ledger.Secret
	key     *ledger.SigningKey
}

const quarantinedAt = 3

func newSample() *sample {
	s := &sample{secret: must(ledger.NewSecret(make([]byte, 32))), key: newKey()}
	erasure := must(order.Erasure{ID: "e", By: order.ByEvent, Payloads: order.Ranges{{4, 4}}, Whole: order.Ranges{{5, 5}}, Times: []int64{7e17}, Reason: "asked"}.Events())
	for i, text := range []string{
		`{"event":"note","id":"first"}`,
		`{"event":"provenance","id":"a","kind":"source","content":"hush"}`,
		"{\r\n \"event\": \"execution\",\n \"operation_id\": \"op\", \"n\": 18446744073709551615}",
		"not \xff json\nhush",
		`{"event":"provenance","id":"b","kind":"fact","content":"gone"}`,
		`{"event":"note","id":"gone"}`,
		string(must(schema.Marshal(erasure[0]))),
		`{"event":"backtrail.stream_gap"}`,
		`{"event":"note","id":"last"}`,
	} {
		entry := ledger.Entry{Channel: schema.Channel{Tenant: "acme", Role: schema.Runtime, Producer: "p"}, Position: uint64(i), Received: time.Unix(1e9, int64(i)), Bytes: []byte(text)}
		if strings.Contains(text, "backtrail.") {
			entry.Role = schema.System
		}
		s.entries = append(s.entries, entry)
	}
	s.entries[8].AssignedID = "bt-1"
	s.erase(4, schema.PayloadErased)
	s.erase(5, schema.WhollyErased)
	s.entries[5].ErasedTime = time.Unix(7e8, 0).UTC()
	return s
}

func (s *sample) erase(position uint64, degree schema.Erasure) {
	s.entries[position] = s.entries[position].Erase(degree, s.secret.Salts("acme", position))
}

func (s *sample) item(position uint64, payloads bool) Item {
	return NewItem(&s.entries[position], s.secret.Salts("acme", position), position == quarantinedAt, payloads)
}

func (s *sample) root(from, to uint64) tlog.Hash {
	var tree ledger.Tree
	for position := from; position < to; position++ {
		tree.Append(s.item(position, true).leaf, nil)
	}
	return tree.Root()
}

func (s *sample) checkpoint(size uint64) []byte {
	return must(ledger.Checkpoint{Origin: origin, Size: size, Root: s.root(0, size)}.Sign(s.key))
}

// bundle writes the given positions, as an exporter that checks nothing would.
func (s *sample) bundle(scope Scope, positions ...uint64) fstest.MapFS {
	files, tally, size := fstest.MapFS{}, NewTally(Scope{To: scope.To}), uint64(len(s.entries))
	var items []Item
	var skipped []ledger.Node
	for _, position := range append(positions, size) {
		for _, node := range ledger.Cover(nil, tally.Next(), position) {
			node.Hash = s.root(node.First(), node.Last()+1)
			skipped, _ = append(skipped, node), tally.Skip(node)
		}
		if position < size {
			item := s.item(position, scope.Payloads)
			item.Context = position < scope.From
			items, _ = append(items, item), tally.Add(&item)
		}
	}
	w := NewWriter(func(name string, piece []byte) error {
		files[name] = &fstest.MapFile{Data: bytes.Clone(piece)}
		return nil
	})
	must(0, w.Write(must(Encode(items, skipped))))
	must(0, w.Write(must(EncodeVerdicts([]map[string]string{{"operation_id": "op"}}))))
	must(0, w.Finish(Manifest{Tenant: "acme", Scope: scope, Contents: tally.Contents, Key: s.key.Public()}, s.checkpoint(size), s.key.SignManifest))
	return files
}

var (
	everything = Scope{To: 9, Complete: true, Payloads: true}
	all        = []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8}
)

func (s *sample) bundles() map[string]fstest.MapFS {
	return map[string]fstest.MapFS{
		"whole":       s.bundle(everything, all...),
		"no payloads": s.bundle(Scope{To: 9, Complete: true}, all...),
		"range":       s.bundle(Scope{From: 3, To: 8, Complete: true, Payloads: true}, 1, 3, 4, 5, 6, 7),
		"filtered":    s.bundle(Scope{To: 9, Filter: Filter{Session: "s"}, Payloads: true}, 1, 2, 8),
	}
}

func with(files fstest.MapFS, name string, content []byte) fstest.MapFS {
	files = maps.Clone(files)
	files[name] = &fstest.MapFile{Data: content}
	return files
}

// resigned is what the key's holder can do: make the manifest agree with the files, change it, and sign it.
func (s *sample) resigned(files fstest.MapFS, change func(*Manifest)) fstest.MapFS {
	m := must(ReadManifest(files))
	for _, name := range listed {
		measured := newDigest()
		must(measured.Write(files[name].Data))
		m.Files[name] = measured.file()
	}
	change(m)
	content := must(json.Marshal(m))
	return with(with(files, ManifestFile, content), SignatureFile, must(s.key.SignManifest(content)))
}

func (s *sample) verify(t *testing.T, files fstest.MapFS) *Report {
	t.Helper()
	return must(Verify(t.Context(), files, Options{Key: s.key.Public()}))
}

func wantProblem(t *testing.T, report *Report, words string) {
	t.Helper()
	if report.OK || !strings.Contains(report.Problems[0], words) {
		t.Errorf("OK is %v with the problems %q, want one with %q", report.OK, report.Problems, words)
	}
}

func TestSoundBundlesSayWhatTheyProve(t *testing.T) {
	s := newSample()
	want := map[string]Counts{
		"whole":       {Events: 9, System: 2, Quarantined: 1, PayloadsErased: 1, EventsErased: 1},
		"no payloads": {Events: 9, System: 2, Quarantined: 1, PayloadsErased: 1, EventsErased: 1, PayloadsWithheld: 2, EventsWithheld: 1},
		"range":       {Events: 5, Context: 1, System: 2, Quarantined: 1, PayloadsErased: 1, EventsErased: 1},
		"filtered":    {Events: 3},
	}
	for name, files := range s.bundles() {
		report := s.verify(t, s.resigned(files, func(*Manifest) {}))
		if !report.OK || !s.verify(t, files).OK {
			t.Fatalf("%s: %v", name, report.Problems)
		}
		filtered := name == "filtered"
		if report.Counts != want[name] || report.Complete == filtered || strings.HasPrefix(report.Claim, "Authentic only") != filtered {
			t.Errorf("%s: got %+v", name, report.Proved)
		}
		if !filtered && (!slices.Equal(report.Gaps, []Gap{{7, "backtrail.stream_gap"}}) || !slices.Equal(report.Erasures, []Erasure{{6, "e", 1, 1}})) {
			t.Errorf("%s: the gaps are %v and the erasures %v", name, report.Gaps, report.Erasures)
		}
	}
}

func TestWhatIsNotShownCannotBeGuessedAt(t *testing.T) {
	s := newSample()
	files := s.bundles()["no payloads"]
	text := string(files[EventsFile].Data) + string(files[EntriesFile].Data)
	hidden := []any{"hush", "gone", s.entries[quarantinedAt].Bytes, s.secret.Salts("acme", quarantinedAt).Envelope, s.secret.Salts("acme", 5).Envelope}
	for _, position := range []uint64{1, quarantinedAt, 4, 5, 6} {
		hidden = append(hidden, s.secret.Salts("acme", position).Payload)
	}
	for _, secret := range hidden {
		if encoded := strings.Trim(string(must(json.Marshal(secret))), `"`); strings.Contains(text, encoded) {
			t.Errorf("the bundle has %s", encoded)
		}
	}
}

func TestEveryChangedByteFails(t *testing.T) {
	s := newSample()
	files := s.bundles()["range"]
	for name, file := range files {
		for at := range file.Data {
			changed := bytes.Clone(file.Data)
			changed[at] ^= 1
			if s.verify(t, with(files, name, changed)).OK {
				t.Errorf("byte %d of %s can be changed: %s", at, name, changed)
			}
		}
		without := maps.Clone(files)
		delete(without, name)
		wantProblem(t, s.verify(t, without), name+" is missing")
	}
}

// rearrangements yields every way to drop a line, to put a copy of one anywhere, to swap two, and to cut the end off.
func rearrangements(count int, try func(what string, lines []int)) {
	var original []int
	for i := range count {
		original = append(original, i)
	}
	for i := range count {
		try(fmt.Sprint("drop ", i), slices.Delete(slices.Clone(original), i, i+1))
		try(fmt.Sprint("cut at ", i), original[:i])
		for j := range count + 1 {
			try(fmt.Sprint("copy ", i, " to ", j), slices.Insert(slices.Clone(original), j, i))
			if swapped := slices.Clone(original); i < j && j < count {
				swapped[i], swapped[j] = j, i
				try(fmt.Sprint("swap ", i, " and ", j), swapped)
			}
		}
	}
}

func rearranged(files fstest.MapFS, name string, order []int) fstest.MapFS {
	lines := slices.Collect(bytes.Lines(files[name].Data))
	var content []byte
	for _, i := range order {
		content = append(content, lines[i]...)
	}
	return with(files, name, content)
}

func TestEveryRearrangementFailsEvenIfSignedAgain(t *testing.T) {
	s := newSample()
	for kind, files := range s.bundles() {
		for _, names := range [][]string{{EventsFile}, {EntriesFile}, {ContextFile}, {ProofFile}, {EventsFile, EntriesFile}} {
			rearrangements(bytes.Count(files[names[0]].Data, []byte("\n")), func(what string, order []int) {
				damaged := files
				for _, name := range names {
					damaged = rearranged(damaged, name, order)
				}
				if s.verify(t, damaged).OK || s.verify(t, s.resigned(damaged, func(*Manifest) {})).OK {
					t.Errorf("%s: %s in %v passes", kind, what, names)
				}
			})
		}
	}
}

func TestTheKeysHolderCannotChangeAnEvent(t *testing.T) {
	s := newSample()
	files := s.bundle(everything, all...)
	for at := range files[EventsFile].Data {
		changed := bytes.Clone(files[EventsFile].Data)
		changed[at] ^= 1
		if s.verify(t, s.resigned(with(files, EventsFile, changed), func(*Manifest) {})).OK {
			t.Errorf("byte %d can be changed", at)
		}
	}
	// With a seal to match, only the checkpoint's root stands in the way.
	for _, position := range all {
		for _, change := range []func(*ledger.Entry){
			func(e *ledger.Entry) { e.Bytes = append([]byte(" "), e.Bytes...); e.Kept.Envelope[0]++ },
			func(e *ledger.Entry) { e.Role = schema.Control },
			func(e *ledger.Entry) { e.Producer = "q" },
			func(e *ledger.Entry) { e.Received = e.Received.Add(1) },
			func(e *ledger.Entry) { e.AssignedID = "x" },
		} {
			forged := *s
			forged.entries = slices.Clone(s.entries)
			change(&forged.entries[position])
			damaged := with(forged.bundle(everything, all...), CheckpointFile, s.checkpoint(9))
			wantProblem(t, s.verify(t, s.resigned(damaged, func(*Manifest) {})), "do not lead to the signed checkpoint")
		}
	}
}

func TestTheKeysHolderCannotHideAnEvent(t *testing.T) {
	s := newSample()
	for i, position := range all {
		wantProblem(t, s.verify(t, s.bundle(everything, slices.Delete(slices.Clone(all), i, i+1)...)), fmt.Sprintf("position %d is missing", position))
	}
	for position, degree := range map[uint64]schema.Erasure{0: schema.WhollyErased, 1: schema.PayloadErased, 4: schema.WhollyErased} {
		s := newSample()
		s.erase(position, degree)
		wantProblem(t, s.verify(t, s.bundle(everything, all...)), fmt.Sprintf("position %d is erased, and no order", position))
	}
	for words, lie := range map[string]func(*Manifest){
		"counts, gaps or erasures": func(m *Manifest) { m.Gaps = nil },
		"is withheld":              func(m *Manifest) { m.Payloads = true },
		"contradicts itself":       func(m *Manifest) { m.Complete = false },
		"another ledger":           func(m *Manifest) { m.Tenant = "other" },
		"not proved to extend":     func(m *Manifest) { m.Previous = &Previous{Checkpoint: string(s.checkpoint(4))} },
	} {
		wantProblem(t, s.verify(t, s.resigned(s.bundles()["no payloads"], lie)), words)
	}
}

func TestKeys(t *testing.T) {
	s, old, stranger := newSample(), newKey(), newKey()
	files := s.resigned(s.bundle(everything, all...), func(m *Manifest) {
		m.Rotations = []ledger.Rotation{must(ledger.Rotate(old, s.key)), {OldKey: stranger.Public(), NewKey: s.key.Public(), Voucher: "trust me"}}
	})
	if report := must(Verify(t.Context(), files, Options{Key: old.Public()})); !report.OK {
		t.Errorf("the key before a rotation is refused: %v", report.Problems)
	}
	wantProblem(t, must(Verify(t.Context(), files, Options{Key: stranger.Public()})), "not signed with this key")
	wantProblem(t, must(Verify(t.Context(), s.bundle(everything, all...), Options{Key: newKey().Public()})), "before a key rotation")
	if _, err := Verify(t.Context(), s.resigned(files, func(m *Manifest) { m.Version = latestVersion + 1 }), Options{Key: s.key.Public()}); err == nil {
		t.Error("a newer format is judged")
	}
}

func TestAKeptCheckpoint(t *testing.T) {
	s, fork := newSample(), newSample()
	fork.key, fork.entries[0].Producer = s.key, "other"
	against := func(kept []byte) *Report {
		return must(Verify(t.Context(), s.bundles()["range"], Options{Key: s.key.Public(), Against: kept}))
	}
	for size := uint64(3); size <= 9; size++ {
		if report := against(s.checkpoint(size)); !report.OK || report.Continues != (size == 3) {
			t.Errorf("against size %d: %+v", size, report)
		}
		wantProblem(t, against(fork.checkpoint(size)), "history was rewritten")
	}
	wantProblem(t, against(s.checkpoint(2)), "the export between them is missing")
}

func TestAnEarlierExport(t *testing.T) {
	s := newSample()
	after := func(earlier Scope) *Report {
		return must(Verify(t.Context(), s.bundles()["range"], Options{Key: s.key.Public(), Against: s.checkpoint(3), Earlier: &earlier}))
	}
	if report := after(Scope{To: 3, Complete: true}); !report.OK || !report.Continues {
		t.Errorf("after a complete export: %+v", report)
	}
	wantProblem(t, after(Scope{To: 2, Complete: true}), "stopped before 2")
	wantProblem(t, after(Scope{To: 3}), "the earlier export was filtered")
}

func TestACopyInTextModeIsNamed(t *testing.T) {
	s := newSample()
	files := s.bundles()["range"]
	for name, file := range files {
		if name != VerdictsFile {
			wantProblem(t, s.verify(t, with(files, name, bytes.ReplaceAll(file.Data, []byte("\n"), []byte("\r\n")))), "line endings")
			wantProblem(t, s.verify(t, with(files, name, append([]byte("\uFEFF"), file.Data...))), "encoding")
		}
	}
}

func FuzzVerify(f *testing.F) {
	s := newSample()
	files := s.bundles()["range"]
	f.Add(files[EntriesFile].Data, files[EventsFile].Data, files[ProofFile].Data)
	f.Fuzz(func(t *testing.T, entries, events, proof []byte) {
		changed := s.resigned(with(with(with(files, EntriesFile, entries), EventsFile, events), ProofFile, proof), func(*Manifest) {})
		if s.verify(t, changed).OK && !slices.EqualFunc(bytes.Fields(events), bytes.Fields(files[EventsFile].Data), bytes.Equal) {
			t.Errorf("other events pass: %s", events)
		}
	})
}

func TestAnErasedEventsTimeMustBeItsOrders(t *testing.T) {
	s := newSample()
	s.entries[5].ErasedTime = s.entries[5].ErasedTime.Add(time.Nanosecond)
	if report := s.verify(t, s.bundle(everything, all...)); report.OK {
		t.Errorf("the bundle verifies: %+v", report)
	}
}
