package ledger_test

import (
	"bytes"
	"cmp"
	"testing"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/schema"
)

// FuzzScan holds a scan against the parser of events: whatever that
// reads as a payload, an erasure must take.
func FuzzScan(f *testing.F) {
	f.Add([]byte(`{"event":"security_decision","id":7,"operation_id":"o","decision":"DENY","c\u006fntent":{"id":"x"}, "input" : [1]}`))
	f.Add([]byte(`{"event":"x","content":null,"content":"twice"}`))
	f.Add([]byte(`{"id":"a","input":`))
	f.Fuzz(func(t *testing.T, data []byte) {
		scanned := ledger.Scan(data)
		envelope := scanned.Envelope()
		if again := ledger.Scan(envelope); again.HasPayload() || again.ID != scanned.ID || !scanned.HasPayload() && !bytes.Equal(envelope, data) {
			t.Errorf("the envelope is %q", envelope)
		}
		if _, err := schema.Parse(data); err != nil {
			return
		}
		erased, err := schema.Parse(envelope)
		if err != nil {
			t.Fatalf("the envelope %q is not valid: %v", envelope, err)
		}
		decision, _ := erased.(*schema.SecurityDecision)
		if len(erased.Common().Content)+len(cmp.Or(decision, new(schema.SecurityDecision)).Input) > 0 {
			t.Errorf("the envelope %q has a payload", envelope)
		}
	})
}

// FuzzSavedCheckpoint checks that no change to a file makes another checkpoint pass.
func FuzzSavedCheckpoint(f *testing.F) {
	private, _ := ledger.GenerateKey(bytes.NewReader(make([]byte, 32)), "site")
	key, err := ledger.ParseSigningKey(private)
	if err != nil {
		f.Fatal(err)
	}
	want := ledger.Checkpoint{Origin: ledger.Origin{Installation: "site", Tenant: "acme"}, Size: 12}
	note, _ := want.Sign(key)
	f.Add(note)
	f.Add(bytes.ReplaceAll(note, []byte("\n"), []byte("\r\n")))
	f.Add(bytes.Replace(note, []byte("\n12\n"), []byte("\n13\n"), 1))
	f.Add([]byte(`{"checkpoint":"` + string(bytes.ReplaceAll(note, []byte("\n"), []byte(`\n`))) + `"}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		signed, err := ledger.CheckpointFromFile(file)
		if err != nil {
			return
		}
		if got, _, err := ledger.OpenCheckpoint(signed, want.Origin, key.Public()); err == nil && got != want {
			t.Errorf("%+v passed, and was never signed", got)
		}
	})
}
