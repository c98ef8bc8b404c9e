package boundaries

import (
	"cmp"
	"context"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

const (
	usualLimit = 100_000
	// unrecorded is the component of a node that is cited but missing, erased or cut off.
	unrecorded = "(not recorded)"
)

// observed is the nodes to map, with replay's word on their trust and their checks.
type observed struct {
	view    *store.View
	records store.Records

	truncated bool
	ancestry  *replay.Ancestry
	// nodes has parents before their children.
	nodes []*node
	// decisions are those that derive from nodes of their own.
	decisions []*schema.SecurityDecision
	// checks are the verifications of nodes and of operations.
	checks []*schema.Verification
}

type node struct {
	replay.Node
	event             *schema.Provenance
	component         string
	parents, children []*node
	// checks are its valid verifications, oldest first, and promotion the first that makes it trusted.
	checks    []check
	promotion *check
	// deadline is the first execution that it led to, if any.
	deadline *schema.Record
	// operation is set for an action.
	operation *operation
}

// check is a valid verification of a node.
type check struct {
	api.Guard
	record *schema.Record
	result schema.Result
}

// Lookup makes observed a source for replay that keeps what was read.
func (o *observed) Lookup(ctx context.Context, keys []schema.Key) ([][]*schema.Record, error) {
	return o.view.LookupWith(ctx, keys, o.records)
}

func observe(ctx context.Context, view *store.View, options replay.Options, which api.BoundariesRequest) (*observed, error) {
	o := &observed{view: view, records: store.Records{}}
	roots, err := o.choose(ctx, which)
	if err != nil {
		return nil, err
	}
	replayer := replay.New(o, options)
	if o.ancestry, err = replayer.Ancestry(ctx, roots...); err != nil {
		return nil, err
	}
	o.link()
	if err := o.addOperations(ctx, replayer); err != nil {
		return nil, err
	}
	o.setDeadlines()
	return o, nil
}

// choose returns the ids of the latest nodes that the request asks for.
func (o *observed) choose(ctx context.Context, which api.BoundariesRequest) ([]string, error) {
	limit := cmp.Or(which.Limit, usualLimit)
	latest, err := o.view.LatestNodes(ctx, store.Period(which.Range), which.Capability, limit+1)
	if err != nil {
		return nil, err
	}
	var ids []string
	count := 0
	for row, err := range latest {
		if err != nil {
			return nil, err
		}
		if count++; count > limit {
			o.truncated = true
			break
		}
		record := row.Record()
		o.records[row.Position] = record
		switch e := record.Event.(type) {
		case *schema.Provenance:
			if which.Capability == "" || e.Kind == schema.KindAction {
				ids = append(ids, record.ID)
			}
		case *schema.SecurityDecision:
			if !record.Forged() && len(e.DerivedFrom) > 0 {
				ids, o.decisions = append(ids, e.DerivedFrom...), append(o.decisions, e)
			}
		}
	}
	return ids, nil
}
