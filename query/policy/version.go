package policy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// ErrUnpublished is wrapped by the error about a version whose text is not on record.
var ErrUnpublished = errors.New("has not been published")

const mostOtherTexts = 10

// Published returns the latest publication of a version, and its event.
func Published(ctx context.Context, view *store.View, policyID, version string) (*api.PolicyVersion, *schema.PolicyPublished, error) {
	policyID = cmp.Or(policyID, schema.DefaultPolicy)
	found, err := view.Lookup(ctx, []schema.Key{schema.PolicyVersionKey(policyID, version)})
	if err != nil {
		return nil, nil, err
	}
	var changes []api.PolicyChange
	events := map[uint64]*schema.PolicyPublished{}
	for _, record := range found[0] {
		if change, ok := publicationOf(record); ok && change.Change == api.ChangePublished {
			changes, events[record.Position] = append(changes, change), record.Event.(*schema.PolicyPublished)
		}
	}
	if len(changes) == 0 {
		return nil, nil, fmt.Errorf(`the version %q of the policy %q %w: "backtrail policy history" lists those that have`, version, policyID, ErrUnpublished)
	}
	slices.SortStableFunc(changes, byTime)
	markConflicts(changes)
	latest := changes[len(changes)-1]
	shown := &api.PolicyVersion{PolicyChange: latest, Files: filesOf(events[latest.Position])}
	for _, c := range slices.Backward(changes) {
		listed := c.Digest == latest.Digest || slices.ContainsFunc(shown.Others, func(o api.PolicyVersion) bool { return o.Digest == c.Digest })
		if !listed && len(shown.Others) < mostOtherTexts {
			shown.Others = append(shown.Others, api.PolicyVersion{PolicyChange: c, Files: filesOf(events[c.Position])})
		}
	}
	return shown, events[latest.Position], nil
}

// filesOf returns all that the digest covers.
func filesOf(policy *schema.PolicyPublished) (files []api.PolicyFile) {
	for _, name := range slices.Sorted(maps.Keys(policy.Modules)) {
		files = append(files, api.PolicyFile{Name: name, Text: policy.Modules[name]})
	}
	add := func(name string, present bool, text string) {
		if present {
			files = append(files, api.PolicyFile{Name: name, Text: text})
		}
	}
	add("(data)", len(policy.Data) > 0, asLines(policy.Data))
	add("(schema)", len(policy.Schema) > 0, asLines(policy.Schema))
	add("(query)", policy.Query != "", policy.Query+"\n")
	var edges []byte
	for _, edge := range policy.ForbiddenEdges {
		edges = fmt.Appendf(edges, "%q -> %q\n", edge[0], edge[1])
	}
	add("(forbidden_edges)", policy.ForbiddenEdges != nil, string(edges))
	return files
}

// asLines returns a string's own text, and other JSON with one sorted member on each line.
func asLines(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	value = value.Clone()
	_ = value.Format(jsontext.ReorderRawObjects(true)) // it was parsed before
	_ = value.Indent(jsontext.WithIndent("  "))
	return string(value) + "\n"
}

// Diff compares the latest publications of two versions.
func Diff(ctx context.Context, view *store.View, which api.PolicyDiffRequest) (*api.PolicyDiff, error) {
	from, _, err := Published(ctx, view, which.PolicyID, which.From)
	if err != nil {
		return nil, err
	}
	to, _, err := Published(ctx, view, which.PolicyID, which.To)
	if err != nil {
		return nil, err
	}
	result := &api.PolicyDiff{From: from.PolicyChange, To: to.PolicyChange, Caveat: caveat(from.PolicyChange, to.PolicyChange)}
	before, after := textsOf(from.Files), textsOf(to.Files)
	for _, name := range slices.Sorted(maps.Keys(textsOf(slices.Concat(from.Files, to.Files)))) {
		older, was := before[name]
		newer, is := after[name]
		file := api.FileDiff{Name: name, Change: "changed", Hunks: hunks(older, newer)}
		switch {
		case !was:
			file.Change = "added"
		case !is:
			file.Change = "removed"
		case older == newer:
			continue
		}
		result.Files = append(result.Files, file)
	}
	return result, nil
}

// caveat says why a comparison of the latest publications may not be one of what the gate ran.
func caveat(sides ...api.PolicyChange) string {
	var sentences []string
	for _, side := range slices.Compact(sides) {
		if side.WithoutText {
			sentences = append(sentences, side.Version+" was published without its text, so what changed is not known.")
		}
		if side.Conflicting {
			sentences = append(sentences, side.Version+" was published with several texts, and only the latest is compared.")
		}
	}
	return strings.Join(sentences, " ")
}

// textsOf joins files of one name, so that a module named "(data)" cannot hide the data.
func textsOf(files []api.PolicyFile) map[string]string {
	texts := map[string]string{}
	for _, file := range files {
		texts[file.Name] += file.Text
	}
	return texts
}

func hunks(older, newer string) string {
	_, rest, _ := bytes.Cut(diff.Diff("a", []byte(older), "b", []byte(newer)), []byte("+++ b\n"))
	return string(rest)
}
