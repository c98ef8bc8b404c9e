package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/grafana/grafana-plugin-sdk-go/data"

	"github.com/backtrail/backtrail/query/api"
)

// gauge is a number of the pipeline. It is null where it does not apply.
type gauge struct {
	unit  string
	value *float64
}

func gaugesOf(p *api.Pipeline) map[string]gauge {
	var failed, age, full *float64
	if verify := verification(p); verify != nil {
		if failed = new(0.0); verify.Failing {
			failed = new(1.0)
		}
		if verify.LastSuccess != nil {
			age = new(max(time.Since(*verify.LastSuccess).Seconds(), 0))
		}
	}
	if p.StreamMaxBytes > 0 {
		full = new(float64(p.StreamBytes) / float64(p.StreamMaxBytes))
	}
	return map[string]gauge{
		"ingest_lag":          {"s", &p.IngestLagSeconds},
		"assess_lag":          {"s", &p.AssessLagSeconds},
		"unstored":            {"short", float(&p.Unstored)},
		"unassessed":          {"short", float(&p.Unassessed)},
		"outdated_verdicts":   {"short", float(&p.Outdated)},
		"stream_bytes":        {"bytes", float(&p.StreamBytes)},
		"stream_full":         {"percentunit", full},
		"verification_failed": {"short", failed},
		"verification_age":    {"s", age},
	}
}

func verification(p *api.Pipeline) *api.Task {
	if i := slices.IndexFunc(p.Tasks, func(task api.Task) bool { return task.Name == api.TaskVerify }); i >= 0 {
		return &p.Tasks[i]
	}
	return nil
}

// pipeline answers for now, whatever the range.
func (q *query) pipeline(ctx context.Context) (data.Frames, error) {
	p, err := q.client.Pipeline(ctx)
	if err != nil {
		return nil, err
	}
	show := cmp.Or(q.Show, "state")
	if show == "state" {
		return q.state(p), nil
	}
	g, known := gaugesOf(p)[show]
	if !known {
		return nil, mistakef("the pipeline has no number %q", show)
	}
	return data.Frames{typed(data.FrameTypeNumericMulti, data.NewField(show, nil, []*float64{g.value}).SetConfig(&data.FieldConfig{Unit: g.unit}))}, nil
}

func (q *query) state(p *api.Pipeline) data.Frames {
	var states, details []string
	add := func(state, detail string) { states, details = append(states, state), append(details, detail) }
	for _, problem := range p.Problems {
		add("problem", problem)
	}
	if verification(p) == nil {
		add("unknown", `the ledger has never been verified: run "backtrail verify"`)
	}
	for _, task := range p.Tasks {
		if !task.Failing && task.LastSuccess != nil {
			add("ok", fmt.Sprintf("%s last succeeded at %s", task.Name, task.LastSuccess.Format(time.RFC3339)))
		}
	}
	add("ok", fmt.Sprintf("Backtrail %s answers, and the ledger of the tenant %s has %d positions", p.Version, p.Tenant, p.Size))
	return q.table(data.NewField("state", nil, states), data.NewField("detail", nil, details))
}
