package files

import (
	"github.com/backtrail/backtrail/ingest/internal/agentlog"
	"github.com/backtrail/backtrail/ingest/internal/cerbos"
	"github.com/backtrail/backtrail/ingest/internal/chat"
)

// refuse reports a record, and sends for quarantine what may be kept of it.
func (f *file) refuse(rec record) {
	rec.data = f.forQuarantine(rec.data)
	f.send(f.native(rec))
}

// forQuarantine returns nil for a record of a format whose secrets are replaced,
// since they cannot be found for sure in broken text. A record may break before
// it shows its format, so only an event keeps the secrets that can be found.
func (f *file) forQuarantine(data []byte) []byte {
	if data == nil || f.redactor == nil {
		return data
	}
	head := agentlog.HeadOf(data)
	switch isEvent := head.Has("event"); {
	case isEvent && f.options.Secrets != RedactSecrets:
		return data
	case !isEvent && (agentlog.Recognize(head) != nil || cerbos.Recognize(data) || chat.ShowsFramework(data)):
		return nil
	}
	return []byte(f.redactor.Text(string(data)))
}
