package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// ClassedBy names the published tools file that classed a call.
type ClassedBy struct {
	Ref
	Version string `json:"version"`
	// Entry is the name or the pattern that matched the tool.
	Entry string `json:"entry"`
}

// toolClasses applies the last published [schema.ToolClasses] to records as they are
// read, so that no rule needs to know of it.
type toolClasses struct {
	// record is the last publication. It is nil if there is none.
	record *schema.Record
	// table is nil if there is none, or if record is erased or cannot be read, which fault then says.
	table *schema.ToolClasses
	fault error

	// byTool has the entry that matches each tool met so far, and toolOf the tool of each action id.
	byTool map[string]*schema.ToolClass
	toolOf map[string]string
	// copies holds the reclassed records by position.
	copies map[uint64]*schema.Record
}

// newToolClasses takes what [schema.ToolsKey] finds.
func newToolClasses(published []*schema.Record) *toolClasses {
	t := &toolClasses{}
	if len(published) == 0 {
		return t
	}
	t.record = published[len(published)-1]
	t.table, t.fault = t.record.ToolClasses()
	t.byTool, t.toolOf, t.copies = map[string]*schema.ToolClass{}, map[string]string{}, map[uint64]*schema.Record{}
	return t
}

// entry returns the entry for a tool, or nil.
func (t *toolClasses) entry(tool string) *schema.ToolClass {
	if t.table == nil || tool == "" {
		return nil
	}
	found, known := t.byTool[tool]
	if !known {
		if i := slices.IndexFunc(t.table.Tools, func(c schema.ToolClass) bool {
			return c.Pattern.Match(tool) || c.Pattern == nil && c.Name == tool
		}); i >= 0 {
			found = &t.table.Tools[i]
		}
		t.byTool[tool] = found
	}
	return found
}

// importedTool returns the tool of an action that a converter made, and "" for any other record.
// Not all such events name their converter, so those of transcripts and spans are known by their ids.
func importedTool(record *schema.Record) string {
	e, ok := record.Event.(*schema.Provenance)
	if !ok || e.Kind != schema.KindAction {
		return ""
	}
	ofTranscript := e.ID == e.OperationID && strings.HasPrefix(e.ID, e.SessionID+"/call-")
	ofSpan := e.TraceID != "" && strings.HasPrefix(e.ID, e.TraceID+"/")
	if ofTranscript || ofSpan || e.AgentFields().Converter != "" {
		return e.Operation
	}
	return ""
}

// callID returns the id of the node that a record would be the result of, or "".
func callID(record *schema.Record) string {
	if e, ok := record.Event.(*schema.Provenance); ok && e.Kind == schema.KindSource && len(e.DerivedFrom) == 1 {
		return e.DerivedFrom[0]
	}
	return ""
}

// reclass returns the results of a look-up with the published classes. It costs a
// round trip if they hold results of calls that it has not met.
func (l *ledger) reclass(results [][]*schema.Record) [][]*schema.Record {
	t := l.tools
	if t.table == nil {
		return results
	}
	var calls []schema.Key
	for _, records := range results {
		for _, record := range records {
			id := callID(record)
			if _, met := t.toolOf[id]; id != "" && !met {
				t.toolOf[id], calls = "", append(calls, keyOf(schema.ByID, id))
			}
		}
	}
	if len(calls) > 0 {
		for i, records := range l.read(l.source.Lookup, calls) {
			if len(records) > 0 { // the first counts, so that no later record can rename the tool
				t.toolOf[calls[i].Value] = importedTool(records[0])
			}
		}
	}
	return each(results, func(records []*schema.Record) []*schema.Record { return each(records, t.classed) })
}

// classed returns the record, or a copy that has the published classes.
func (t *toolClasses) classed(record *schema.Record) *schema.Record {
	if known := t.copies[record.Position]; known != nil {
		return known
	}
	class := t.entry(cmp.Or(importedTool(record), t.toolOf[callID(record)]))
	if class == nil {
		return record
	}
	changed, node := *record, *record.Event.(*schema.Provenance)
	switch {
	case class.AtLeast:
		tighten(&node, class)
	case node.Kind == schema.KindAction:
		node.Effect, node.DestinationFields = class.Effect, class.DestinationFields
	default:
		node.TrustClass, node.DataClass = cmp.Or(class.TrustClass, schema.TrustUnknown), class.DataClass
	}
	changed.Event, t.copies[record.Position] = &node, &changed
	return &changed
}

// effectsByReach has an unknown effect above a change, since it may be anything.
var effectsByReach = []schema.Effect{schema.EffectRead, schema.EffectMutate, "", schema.EffectSend}

// tighten gives a call or its result whichever classes are stricter: its own, or an entry's.
func tighten(node *schema.Provenance, class *schema.ToolClass) {
	if node.Kind == schema.KindAction {
		if class.Effect != "" && slices.Index(effectsByReach, class.Effect) > slices.Index(effectsByReach, node.Effect) {
			node.Effect = class.Effect
		}
		node.DestinationFields = sortedSet(slices.Concat(node.DestinationFields, class.DestinationFields))
		return
	}
	if class.TrustClass != "" {
		node.TrustClass = lower(cmp.Or(node.TrustClass, schema.TrustUnknown), class.TrustClass)
	}
	if class.DataClass.Rank() > node.DataClass.Rank() {
		node.DataClass = class.DataClass
	}
}

// classedBy returns the publication that classed the operation's call, or nil.
func (o *operation) classedBy() *ClassedBy {
	t := o.ledger.tools
	for _, action := range o.actions {
		if class := t.entry(importedTool(action.Record)); class != nil {
			return &ClassedBy{Ref: refOf(t.record), Version: t.table.Version, Entry: class.Name}
		}
	}
	return nil
}

// toolsGap reports a last publication that cannot be applied to an imported call.
func (o *operation) toolsGap() {
	const stored = "so the calls have the classes that they were imported with"
	t := o.ledger.tools
	isImported := func(action entry[schema.Provenance]) bool { return importedTool(action.Record) != "" }
	switch {
	case t.fault == nil || !slices.ContainsFunc(o.actions, isImported):
	case t.record.Erased == schema.WhollyErased:
		o.addGap(GapErased, string(schema.TypeTools), "the last published tools file has been erased, %s", stored)
	default:
		o.addGap(GapNotEvaluable, t.record.ID, "the last published tools file cannot be read (%v), %s", t.fault, stored)
	}
}
