package main

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"slices"
	"strings"
	"time"

	"github.com/grafana/grafana-plugin-sdk-go/data"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (q *query) counted(ctx context.Context) (data.Frames, error) {
	type row = *api.Counted
	if q.Metric == "" {
		return nil, mistakef("choose a metric")
	}
	rows, err := newest(q, q.client.Counted(ctx, api.CountedRequest{Selection: q.selection(), Name: q.Metric, Part: q.Show, Limit: q.limit() + 1}))
	return q.table(
		column("time", rows, func(r row) time.Time { return r.Time }),
		column("operation_id", rows, func(r row) string { return r.OperationID }),
		column("what", rows, func(r row) string { return cmp.Or(r.Outcome, r.Event) }),
		column("findings", rows, func(r row) string { return strings.Join(r.Codes, ", ") }),
		column("principal", rows, func(r row) string { return r.Principal }),
		column("capability", rows, func(r row) string { return r.Capability }),
		column("resource", rows, func(r row) string { return r.Resource }),
		column("decision", rows, func(r row) string { return r.Decision }),
		column("policy_version", rows, func(r row) string { return r.PolicyVersion }),
		column("producer", rows, func(r row) string { return r.Producer }),
		column("gaps", rows, func(r row) uint32 { return r.Gaps }),
		column("position", rows, func(r row) uint64 { return r.Position }),
	), err
}

func (q *query) findings(ctx context.Context) (data.Frames, error) {
	type row = *api.OperationFinding
	filters, err := q.filters("code*", "severity*", "principal", "session_id", "blocked")
	if err != nil {
		return nil, err
	}
	blocked := only(filters["blocked"])
	if blocked != "" && blocked != "false" {
		return nil, mistakef("findings can be filtered by blocked=false, and by no other value of it")
	}
	rows, err := newest(q, q.client.Findings(ctx, api.FindingsRequest{
		Range: q.span, Codes: filters["code"], Severities: filters["severity"], Principal: only(filters["principal"]),
		SessionID: only(filters["session_id"]), NotBlocked: blocked == "false", Limit: q.limit() + 1,
	}))
	return q.table(
		column("time", rows, func(r row) time.Time { return r.Time }),
		column("operation_id", rows, func(r row) string { return r.OperationID }),
		column("severity", rows, func(r row) string { return string(r.Severity) }),
		column("code", rows, func(r row) string { return string(r.Code) }),
		column("outcome", rows, func(r row) string { return string(words.OutcomeOf(r.Executed, r.Blocked, r.OutcomeUnknown)) }),
		column("principal", rows, func(r row) string { return string(r.Principal) }),
		column("operation", rows, func(r row) string { return string(r.Operation) }),
		column("message", rows, func(r row) string { return r.Message }),
		column("uncertain", rows, func(r row) bool { return r.Uncertain }),
	), err
}

func only(values []string) string { return strings.Join(values, "") }

// events takes a filter on "event" for the type, and any other for a field. An
// operation's events are listed whatever the range.
func (q *query) events(ctx context.Context) (data.Frames, error) {
	type row = api.Match
	filter, unchosen := api.EventFilter{Text: q.Text, Range: q.span}, false
	for _, condition := range q.Where {
		switch name, value, _ := strings.Cut(condition, "="); name {
		case "event":
			filter.Events = append(filter.Events, value)
		case "operation_id":
			filter.Range, unchosen = api.Range{}, value == ""
			fallthrough
		default:
			filter.Fields = append(filter.Fields, condition)
		}
	}
	if unchosen {
		return q.noOperation(), nil
	}
	page, err := q.client.Search(ctx, api.SearchRequest{EventFilter: filter, NewestFirst: true, Limit: q.limit()})
	if err != nil {
		return nil, err
	}
	rows := page.Matches
	if page.NextCursor != "" {
		q.noteCut(len(rows))
	}
	if page.PayloadsWithheld && (q.Text != "" || slices.ContainsFunc(filter.Fields, inPayload)) {
		q.warnf("Content and input were not searched, because the data source's token lacks the scope payloads.")
	}
	if page.Erased > 0 {
		q.warnf("Erased in whole or in part, and so not fully searched: %d events.", page.Erased)
	}
	return q.table(
		column("time", rows, func(r row) time.Time { return r.Time }),
		column("event", rows, func(r row) string { return r.Type }),
		column("operation_id", rows, func(r row) string { return string(r.OperationID) }),
		column("summary", rows, func(r row) string { return cmp.Or(r.Reason, r.Summary) }),
		column("principal", rows, func(r row) string { return string(r.Principal) }),
		column("producer", rows, func(r row) string { return r.Producer }),
		column("role", rows, func(r row) string { return string(r.Role) }),
		column("session_id", rows, func(r row) string { return string(r.SessionID) }),
		column("position", rows, func(r row) uint64 { return r.Position }),
	), nil
}

func inPayload(field string) bool {
	return strings.HasPrefix(field, "content") || strings.HasPrefix(field, "input")
}

func (q *query) activations(ctx context.Context) (data.Frames, error) {
	type row = *api.PolicyChange
	filters, err := q.filters("policy_id")
	if err != nil {
		return nil, err
	}
	rows, err := client.Collect(q.client.PolicyHistory(ctx, api.PolicyHistoryRequest{PolicyID: only(filters["policy_id"]), Range: q.span}))
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.Change == api.ChangePublished })
	return q.table(
		column("time", rows, func(r row) time.Time { return r.Time }),
		// Grafana shows an annotation's text as HTML.
		column("text", rows, func(r row) string { return html.EscapeString(describeChange(r)) }),
		column("tags", rows, func(r row) string { return string(r.Change) }),
	), err
}

func describeChange(c *api.PolicyChange) string {
	if c.Change == api.ChangeErased {
		return "A change of policy whose record has been erased"
	}
	text := fmt.Sprintf("Policy %s, version %s: %s", c.PolicyID, c.Version, c.Change)
	for _, more := range [][2]string{{", replacing ", string(c.Replaces)}, {", by ", string(c.Principal)}, {", for the incident ", string(c.IncidentID)}} {
		if more[1] != "" {
			text += more[0] + more[1]
		}
	}
	return text
}
