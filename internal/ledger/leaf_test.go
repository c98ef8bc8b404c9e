package ledger

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"testing"
	"time"

	"github.com/backtrail/backtrail/schema"
)

// TestTheLeafIsAsTheManualSays spells out the bytes that doc.go specifies, with none of the package's code.
func TestTheLeafIsAsTheManualSays(t *testing.T) {
	key := bytes.Repeat([]byte{7}, 32)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("\x00\x00\x00\x04salt\x00\x00\x00\x04acme\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x05"))
	salts := string(mac.Sum(nil))
	envelope := sha256.Sum256([]byte(salts[:16] + `{"id":"a","content":null}`))
	payload := sha256.Sum256([]byte(salts[16:] + "\x00\x00\x00\x14\x00\x00\x00\x04" + `"hi"`))
	want := sha256.Sum256([]byte("\x00\x01" + "\x00\x00\x00\x04acme\x00\x00\x00\x07control\x00\x00\x00\x04gate\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x01\x00" + string(envelope[:]) + string(payload[:])))

	secret, _ := NewSecret(key)
	entry := Entry{
		Channel: schema.Channel{Tenant: "acme", Role: schema.Control, Producer: "gate"}, Position: 5,
		Received: time.Unix(0, 256), Bytes: []byte(`{"id":"a","content":"hi"}`),
	}
	ours := secret.Salts("acme", 5)
	for degree, left := range []string{`{"id":"a","content":"hi"}`, `{"id":"a","content":null}`, ""} {
		entry = entry.Erase(schema.Erasure(degree), ours)
		if got := entry.Leaf(entry.Digests(ours)); got != want || string(entry.Bytes) != left {
			t.Errorf("erased to degree %d, %q is left, and the leaf is %x, want %x", degree, entry.Bytes, got, want)
		}
	}
}
