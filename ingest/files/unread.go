package files

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/ingest/internal/agentlog"
	"github.com/backtrail/backtrail/ingest/internal/chat"
)

// unread holds the start of a file whose format is not known yet. It may turn
// out to be bad events, lines of a log, or a file that needs just one message.
type unread struct {
	records []record
	bytes   int
	// dropped counts the records past the limit, of which the first is on droppedLine.
	dropped, droppedLine int
}

func (f *file) hold(rec record) {
	const mostRecords, mostBytes = 10_000, 64 << 20
	u := &f.unread
	full := len(u.records) >= mostRecords || u.bytes >= mostBytes
	if full && u.dropped == 0 && !slices.ContainsFunc(u.records, isObject) {
		f.releaseUnread() // each is broken, and gets its own reason
		full = false
	}
	if !full || errors.As(rec.err, new(*ReadError)) {
		u.records, u.bytes = append(u.records, rec), u.bytes+len(rec.data)
	} else if u.dropped++; u.dropped == 1 {
		u.droppedLine = rec.line
	}
}

func isObject(rec record) bool { return rec.err == nil && isJSON(rec.data) }

// releaseUnread reads the held records as the format that the file has turned out to have.
func (f *file) releaseUnread() {
	for _, rec := range f.unread.records {
		if f.line = rec.line; f.log != nil {
			f.logLine(rec)
		} else {
			f.convert(unknownFormat, rec)
		}
	}
	if n := f.unread.dropped; n > 0 {
		f.refuse(record{line: f.unread.droppedLine, err: fmt.Errorf("%d more objects from here on are broken or of no known format", n)})
	}
	f.unread = unread{}
}

// finishUnread ends a file in which nothing was of a known format. Its objects
// are not quarantined: they are not events, and may be anyone's secrets.
func (f *file) finishUnread() {
	held := f.unread.records
	if len(held) == 0 || f.salvage(held[0]) {
		return
	}
	i := slices.IndexFunc(held, isObject)
	if i < 0 {
		f.releaseUnread()
		return
	}
	f.refuse(record{line: held[i].line, err: unknownFormatError(held[i].data, len(held)+f.unread.dropped)})
	if last := held[len(held)-1]; errors.As(last.err, new(*ReadError)) {
		f.refuse(last)
	}
}

func unknownFormatError(object []byte, count int) error {
	const mostNames = 8
	names := slices.Sorted(maps.Keys(agentlog.ObjectOf(object)))
	seen := "an object"
	if count > 1 {
		seen = fmt.Sprintf("%d objects, the first", count)
	}
	seen += fmt.Sprintf(" with the members %.40q", names[:min(len(names), mostNames)])
	if len(names) > mostNames {
		seen += " and more"
	}
	supported := []string{`events ("event" is required)`}
	for _, log := range agentlog.Formats() {
		supported = append(supported, log.Name)
	}
	supported = append(supported, `transcripts ({"messages": [...]}, or a list of messages)`)
	supported = append(supported, chat.Frameworks()...)
	supported = append(supported, "OTLP traces", "OPA and Cerbos decision logs")
	return fmt.Errorf("the file's format is not known: it holds %s. These are read: %s", seen, strings.Join(supported, ", "))
}
