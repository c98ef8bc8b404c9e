package store

import (
	"strings"
	"time"

	"github.com/backtrail/backtrail/internal/store/phrase"
	"github.com/backtrail/backtrail/schema"
)

// The conditions in this file pass over most rows, and keep some that do not match.
// The caller checks each row that is left.

// MayContain chooses the valid events that may have one of some phrases.
func MayContain(phrases ...*phrase.Phrase) Condition {
	const mostPatterns = 8 // keeps a query's text under its cap
	if len(phrases) > mostPatterns {
		return AllOf()
	}
	return AnyOf(pluck(phrases, func(p *phrase.Phrase) Condition { return where("match(raw, ?)", p.Pattern()) })...)
}

// MayContainSecret is [MayContain] for one phrase that stays out of the query's text,
// which an external ClickHouse logs. A query may use it once.
func MayContainSecret(p *phrase.Phrase) Condition {
	return where("match(raw, assumeNotNull((SELECT * FROM phrase)))", stringSet("phrase", []string{p.Pattern()}))
}

// MayHavePayload chooses the producers' events that were received by a time, and may still have a payload.
func MayHavePayload(receivedBy time.Time) Condition {
	// A member's name may be written with escapes.
	return where(`erased = 0 AND role != 'system' AND received <= fromUnixTimestamp64Nano(toInt64(?))
		AND (quarantine != '' OR multiSearchAny(raw, ?))`, receivedBy.UnixNano(), []string{`"content"`, `"input"`, `\u00`})
}

// indexed are the fields that the look-up table finds events by.
var indexed = map[string]schema.KeyKind{"id": schema.ByID, "session_id": schema.BySession, "operation_id": schema.ByOperation}

// MayHaveField chooses the events in which a field may have a value.
func (v *View) MayHaveField(name, value string) Condition {
	if kind, ok := indexed[name]; ok {
		key := v.HashKey(schema.Key{Kind: kind, Value: value})
		return where("position IN (SELECT position FROM lookup WHERE key = ?)", key)
	}
	switch name {
	case "principal", "producer", "role":
		return where(name+" = ?", value)
	case "source_id":
		value, _, _ = strings.Cut(value, "(") // the rest may be a mask
	}
	if text, err := phrase.New(value); err == nil {
		return MayContain(text)
	}
	return AllOf()
}
