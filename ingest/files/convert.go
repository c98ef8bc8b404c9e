package files

import (
	"errors"
	"unicode/utf8"

	"github.com/backtrail/backtrail/ingest/internal/cerbos"
	"github.com/backtrail/backtrail/ingest/opa"
	"github.com/backtrail/backtrail/ingest/otlp"
)

// notImportable ends the refusal of an export.
const notImportable = "which cannot be imported: its events would lose their roles, producers and times of receipt; import the producers' own files"

// convert yields the items of a record that stands alone, as a line of an agent's log does not.
func (f *file) convert(kind format, rec record) {
	switch {
	case f.list != nil:
		f.listEntry(rec)
		return
	case rec.err != nil:
	case kind == nativeEvent:
		f.event(rec)
	case kind == ledgerEntry:
		rec = record{line: rec.line, err: errors.New("this is a line of a Backtrail export, " + notImportable)}
	default:
		if rec.err = checkText(rec); rec.err == nil {
			rec.err = f.convertForeign(kind, rec)
		}
	}
	if rec.err != nil {
		f.refuse(rec)
	}
}

func (f *file) event(rec record) {
	for _, nearMiss := range f.spelling.Check(rec.data) {
		f.warn(nearMiss)
	}
	rec.data = f.redactorIfAsked().JSON(rec.data)
	item := f.native(rec)
	item.Format, item.Redactable = "events", f.hasSecret(rec.data)
	f.send(item)
}

func (f *file) convertForeign(kind format, rec record) error {
	switch kind {
	case agentTranscript:
		return f.convertTranscript(rec)
	case opaLog:
		return f.convertOPA(rec)
	case cerbosLog:
		f.convertCerbos(rec)
		return nil
	case otlpTraces:
		return f.convertOTLP(rec)
	}
	return errors.New(`"event" is required, or "messages" for a transcript, "decision_id" for an OPA decision or "resourceSpans" for OTLP`)
}

func (f *file) sendEvents(line int, format string, classified bool, events [][]byte) {
	for _, event := range events {
		item := f.native(record{line: line, data: event})
		item.Format, item.Classified, item.Redactable = format, classified, !classified
		f.send(item)
	}
}

// checkText finds what a converter would word badly, or repair unseen.
func checkText(rec record) error {
	if !utf8.Valid(rec.data) {
		return errors.New("invalid UTF-8: save the file as UTF-8")
	}
	if isJSON(rec.data) {
		return nil
	}
	return syntaxError(rec.line, rec.data)
}

func (f *file) convertOPA(rec record) error {
	event, err := f.options.OPA.Convert(rec.data)
	if errors.Is(err, opa.ErrNotDecision) {
		f.passedOver["lines of OPA's log that are not decisions"]++
		return nil
	}
	if err == nil {
		f.sendEvents(rec.line, "OPA", false, [][]byte{f.redactorIfAsked().JSON(event)})
	}
	return err
}

// convertCerbos quarantines nothing, since a refused entry still has its secrets.
func (f *file) convertCerbos(rec record) {
	events, err := cerbos.Convert(f.redactor.JSON(rec.data))
	f.sendEvents(rec.line, "Cerbos", false, events)
	if errors.Is(err, cerbos.ErrNotDecision) {
		f.passedOver["entries of Cerbos's log that are not decisions"]++
	} else if err != nil {
		f.refuse(record{line: rec.line, err: err})
	}
}

func (f *file) convertOTLP(rec record) error {
	traces, err := otlp.DecodeJSON(f.redactorIfAsked().JSON(rec.data))
	if err != nil {
		return err
	}
	result := f.spans.Convert(f.options.OTLP, traces, f.tools)
	if result.Ignored > 0 {
		f.passedOver["spans that are not about an agent"] += result.Ignored
	}
	f.sendEvents(rec.line, "OTLP traces", true, result.Events)
	for _, err := range result.Rejected {
		f.refuse(record{line: rec.line, err: err})
	}
	return nil
}
