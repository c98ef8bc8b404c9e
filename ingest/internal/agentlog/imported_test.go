package agentlog_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/ingest/files"
)

// importedLog is what a file gives.
type importedLog struct {
	lines    []string
	events   []importedEvent
	warnings string
}

type importedEvent struct {
	ID, Event, Kind, Time, Operation, Status, By, Cwd, Model string

	Session   string          `json:"session_id"`
	Call      string          `json:"operation_id"`
	Source    string          `json:"source_id"`
	Trust     string          `json:"trust_class"`
	Branch    string          `json:"git_branch"`
	Mode      string          `json:"permission_mode"`
	Parents   []string        `json:"derived_from"`
	Joins     []string        `json:"joins"`
	Arguments json.RawMessage `json:"content"`
}

// importLines reads lines as one file, and fails the test if anything is refused.
func importLines(t *testing.T, lines ...string) (log importedLog) {
	t.Helper()
	reader := files.NewReader(files.Options{Warn: func(w files.Warning) { log.warnings += w.Message + "\n" }})
	for item := range reader.Read("log.jsonl", strings.NewReader(strings.Join(lines, "\n"))) {
		var event importedEvent
		if err := cmp.Or(item.Err, json.Unmarshal(item.Bytes, &event)); err != nil {
			t.Fatalf("line %d: %v", item.Line, err)
		}
		log.lines, log.events = append(log.lines, string(item.Bytes)), append(log.events, event)
	}
	return log
}

// calls gives "<operation id> <tool> <what became of it>" for each call.
func (l importedLog) calls() (calls []string) {
	for _, action := range l.events {
		if action.Kind != "action" {
			continue
		}
		end := ""
		for _, e := range l.events {
			if e.Call == action.Call {
				end += e.Status + e.By
			}
		}
		calls = append(calls, action.Call+" "+action.Operation+" "+cmp.Or(end, "none"))
	}
	return calls
}

func (l importedLog) event(t *testing.T, id string) importedEvent {
	t.Helper()
	i := slices.IndexFunc(l.events, func(e importedEvent) bool { return e.ID == id })
	if i < 0 {
		t.Fatalf("no event %s in\n%s", id, strings.Join(l.lines, "\n"))
	}
	return l.events[i]
}

// typed returns the texts that are given as a person's.
func (l importedLog) typed() (texts []string) {
	for _, e := range l.events {
		if e.Trust == "authenticated_user" {
			var said string
			_ = json.Unmarshal(e.Arguments, &said)
			texts = append(texts, said)
		}
	}
	return texts
}

// reaches reports whether an event's lineage, through contexts too, holds the words.
func (l importedLog) reaches(id, words string) bool {
	for queue, seen := []string{id}, map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		for _, e := range l.events {
			if seen[e.ID] || e.ID != queue[0] && !slices.Contains(e.Joins, queue[0]) {
				continue
			}
			if strings.Contains(string(e.Arguments), words) {
				return true
			}
			seen[e.ID], queue = true, append(queue, e.Parents...)
		}
	}
	return false
}

func wantTexts(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// wantGrowth checks that each cut of a log after its first bytes gives the start of the whole log's events.
func wantGrowth(t *testing.T, log string, first int) {
	t.Helper()
	whole := importLines(t, log).lines
	for end := first; end < len(log); end++ {
		if part := importLines(t, log[:end]).lines; len(part) > len(whole) || !slices.Equal(part, whole[:len(part)]) {
			t.Fatalf("cut at %d gives\n%s", end, strings.Join(part, "\n"))
		}
	}
}

// jsonf is Sprintf with each argument written as JSON.
func jsonf(format string, values ...any) string {
	for i, value := range values {
		values[i], _ = json.Marshal(value)
	}
	return fmt.Sprintf(format, values...)
}
