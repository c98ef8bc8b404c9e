package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

// hostileShapes write inputs that could cost the square of their size. scale is 1,000 in a full run.
var hostileShapes = []struct {
	name  string
	write func(g *guest, scale int)
}{
	{"shared_id", func(g *guest, scale int) {
		for n := range 20 * scale {
			g.write(g.subject, schema.TypeProvenance, "twin", `"kind":"action","operation_id":"op-%d"`, n)
		}
	}},
	{"one_context", func(g *guest, scale int) {
		for n := range 4 * scale {
			g.write(g.subject, schema.TypeProvenance, fmt.Sprint("node-", n),
				`"kind":"action","session_id":"s","operation_id":"op-%d","derived_from":["talk"],"joins":["talk"]`, n)
		}
	}},
	{"one_operation", func(g *guest, scale int) {
		for n := range 6 * scale {
			g.write(g.subject, schema.TypeProvenance, fmt.Sprint("act-", n), `"kind":"action","operation_id":"op"`)
			g.write(g.subject, schema.TypeExecution, fmt.Sprint("run-", n), `"operation_id":"op","attempt":%d`, n+1)
		}
	}},
}

// slowPolicy writes decisions whose Rego runs until its limit stops it.
func (g *guest) slowPolicy(decisions int) {
	const module = `package slow\nallow if { some i in numbers.range(1, 9999); some j in numbers.range(1, 9999); i + j < 0 }`
	g.write(g.subject, schema.TypePolicyPublished, "published", `"policy_version":"1","language":"rego","modules":{"slow.rego":"`+module+`"}`)
	for n := range decisions {
		g.write(g.subject, schema.TypeSecurityDecision, fmt.Sprint("gate-", n), `"operation_id":"slow-%d","decision":"ALLOW","policy_version":"1","input":{}`, n)
	}
}

// hostile times each shape alone, and then a quiet tenant's finding while three tenants send all of them and a slow policy.
func (r *run) hostile(ctx context.Context) error {
	scale := min(r.Events/1000, 1000)
	for _, shape := range hostileShapes {
		g, err := r.guest("hostile")
		if err != nil {
			return err
		}
		var times durations
		shape.write(g, scale)
		if err := r.judge(ctx, g, &times); err != nil {
			return fmt.Errorf("%s: %w", shape.name, err)
		}
		r.report("shape_"+shape.name, times.quantile(1), "ms")
	}
	var loud []message
	for range 3 {
		g, err := r.guest("hostile")
		if err != nil {
			return err
		}
		g.slowPolicy(scale / 100)
		for _, shape := range hostileShapes {
			shape.write(g, scale)
		}
		loud = append(loud, g.messages()...)
	}
	if err := r.store(ctx, loud, false); err != nil {
		return err
	}
	var times durations
	for range 5 {
		if err := r.quietFinding(ctx, &times); err != nil {
			return err
		}
	}
	r.report("quiet_finding_slowest", times.quantile(1), "ms")
	return r.awaitAllAssessed(ctx)
}

func (r *run) quietFinding(ctx context.Context, times *durations) error {
	g, err := r.guest("quiet")
	if err != nil {
		return err
	}
	g.write(g.subject, schema.TypeSecurityDecision, "gate", `"operation_id":"op","decision":"DENY"`)
	g.write(g.subject, schema.TypeExecution, "run", `"operation_id":"op"`)
	return times.add(func() error {
		if err := r.judge(ctx, g, new(durations)); err != nil {
			return err
		}
		findings, err := client.Collect(g.api.Findings(ctx, api.FindingsRequest{}))
		if err == nil && len(findings) == 0 {
			return errors.New("the quiet tenant has no finding")
		}
		return err
	})
}

// crowd gives many tenants a coding session each. It times a round in which each has one more call, and then a restart.
func (r *run) crowd(ctx context.Context) error {
	const callsBefore = 3
	guests := make([]*guest, min(r.Events/100, 10_000))
	var earlier, round []message
	for i := range guests {
		g, err := r.guest("crowd")
		if err != nil {
			return err
		}
		for n := range callsBefore {
			g.call(n)
		}
		guests[i], earlier = g, append(earlier, g.messages()...)
		g.call(callsBefore)
		round = append(round, g.messages()...)
	}
	if err := errors.Join(r.store(ctx, earlier, false), r.awaitAllAssessed(ctx)); err != nil {
		return err
	}
	started := time.Now()
	if err := errors.Join(r.store(ctx, round, false), r.awaitAllAssessed(ctx)); err != nil {
		return err
	}
	r.report("crowd_tenants", float64(len(guests)), "tenants")
	r.report("crowd_round", time.Since(started).Seconds(), "s")
	started = time.Now()
	if err := r.server.stop(); err != nil {
		return err
	}
	r.report("crowd_stop", time.Since(started).Seconds(), "s")
	started = time.Now()
	if err := r.restart(ctx, r.roles()); err != nil {
		return err
	}
	reader, err := client.New(r.server.url, client.Options{Token: r.server.token, Tenant: guests[0].name})
	if err == nil {
		_, err = reader.Explain(ctx, api.ExplainRequest{Operation: "call-0"})
	}
	r.report("crowd_first_read", time.Since(started).Seconds(), "s")
	return err
}
