package chat

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/toolset"
)

// exchanges sorts a file's requests and responses of OpenAI's Responses into runs.
// A call is in one response, and its result only in the next request.
type exchanges struct {
	runs [][]jsontext.Value
	// byLink finds a run by its session, or by the id of one of its responses or calls.
	byLink map[word]int
	// unanswered counts the requests that wait for a response. alone is set if
	// the one document before is such a request, of the run latest, and no other waits.
	unanswered, latest int
	alone              bool
}

func (e *exchanges) add(doc object, data jsontext.Value) {
	links := []word{doc.word("session_id"), doc.word("previous_response_id"), doc.word("id")}
	for _, raw := range slices.Concat(blocks(doc["input"]), blocks(doc["output"])) {
		if id := objectOf(raw).word("call_id", "callId"); len(id) >= randomID {
			links = append(links, id)
		}
	}
	links = slices.DeleteFunc(links, func(link word) bool { return link == "" })
	i := slices.IndexFunc(links, func(link word) bool { _, known := e.byLink[link]; return known })
	run := len(e.runs)
	switch {
	case i >= 0 && (i == 0 || !doc.has("session_id")):
		run = e.byLink[links[i]]
	case e.alone && doc.has("output") && !doc.has("input", "history", "session_id"):
		run = e.latest // of several requests, a response does not say which it answers
	default:
		e.runs = append(e.runs, nil)
	}
	if e.runs[run] = append(e.runs[run], data); e.byLink == nil {
		e.byLink = map[word]int{}
	}
	for _, link := range links {
		e.byLink[link] = run
	}
	e.latest, e.alone = run, !doc.has("output") && e.unanswered == 0
	if !doc.has("output") {
		e.unanswered++
	} else if !doc.has("input", "history") {
		e.unanswered = max(0, e.unanswered-1)
	}
}

// exchanges adds one run.
func (r *reader) exchanges(run []jsontext.Value) error {
	t, answers := newTrace(r), map[word]bool{}
	for i, data := range run {
		doc := objectOf(toolset.Canonical(data))
		if t.part = ""; doc.has("previous_response_id", "conversation") {
			t.part = strconv.Itoa(i)
		}
		steps, err := t.read(func(r *reader) error { return r.request(doc) })
		if err != nil {
			return err
		}
		if previous := doc.word("previous_response_id"); t.generated && previous != "" && !answers[previous] {
			t.add(said(conversation.Missing, nil))
		}
		// A request has no time, and its results came in before its response began.
		for _, near := range run[i:min(i+2, len(run))] {
			if at := objectOf(near).word("created_at").time(); !at.IsZero() {
				t.at = latest(t.at, at)
				break
			}
		}
		t.model, t.asked = string(doc.word("model")), false
		t.given(steps)
		if id := doc.word("id"); doc.has("output") && !answers[id] {
			if steps, err = t.read(func(r *reader) error { return r.response(doc) }); err != nil {
				return err
			}
			answers[id] = id != "" && len(steps) > 0
			t.answered(steps)
		}
	}
	return nil
}
