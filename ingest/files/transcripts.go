package files

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/chat"
)

// convertTranscript returns an error only if the record is to be quarantined.
func (f *file) convertTranscript(rec record) error {
	transcript, err := chat.Read(rec.data, stem(f.path), f.tools)
	if err != nil && transcript.Format == chat.Plain {
		return err
	}
	f.sendTranscript(rec.line, transcript, err)
	return nil
}

// sendTranscript quarantines nothing, since a refused transcript still has its secrets.
func (f *file) sendTranscript(line int, transcript chat.Transcript, err error) {
	if err == nil {
		redactor := f.redactor
		if transcript.Format == chat.Plain {
			redactor = f.redactorIfAsked()
		}
		var events [][]byte
		events, err = transcript.Events(redactor)
		f.sendEvents(line, transcript.Format, true, events)
	}
	if err != nil {
		f.refuse(record{line: line, err: err})
	}
}

// maxListBytes bounds a bare list, which is held until it ends because its digest names it.
const maxListBytes = 4 * maxRecordBytes

// messageList is a bare list of messages that is being read: an array, or a run of lines.
type messageList struct {
	chat.List
	line, array, bytes int
	// cut is the latest record if it ends early. That is no fault if it is the last.
	cut *record
}

func (f *file) openList(first record) {
	f.list = &messageList{List: chat.List{Growing: first.array == 0}, line: first.line, array: first.array}
}

func (f *file) loseEntry(rec record) {
	f.refuse(record{line: rec.line, err: rec.err})
	f.list.Lost()
}

func (f *file) listEntry(rec record) {
	if cut := f.list.cut; cut != nil {
		f.list.cut = nil
		f.loseEntry(*cut)
	}
	if f.list.array != rec.array && rec.err == nil {
		f.closeList()
		f.openList(rec)
	}
	if rec.err == nil && !jsontext.Value(rec.data).IsValid() {
		// Half of an escaped character, or a byte that is not UTF-8, becomes U+FFFD.
		if repaired, err := jsontext.AppendFormat(nil, rec.data, jsontext.AllowInvalidUTF8(true)); err == nil {
			rec.data = repaired
		} else if rec.err = syntaxError(rec.line, rec.data); rec.err == nil {
			rec.err = err
		}
	}
	switch f.list.bytes += len(rec.data); {
	case f.list.bytes > maxListBytes:
		f.list.List = chat.List{}
	case rec.err == nil && f.list.Add(rec.data):
	case rec.err == nil && !chat.SeemsToCall(rec.data):
		f.passedOver["objects among the messages that have no role or type"]++
	case rec.err == nil:
		f.loseEntry(record{line: rec.line, err: errors.New(`the object seems to hold a tool call, and has no "role" or "type"`)})
	case endsEarly(rec):
		f.list.cut = &rec
	default:
		f.loseEntry(rec)
	}
}

func (f *file) closeList() {
	list, line := f.list, f.line
	if list == nil {
		return
	}
	f.list, f.line = nil, list.line
	if list.cut != nil {
		f.warn("the list of messages is cut short, or still being written: what is whole was read")
	}
	if list.bytes > maxListBytes {
		f.refuse(record{line: list.line, err: fmt.Errorf("the list of messages is over %d MiB: split the file", maxListBytes>>20)})
	}
	list.Read(stem(f.path), f.tools, func(transcript chat.Transcript, err error) { f.sendTranscript(list.line, transcript, err) })
	f.line = line
}
