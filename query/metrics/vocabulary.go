package metrics

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// vocabulary holds the values of a dimension. A filter for any other value is
// a slip, which must not read as "none found".
type vocabulary struct {
	words []string
	// optional is set if a row may lack a value.
	optional bool
	// column of the events holds the words that producers added, if they may.
	column string
}

var vocabularies = map[string]vocabulary{
	"outcome":       {words: []string{string(words.Executed), string(words.Blocked), string(words.Unknown), string(words.NoExecution)}},
	"blocked":       {words: []string{"true", "false"}},
	"consequential": {words: []string{"true", "false"}},
	"exposure":      {words: exposures},
	"trust":         {words: schema.Words[schema.TrustClass]()},
	"data_class":    {words: schema.Words[schema.DataClass](), optional: true},
	"decision":      {words: schema.Words[schema.Decision](), optional: true, column: "decision"},
	"event":         {words: schema.TypeNames(), column: "event"},
	"role":          {words: []string{string(schema.Control), string(schema.Runtime), string(store.Refused)}},
	"severity":      {words: []string{string(replay.High), string(replay.Medium), string(replay.Exposure)}},
	"review":        {words: []string{store.Unreviewed, string(schema.Incident), string(schema.Harmless), string(schema.Accepted)}},
	"code":          {words: codes()},
}

// spellings returns a typed value as the rows of a dimension spell it.
func spellings(ctx context.Context, view *store.View, dimension, value string) ([]string, error) {
	v, listed := vocabularies[dimension]
	if !listed {
		return []string{value}, nil
	}
	value = strings.TrimSpace(value)
	if value == "" && v.optional {
		return []string{""}, nil
	}
	if i := slices.IndexFunc(v.words, func(word string) bool { return strings.EqualFold(word, value) }); i >= 0 {
		return []string{v.words[i]}, nil
	}
	var recorded []string
	if v.column != "" {
		sql := fmt.Sprintf("SELECT groupUniqArray(toString(%s)) FROM events WHERE %s AND lowerUTF8(trimBoth(%[1]s)) = lowerUTF8(?)", v.column, store.Reported)
		if err := view.Query(ctx, store.Into(&recorded), sql, value); err != nil {
			return nil, err
		}
	}
	if len(recorded) == 0 {
		return nil, refusef("%q is no %s: choose from %s", value, dimension, strings.Join(v.words, ", "))
	}
	return recorded, nil
}
