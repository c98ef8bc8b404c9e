package toolset

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/backtrail/backtrail/ingest/internal/wildcard"
	"github.com/backtrail/backtrail/schema"
)

// Seen is what recorded calls show of a tool.
type Seen struct {
	Name string
	// Arguments holds the names of the arguments that it was given.
	Arguments []string
	Calls     int
	// Classed is set if all its calls have classes without an entry, as a coding agent's own tools do.
	Classed bool
}

const draftHeader = `A drafted entry assumes the worst. Review each one, then delete its DRAFT line.
  effect              read, mutate, or send (anything that leaves, a fetched URL too)
  destination_fields  the arguments that say where a call goes
  trust_class         of its results: external_data if an outsider can write any part, else verified_internal
  data_class          of its results: public, internal, confidential or secret`

var destinationName = regexp.MustCompile(`(?i)^(to|cc|bcc)$|(^|[_.-])(url|uri|host|domain|endpoint|webhook|recipient|participant|destination|channel|email|phone|iban|address)(e?s)?$`)

// Draft returns a commented YAML tools file. It keeps the entries and comments
// of existing, which may be nil, and adds the most cautious entry for each
// other tool that is not classed, with destination fields guessed from the arguments' names.
func Draft(existing *Set, seen []Seen) ([]byte, error) {
	document, tools := existing.copyDocument()
	seen = slices.SortedFunc(slices.Values(seen), func(a, b Seen) int { return strings.Compare(a.Name, b.Name) })
	seen = slices.CompactFunc(seen, func(a, b Seen) bool { return a.Name == b.Name })
	for _, tool := range seen {
		if _, listed := existing.Lookup(tool.Name); !listed && !tool.Classed {
			tools.Content = append(tools.Content, draftEntry(tool)...)
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, fmt.Errorf("write the tools file: %w", err)
	}
	return out.Bytes(), encoder.Close()
}

// copyDocument returns a document, and the mapping in it that takes new entries.
func (s *Set) copyDocument() (document, tools *yaml.Node) {
	key := scalar("tools")
	tools = &yaml.Node{Kind: yaml.MappingNode}
	document = &yaml.Node{Kind: yaml.DocumentNode, HeadComment: draftHeader}
	document.Content = []*yaml.Node{{Kind: yaml.MappingNode, Content: []*yaml.Node{key, tools}}}
	if s == nil {
		return document, tools
	}
	document.HeadComment, document.FootComment = s.document.HeadComment, s.document.FootComment
	top, others := document.Content[0], 0
	for section := range slices.Chunk(s.document.Content[0].Content, 2) {
		if section[0].Value == "tools" {
			key.HeadComment, key.FootComment = section[0].HeadComment, section[0].FootComment
			tools.Content, others = slices.Clone(section[1].Content), len(top.Content)
		} else { // in the file's order, since an alias must follow its anchor
			top.Content = slices.Insert(top.Content, others, section...)
		}
	}
	if firstLine, _, _ := strings.Cut(draftHeader, "\n"); !strings.Contains(document.HeadComment, firstLine) {
		document.HeadComment = strings.TrimSpace(document.HeadComment + "\n" + draftHeader)
	}
	return document, tools
}

// draftEntry returns a key and its value. Names are recorded text, so the
// comment quotes them.
func draftEntry(tool Seen) []*yaml.Node {
	arguments := slices.Compact(slices.Sorted(slices.Values(tool.Arguments)))
	destinations := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, name := range arguments {
		if destinationName.MatchString(name) && len(name) <= schema.MaxIDBytes {
			destinations.Content = append(destinations.Content, scalar(name))
		}
	}
	key := scalar(tool.Name)
	if strings.Contains(tool.Name, "*") {
		key = scalar(wildcard.Quote(tool.Name))
	}
	key.HeadComment = fmt.Sprintf("DRAFT: calls seen: %d; arguments: %+q", tool.Calls, arguments)
	return []*yaml.Node{key, {Kind: yaml.MappingNode, Content: []*yaml.Node{
		scalar("effect"), scalar(string(schema.EffectSend)),
		scalar("destination_fields"), destinations,
		scalar("trust_class"), scalar(string(schema.TrustExternalData)),
		scalar("data_class"), scalar(string(schema.DataConfidential)),
	}}}
}

var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

func scalar(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	if !plainName.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
