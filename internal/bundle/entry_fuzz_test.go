package bundle

import (
	"bytes"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/schema"
)

// FuzzEntryLines checks that two lines give the leaf of an event only if they give its bytes.
func FuzzEntryLines(f *testing.F) {
	original := Item{Entry: ledger.Entry{
		Channel: schema.Channel{Tenant: "acme", Role: schema.Control, Producer: "gate"}, Position: 3, Received: time.Unix(1e9, 0),
		Bytes: []byte("{\r\n\"event\": \"x\", \"content\": 1}"),
	}}
	original.hash()
	var seed entry
	line := original.encode(&seed)
	described, _ := json.Marshal(seed)
	f.Add(described, line)
	f.Add([]byte(`{"erased":"event","lf":[-1,99]}`), []byte(`{"backtrail_absent":"erased"}`))
	f.Fuzz(func(t *testing.T, described, line []byte) {
		var e entry
		if json.Unmarshal(described, &e) != nil {
			return
		}
		item, err := e.decode("acme", bytes.Clone(line))
		if err == nil && item.leaf == original.leaf && item.Erased == schema.Intact && !bytes.Equal(item.Bytes, original.Bytes) {
			t.Errorf("%q has the leaf of %q", item.Bytes, original.Bytes)
		}
	})
}
