package wire_test

import (
	"bytes"
	"testing"

	"github.com/backtrail/backtrail/internal/ledger/wire"
)

func FuzzSplit(f *testing.F) {
	f.Add([]byte("\uFEFF{\"a\":1}\r\n\n {\"b\":2}"), false)
	f.Add([]byte("{\n \"a\": 1\n}\n"), false)
	f.Add([]byte("{\n\"a\":1}"), true)
	f.Fuzz(func(t *testing.T, message []byte, alwaysLines bool) {
		visible := func(text []byte) []byte {
			return bytes.Join(bytes.FieldsFunc(text, func(r rune) bool { return bytes.ContainsRune([]byte(" \t\r\n"), r) }), nil)
		}
		var kept []byte
		for _, event := range wire.Split(message, alwaysLines) {
			if len(event) == 0 || !bytes.Equal(event, wire.Trim(event)) {
				t.Errorf("the event %q is blank or not trimmed", event)
			}
			kept = append(kept, visible(event)...)
		}
		if want := visible(bytes.TrimPrefix(message, []byte("\uFEFF"))); !bytes.Equal(kept, want) {
			t.Errorf("kept %q of %q", kept, want)
		}
	})
}
