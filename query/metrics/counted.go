package metrics

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// Counted sends the operations or events behind a figure, newest first.
func Counted(ctx context.Context, view *store.View, asked api.CountedRequest, send func(*api.Counted) error) error {
	selected, err := parseSelection(ctx, view, asked.Selection)
	if err != nil {
		return err
	}
	chosen, err := choose([]string{asked.Name}, selected.filtered(), nil)
	if err == nil {
		err = selected.readReviews(ctx, view, time.Now(), chosen)
	}
	if err != nil {
		return err
	}
	d := chosen[0]
	part, err := selected.part(d, asked.Part)
	if err != nil {
		return err
	}
	clauses, args := selected.clauses(d)
	clauses += " AND " + part
	order := fmt.Sprintf(" ORDER BY %s DESC, position DESC", d.source.time)
	if d.kind == silence {
		order += " LIMIT 1 BY producer, role"
	}
	if asked.Limit > 0 {
		order += fmt.Sprintf(" LIMIT %d", asked.Limit)
	}
	if asked.Limit > 0 && d.source.gaps != "" {
		// Choosing the rows first spares reading every column of all the others.
		clauses += fmt.Sprintf(" AND position IN (SELECT position %s%s)", clauses, order)
	}
	clauses += order
	switch {
	case d.source == findings && asked.Part != "gaps":
		return sendOperations(ctx, view, "[code]", clauses, args, send)
	case d.source.gaps != "":
		return sendOperations(ctx, view, "codes", clauses, args, send)
	}
	return sendEvents(ctx, view, "SELECT position, "+d.source.time+" "+clauses, args, send)
}

// part returns the condition for a part of a figure.
func (s selection) part(d *definition, name string) (string, error) {
	shares := d.unit() == api.UnitRatio
	switch {
	case name == "" || name == "numerator":
		return s.counting(d), nil
	case name == "denominator" && (shares || d.kind == lifetime || d.kind == wait):
		return d.inDenominator(), nil
	case name == "rest" && shares:
		return all(d.denominator, "NOT ("+all(d.numerator)+")"), nil
	case name == "rest" && d.kind == lifetime:
		return all(d.aside), nil
	case name == "gaps" && d.source.gaps != "":
		return all(d.source.gaps), nil
	}
	return "", refusef("%s has no %s to list", d.name, name)
}

func sendOperations(ctx context.Context, view *store.View, codes, clauses string, args []any, send func(*api.Counted) error) error {
	return view.Query(ctx, func(row store.Scanner) error {
		var c api.Counted
		if err := row.Scan(&c.OperationID, &c.Time, &c.Position, &c.Principal, &c.Capability, &c.Resource, &c.Decision,
			&c.PolicyVersion, &c.Producer, &c.Outcome, &c.Codes, &c.Gaps); err != nil {
			return err
		}
		c.Time = c.Time.UTC()
		return send(&c)
	}, "SELECT operation_id, time, position, principal, capability, resource, decision, policy_version, producer, "+outcome+", "+codes+", gaps "+clauses, args...)
}

// sendEvents reads the bytes of only the events that it sends.
func sendEvents(ctx context.Context, view *store.View, sql string, args []any, send func(*api.Counted) error) error {
	const atOnce = 500
	var positions []uint64
	var times []time.Time
	flush := func() error {
		rows, err := view.At(ctx, slices.Clone(positions))
		for i := 0; i < len(positions) && err == nil; i++ {
			err = send(countedEvent(rows[positions[i]].Record(), times[i]))
		}
		positions, times = positions[:0], times[:0]
		return err
	}
	err := view.Query(ctx, func(row store.Scanner) error {
		positions, times = append(positions, 0), append(times, time.Time{})
		if err := row.Scan(&positions[len(positions)-1], &times[len(times)-1]); err != nil || len(positions) < atOnce {
			return err
		}
		return flush()
	}, sql, args...)
	if err != nil || len(positions) == 0 {
		return err
	}
	return flush()
}

func countedEvent(record *schema.Record, at time.Time) *api.Counted {
	columns := store.ColumnsOf(record)
	c := &api.Counted{
		Time: at.UTC(), Position: record.Position, Event: columns.Event, ID: record.ID, Producer: record.Producer,
		Principal: columns.Principal, Capability: columns.Capability, Decision: columns.Decision, PolicyVersion: columns.PolicyVersion,
	}
	if record.Event != nil {
		c.OperationID = record.Event.Common().OperationID
	}
	switch e := record.Event.(type) {
	case *schema.SecurityDecision:
		c.Resource = e.Resource
	case *schema.Provenance:
		c.Resource = e.Resource
	case *schema.Approval:
		c.Resource = e.Resource
	case *schema.Signal:
		c.Resource = e.Resource
	}
	return c
}
