package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

const (
	mostTraced   = 3
	mostExcerpts = 2
	pathEnds     = 4 // nodes shown at each end of a long path
)

// sources traces the top source to the action, and the next ones that supplied
// arguments as far as a node already shown. It lists the rest.
func sources(e *replay.Explanation) string {
	if len(e.Lineage.Nodes) == 0 {
		return label("lineage") + Faint.Paint(absence(e)) + "\n"
	}
	if isConversation(e) {
		return read(e.Sources)
	}
	t := tracer{nodes: map[string]*replay.Node{}, inferred: map[[2]string]bool{}, shown: map[string]bool{}}
	for i := range e.Lineage.Nodes {
		t.nodes[e.Lineage.Nodes[i].ID] = &e.Lineage.Nodes[i]
	}
	for _, edge := range e.Lineage.Edges {
		if edge.Inferred {
			t.inferred[[2]string{edge.From, edge.To}] = true
		}
	}
	var sections []string
	var rest []replay.Origin
	for i, source := range e.Sources {
		if i == 0 || len(source.Matches) > 0 && len(sections) < mostTraced {
			sections = append(sections, t.trace(source))
		} else {
			rest = append(rest, source)
		}
	}
	if len(e.Sources) == 0 {
		sections = append(sections, label("sources")+Warning.Paint("none is recorded: every path ends in a gap")+"\n")
	}
	return join("\n", append(sections, t.list(rest))...)
}

type tracer struct {
	nodes    map[string]*replay.Node
	inferred map[[2]string]bool
	shown    map[string]bool
}

func (t *tracer) trace(source replay.Origin) string {
	var out strings.Builder
	out.WriteString(indent + join("  ", t.node(source.ID), gave(source)) + "\n")
	path := t.untilShown(source.Path)
	out.WriteString(supplied(source, indent+cmp.Or(when(len(path) > 1, "│  "), "   ")))
	margin := indent
	step := func(painted string) {
		out.WriteString(margin + "└▶ " + painted + "\n")
		margin += "   "
	}
	if source.PathOmitted > 0 {
		step(Faint.Paint("… " + words.Count(source.PathOmitted, "node")))
	}
	for i := 1; i < len(path); i++ {
		if skipped := len(path) - 2*pathEnds; i == pathEnds && skipped > 1 {
			step(Faint.Paint("… " + words.Count(skipped, "node")))
			i += skipped
		}
		link := Warning.Paint(when(t.inferred[[2]string{path[i-1], path[i]}], "  (inferred link)"))
		if t.shown[path[i]] {
			step(Faint.Paint("joins "+path[i]+", above") + link)
		} else {
			step(t.node(path[i]) + link)
		}
	}
	return out.String()
}

func (t *tracer) untilShown(path []string) []string {
	if len(path) > 1 {
		if i := slices.IndexFunc(path[1:], func(id string) bool { return t.shown[id] }); i >= 0 {
			return path[:i+2]
		}
	}
	return path
}

// gave says whether a source gave the instruction, the destination or the data.
func gave(source replay.Origin) string {
	tone := Plain
	if source.TrustClass.Untrusted() {
		tone = Warning
	}
	return tone.Paint(after("gave", each(source.Supplied, func(s replay.Supply) string { return "the " + string(s) })))
}

// supplied quotes the excerpts of a source's best matches, and names the other arguments.
func supplied(source replay.Origin, margin string) string {
	var out strings.Builder
	var others []string
	for i, match := range source.Matches {
		if i >= mostExcerpts {
			others = append(others, Clip(match.Field, 60))
			continue
		}
		tone, untrusted := Plain, source.TrustClass.Untrusted()
		if untrusted && !match.AlsoTrusted {
			tone = Warning
		}
		notes := join(", ", when(match.Destination, "a destination"), when(untrusted && match.AlsoTrusted, "also in a trusted source"))
		out.WriteString(margin + tone.Paint("supplied "+Clip(match.Field, 60)+inBrackets(notes)+":") + "\n")
		for line := range strings.Lines(wrap("", `"`+Clip(match.Excerpt, 400)+`"`)) {
			out.WriteString(margin + indent + line)
		}
	}
	return out.String() + when(len(others) > 0, margin+"also supplied "+list(others)+"\n")
}

func (t *tracer) node(id string) string { return join("  ", t.cells(id)...) }

func (t *tracer) cells(id string) []string {
	t.shown[id] = true
	node := t.nodes[id]
	if node == nil {
		return []string{Warning.Paint("gap"), Escape(id)}
	}
	name := Clip(node.Label, 72)
	if node.Label == node.Summary && name != "" {
		name = `"` + Clip(node.Label, 56) + `"`
	}
	return []string{
		Strong.Paint(Clip(string(node.Kind), 24)), when(node.Label != id, name) + Warning.Paint(when(node.Erased, " (content erased)")),
		trustOf(node), Faint.Paint(id),
	}
}

func trustOf(node *replay.Node) string {
	tone := Good
	if node.EffectiveTrust.Untrusted() {
		tone = Bad
	}
	claimed := node.TrustClass != node.EffectiveTrust && node.TrustClass != schema.TrustGenerated
	note := cmp.Or(after("promoted by", node.PromotedBy), when(claimed, "own class: "+string(node.TrustClass)))
	return tone.Paint(string(node.EffectiveTrust)) + Escape(inBrackets(note))
}

func (t *tracer) list(rest []replay.Origin) string {
	if len(rest) == 0 {
		return ""
	}
	table := Table{Indent: indent}
	for _, source := range rest[:min(len(rest), mostListed)] {
		table.paintedRow(append(t.cells(source.ID), gave(source))...)
	}
	return indent + Faint.Paint("also in the lineage:") + "\n" + table.painted() + more(len(rest)-mostListed, "source")
}
