package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// WhatIf runs a candidate over every enforced decision that a request selects.
// The same view gives the same answer. Its reasons may quote payloads.
func WhatIf(ctx context.Context, view *store.View, replayers *query.Replayers, candidate *schema.PolicyPublished, which api.WhatIfRequest) (*api.WhatIf, error) {
	t := &trial{view: view, options: replayers.Options(view), which: which, query: candidate.Query}
	if which.Base != "" {
		version, base, err := Published(ctx, view, which.PolicyID, which.Base)
		if err != nil {
			return nil, err
		}
		if version.Conflicting {
			return nil, fmt.Errorf("%w: its base %q was published with several texts, so give the whole policy instead", ErrUnusable, which.Base)
		}
		if candidate, err = layered(base, candidate); err != nil {
			return nil, err
		}
	}
	var err error
	if t.policy, err = Compile(ctx, candidate); err != nil {
		return nil, err
	}
	t.result = api.WhatIf{AsOf: view.Size(), Digest: replay.Digest(candidate), UsesFacts: usesFacts(candidate)}
	for _, step := range []func(context.Context) error{t.run, t.compareShadows, t.countErased} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &t.result, nil
}

// trial is one run of [WhatIf].
type trial struct {
	view    *store.View
	options replay.Options
	which   api.WhatIfRequest
	policy  replay.Policy
	// query, if set, replaces each decision's own.
	query  string
	result api.WhatIf
}

// decision is a record and its event.
type decision struct {
	*schema.Record
	event *schema.SecurityDecision
}

func (d decision) allows() bool { return d.event.Decision == schema.Allow }

// answer is what the candidate made of a decision.
type answer struct {
	decision
	request replay.Request
	replay.Evaluation
	// failure says why there is no Evaluation.
	failure    error
	incomplete bool
}

// condition selects the range's shadow decisions, or its enforced ones.
func (t *trial) condition(shadow bool) store.Condition {
	return store.AllOf(store.IsDecision(shadow), store.During(store.Period(t.which.Range)))
}

// selected returns the decisions of the policy asked for. An erasure may have taken one since it was selected.
func (t *trial) selected(records []*schema.Record) []decision {
	decisions := make([]decision, 0, len(records))
	for _, record := range records {
		if event, ok := record.Event.(*schema.SecurityDecision); ok && cmp.Or(t.which.PolicyID, event.PolicyID) == event.PolicyID {
			decisions = append(decisions, decision{record, event})
		}
	}
	return decisions
}

func (t *trial) run(ctx context.Context) error {
	r := &t.result
	denials, allowances, unanswered, failures := t.newGroups(), t.newGroups(), t.newGroups(), t.newGroups()
	p := computing
	if r.UsesFacts {
		p = lookingUp
	}
	err := scan(ctx, t.view, t.condition(false), p, t.answer, func(answers []answer) {
		for _, a := range answers {
			if at, known := slices.BinarySearch(r.Policies, a.event.PolicyID); !known && len(r.Policies) < mostGroups {
				r.Policies = slices.Insert(r.Policies, at, a.event.PolicyID)
			}
			if a.failure != nil {
				r.NotEvaluable++
				unanswered.add(a.decision, cause{reason: a.failure.Error()})
				continue
			}
			r.Evaluated++
			switch flip := (cause{recorded: a.event.Decision, rules: a.Rules}); {
			case a.allows() && !a.Allowed:
				r.NewlyDenied++
				denials.add(a.decision, flip)
			case !a.allows() && a.Allowed:
				r.NewlyAllowed++
				allowances.add(a.decision, flip)
			}
			for _, failure := range a.Errors {
				failures.add(a.decision, cause{reason: failure})
			}
			if len(a.Errors) > 0 {
				r.WithFailedRules++
			}
			if a.incomplete {
				r.IncompleteLineage++
			}
		}
	})
	r.Denials, r.Allowances, r.Unanswered, r.FailedRules = denials.sorted(), allowances.sorted(), unanswered.sorted(), failures.sorted()
	return err
}

func (t *trial) answer(ctx context.Context, records []*schema.Record) ([]answer, error) {
	decisions := t.selected(records)
	answers := make([]answer, len(decisions))
	for i, d := range decisions {
		a := &answers[i]
		a.request, a.failure = replay.RequestOf(d.Record)
		a.decision, a.request.Query = d, cmp.Or(t.query, a.request.Query)
	}
	if t.result.UsesFacts {
		if err := t.addFacts(ctx, records, answers); err != nil {
			return nil, err
		}
	}
	for i := range answers {
		if a := &answers[i]; a.failure == nil {
			a.Evaluation, a.failure = t.policy.Evaluate(ctx, a.request)
		}
	}
	return answers, ctx.Err()
}

// countErased counts those received since the range began. A tombstone may have no
// time of its own, and an event may be received long after it happened.
func (t *trial) countErased(ctx context.Context) (err error) {
	t.result.Erased, err = t.view.CountErasedControl(ctx, t.which.Since)
	return err
}
