package opa

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/toolset"
)

const consoleDecisionType = "openpolicyagent.org/decision_logs"

// entry is a decision-log event, or another line of the console log.
type entry struct {
	DecisionID     string            `json:"decision_id"`
	Timestamp      time.Time         `json:"timestamp"`
	TraceID        string            `json:"trace_id"`
	SpanID         string            `json:"span_id"`
	Labels         jsontext.Value    `json:"labels"`
	Custom         jsontext.Value    `json:"custom"`
	RequestContext jsontext.Value    `json:"request_context"`
	RequestedBy    string            `json:"requested_by"`
	Revision       string            `json:"revision"`
	Bundles        map[string]bundle `json:"bundles"`
	Path           string            `json:"path"`
	Query          string            `json:"query"`
	Input          jsontext.Value    `json:"input"`
	Result         jsontext.Value    `json:"result"`
	BuiltinCache   jsontext.Value    `json:"nd_builtin_cache"`
	Erased         []string          `json:"erased"`
	Masked         []string          `json:"masked"`
	Error          jsontext.Value    `json:"error"`

	// Only the console log has these.
	Type    string         `json:"type"`
	Level   string         `json:"level"`
	Message jsontext.Value `json:"msg"`
	Time    jsontext.Value `json:"time"`

	// Event marks one of Backtrail's own events.
	Event jsontext.Value `json:"event"`
}

type bundle struct {
	Revision string `json:"revision"`
}

func (e *entry) isConsoleLine() bool { return e.Level != "" && e.Message != nil && e.Time != nil }

// isDecision does not go by decision_id alone: what a policy prints carries it
// too, and OPA used as a library may leave it empty.
func (e *entry) isDecision() bool {
	if e.isConsoleLine() {
		return e.Type == consoleDecisionType
	}
	return e.DecisionID != "" || e.Labels != nil && !e.Timestamp.IsZero() && cmp.Or(e.Path, e.Query) != ""
}

// digest stands in for a missing decision id.
func (e *entry) digest() string {
	if e.DecisionID != "" {
		return ""
	}
	return toolset.Hash(toolset.Text(fmt.Sprint(e.Timestamp.UTC(), e.Path, e.Query,
		toolset.Hash(e.Labels), toolset.Hash(e.Input), toolset.Hash(e.Result))))
}

// revision returns the revision of the bundle with that name or, without a
// name, of all bundles. Differing revisions are all listed, since any one of
// them would name a policy that may not have decided.
func (e *entry) revision(name string) string {
	if len(e.Bundles) == 0 {
		return e.Revision
	}
	if name != "" {
		return e.Bundles[name].Revision
	}
	var revisions, pairs []string
	for _, name := range slices.Sorted(maps.Keys(e.Bundles)) {
		if revision := e.Bundles[name].Revision; revision != "" {
			revisions, pairs = append(revisions, revision), append(pairs, name+"="+revision)
		}
	}
	if revisions = slices.Compact(revisions); len(revisions) == 1 {
		return revisions[0]
	}
	return strings.Join(pairs, ",")
}

// hidden says what OPA's mask policy changed of that which replay needs.
func (e *entry) hidden() string {
	var notes []string
	for _, pointer := range slices.Concat(e.Erased, e.Masked) {
		if within(pointer, "/input") || within(pointer, "/nd_builtin_cache") {
			notes = append(notes, pointer)
		}
	}
	if len(notes) == 0 {
		return ""
	}
	return toolset.CapID("OPA erased or masked " + strings.Join(notes, ", "))
}

// hides reports whether the mask policy changed the value at a JSON pointer.
func (e *entry) hides(pointer string) bool {
	return slices.ContainsFunc(slices.Concat(e.Erased, e.Masked), func(hidden string) bool { return within(pointer, hidden) })
}

func within(pointer, outer string) bool {
	return strings.HasPrefix(pointer+"/", strings.TrimSuffix(outer, "/")+"/")
}

// failure returns the evaluation's error, if any. An upload has an object
// where the console has text, so the object is spelled as the console would.
func (e *entry) failure() string {
	value := toolset.Canonical(e.Error)
	var structured struct {
		Code     string `json:"code"`
		Message  string `json:"message"`
		Location *struct {
			File string `json:"file"`
			Row  int    `json:"row"`
		} `json:"location"`
	}
	if json.Unmarshal(value, &structured) != nil || structured.Code == "" {
		return cmp.Or(scalar(value), string(value))
	}
	text := structured.Code + ": " + structured.Message
	if at := structured.Location; at != nil {
		return fmt.Sprintf("%s:%d: %s", at.File, at.Row, text)
	}
	return text
}

// details is a decision's content. Replay reads nd_builtin_cache.
type details struct {
	BuiltinCache jsontext.Value `json:"nd_builtin_cache,omitzero"`
	Result       jsontext.Value `json:"result,omitzero"`
	Error        string         `json:"error,omitzero"`
	Path         string         `json:"path,omitzero"`
	Query        string         `json:"query,omitzero"`
	Labels       jsontext.Value `json:"labels,omitzero"`
	RequestedBy  string         `json:"requested_by,omitzero"`
	SpanID       string         `json:"span_id,omitzero"`
	Erased       []string       `json:"erased,omitempty"`
	Masked       []string       `json:"masked,omitempty"`
}

func (e *entry) details() details {
	return details{
		BuiltinCache: withoutCredentials(toolset.Canonical(e.BuiltinCache), e.DecisionID),
		Result:       toolset.Canonical(e.Result), Error: e.failure(),
		Path: e.Path, Query: e.Query, Labels: toolset.Canonical(e.Labels), RequestedBy: e.RequestedBy,
		SpanID: e.SpanID, Erased: e.Erased, Masked: e.Masked,
	}
}
