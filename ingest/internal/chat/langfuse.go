package chat

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/internal/payload"
	"github.com/backtrail/backtrail/ingest/toolset"
)

// isLangfuse reports whether a document is a trace, as Langfuse's page downloads it or its API gives it.
func isLangfuse(doc object) bool {
	if objectOf(doc["trace"]).has("id") {
		return doc["observations"].Kind() == '[' || objectOf(doc["trace"]).has("observations")
	}
	return doc["observations"].Kind() == '[' && doc.has("id") && doc.has("timestamp", "projectId", "htmlPath")
}

func isObservation(o object) bool {
	return o.has("traceId", "trace_id") && o.has("startTime", "start_time") && o.has("id") &&
		slices.Contains(observationTypes, o.word("type"))
}

var observationTypes = []word{"SPAN", "EVENT", "GENERATION", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"}

// observation is a span of a trace.
type observation struct {
	object
	kind       word
	start, end time.Time
	parent     *observation
	// wraps is set if a child is of the same kind.
	wraps bool
	// call is the one that the observation ran.
	call *tracedCall
}

// value returns a member that may be JSON in a string, at any depth.
func (o object) value(name string) (value jsontext.Value, cut bool) {
	words, isText := text(o[name])
	if !isText {
		return o.first(name), false
	}
	if value, cut = payload.Structure(words); value != nil {
		return value, cut
	}
	if inner := jsontext.Value(words); inner.IsValid() && (inner.Kind() == '"' || inner.Kind() == 'n') {
		return toolset.Canonical(inner), false
	}
	return o[name], cut
}

// attribute returns the first of the names that the observation's metadata has.
func (o *observation) attribute(names ...string) word {
	metadata, _ := o.value("metadata")
	return cmp.Or(objectOf(objectOf(metadata)["attributes"]).word(names...), objectOf(metadata).word(names...))
}

func observationsOf(list jsontext.Value) (all []*observation, _ error) {
	byID := map[word]*observation{}
	for _, raw := range blocks(list) {
		o := objectOf(raw)
		if o == nil {
			return nil, errors.New("the trace only names its observations: export each trace with them")
		}
		if id := o.word("id"); id == "" || byID[id] == nil {
			start := o.word("startTime", "start_time").time()
			byID[id] = &observation{object: o, kind: o.word("type"), start: start, end: cmp.Or(o.word("endTime", "end_time").time(), start)}
			all = append(all, byID[id])
		}
	}
	delete(byID, "")
	for _, o := range all {
		if o.parent = byID[o.word("parentObservationId", "parent_observation_id")]; o.parent != nil && o.parent.kind == o.kind {
			o.parent.wraps = true
		}
	}
	return all, nil
}

// moment is the start or the end of an observation.
type moment struct {
	*observation
	at     time.Time
	ending bool
}

func timeline(all []*observation) (moments []moment) {
	for _, o := range all {
		moments = append(moments, moment{o, o.start, false}, moment{o, latest(o.start, o.end), true})
	}
	// Times are in milliseconds. Within one, what ends sooner came first, and a model before its tools.
	rank := map[word]int{"GENERATION": -1}
	slices.SortStableFunc(moments, func(a, b moment) int {
		return cmp.Or(a.at.Compare(b.at), a.end.Compare(b.end), a.start.Compare(b.start), rank[a.kind]-rank[b.kind])
	})
	return moments
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// langfuse adds a trace as one conversation, in the order of its times. It is the session too.
func (r *reader) langfuse(doc object, who *identity) error {
	head := doc
	if doc.has("trace") {
		head = objectOf(doc["trace"])
	}
	who.TraceID, who.OnBehalfOf = head.word("id"), cmp.Or(who.OnBehalfOf, head.word("userId", "user_id"))
	who.SessionID = who.TraceID
	all, err := observationsOf(first(doc["observations"], head["observations"]))
	if err != nil {
		return err
	}
	t, moments := newTrace(r), timeline(all)
	t.observes = true
	if r.at = head.word("timestamp").time(); len(moments) > 0 && !moments[0].at.IsZero() {
		r.at = moments[0].at
	}
	if input, _ := head.value("input"); input != nil {
		t.given(slices.DeleteFunc(t.prompt(input), func(s step) bool { return s.Kind == conversation.Missing }))
	}
	for _, m := range moments {
		r.at = m.at
		switch {
		case m.kind == "GENERATION":
			if !m.ending && !m.wraps {
				t.generation(m.observation)
			}
		case !m.ending:
			t.startTool(m.observation)
		case m.call != nil:
			t.endTool(m.observation)
		case m.kind == "RETRIEVER" && m.has("output"):
			output, _ := m.value("output")
			r.add(said(conversation.Other, output))
		}
	}
	if output, _ := head.value("output"); !t.generated && objectOf(output).has("messages") {
		t.given(t.prompt(output))
	}
	return nil
}
