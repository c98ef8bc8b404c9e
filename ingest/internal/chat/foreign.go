package chat

import (
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
)

var (
	toolBlock     = regexp.MustCompile(`(?i)^tool[-_]|(tool|function)[-_]?(use|call|result|response|invocation|output)`)
	documentBlock = regexp.MustCompile(`(?i)^(search_?result|document|(input_)?file|resource(_link)?|source(-url|-document)?|text-plain)$`)
)

// foreignKind names a block that is not its speaker's own words: a document, or
// a call or a result in a shape that is not read. It is empty for any other.
// A block without a type is known by its members, as Bedrock's are.
func foreignKind(block jsontext.Value) string {
	names := []string{blockType(block)}
	var members map[string]jsontext.Value
	if names[0] == "" && block.Kind() == '{' && json.Unmarshal(block, &members) == nil {
		names = slices.Sorted(maps.Keys(members))
	}
	for _, name := range names {
		if (toolBlock.MatchString(name) || documentBlock.MatchString(name)) && (members == nil || first(members[name]) != nil) {
			return name
		}
	}
	return ""
}

// foreign returns such a block as a source of its own, and warns once of each kind.
func (r *reader) foreign(kind string, block jsontext.Value) step {
	if documentBlock.MatchString(kind) {
		r.warnOnce("a %.60q block is not its speaker's own words: it is kept as a source of unknown trust", kind)
	} else {
		r.warnOnce("%.60q is in a shape that is not read, so a tool call in it gives no operation: "+
			"it is kept as a source of unknown trust", kind)
	}
	return said(conversation.Other, block)
}

var (
	// callMark matches a member or a type that is named as tool calls are. It does not match inside a string.
	callMark = regexp.MustCompile(`(?i)[{,]\s*"(?:(?:tool|function)[-_]?(?:call|use|invocation)s?"\s*:[\s\[]*\{\s*"|` +
		`(?:type|part_kind)"\s*:\s*"[\w-]*(?:tool|function)[-_]?(?:call|use|invocation)[\w-]*")`)
	resultMark = regexp.MustCompile(`(?i)output|result|response`)
)

// SeemsToCall reports whether JSON holds something that is named as tool calls are.
func SeemsToCall(data []byte) bool {
	return slices.ContainsFunc(callMark.FindAll(data, -1), func(mark []byte) bool { return !resultMark.Match(mark) })
}
