package importer

import (
	"fmt"
	"strings"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/internal/ledger/wire"
	"github.com/backtrail/backtrail/schema"
)

// converterVersion must be raised by any release that turns the same log,
// transcript or trace into other bytes. The server then counts an event that an
// earlier version stored as reclassified, where it would else store a conflict.
const converterVersion = 1

// withConverter adds the name and the version of its converter to a converted event that has room.
func withConverter(item files.Item) []byte {
	if !item.Classified || item.Err != nil {
		return item.Bytes
	}
	name := strings.ToLower(strings.ReplaceAll(item.Format, " ", "-"))
	member := fmt.Sprintf(`,%q:"%s/%d"}`, wire.ConverterMember, name, converterVersion)
	if len(item.Bytes)+len(member) > schema.MaxEventBytes {
		return item.Bytes
	}
	open := len(item.Bytes) - 1
	return append(item.Bytes[:open:open], member...)
}
