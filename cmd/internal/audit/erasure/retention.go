package erasure

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// ages says which events have expired. It goes by the time of receipt, which no producer chooses.
type ages struct {
	config.Retention
	now time.Time
}

func (a ages) byClass() map[schema.DataClass]time.Duration {
	return map[schema.DataClass]time.Duration{
		"": a.Default, schema.DataPublic: a.Public, schema.DataInternal: a.Internal, schema.DataConfidential: a.Confidential, schema.DataSecret: a.Secret,
	}
}

// shortest returns the least age that is set, or 0 if retention is off.
func (a ages) shortest() time.Duration {
	set := slices.DeleteFunc(slices.Collect(maps.Values(a.byClass())), func(age time.Duration) bool { return age <= 0 })
	if len(set) == 0 {
		return 0
	}
	return slices.Min(set)
}

func (a ages) candidates() candidates {
	byClass := a.byClass()
	return candidates{
		where: store.MayHavePayload(a.now.Add(-a.shortest())),
		chosen: func(record *schema.Record) bool {
			var class schema.DataClass
			if node, ok := record.Event.(*schema.Provenance); ok {
				class = node.DataClass
			}
			age := cmp.Or(byClass[class], a.Default)
			return age > 0 && a.now.Sub(record.Received) >= age
		},
	}
}

// RunRetention erases what has expired, now and at every interval, until ctx ends.
func (e *Eraser) RunRetention(ctx context.Context) {
	if (ages{Retention: e.options.Retention}).shortest() == 0 {
		return
	}
	interval := max(e.options.Retention.Interval, time.Second)
	// At start the store may not have been checked yet, so a failure is tried again soon.
	for retry := time.Second; ; {
		pause := interval
		if err := e.expire(ctx); err == nil {
			retry = time.Second
		} else if pause, retry = min(retry, interval), min(2*retry, time.Hour); retry > 4*time.Second && ctx.Err() == nil {
			e.options.Log.Warn("retention is delayed", "cause", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (e *Eraser) expire(ctx context.Context) error {
	sizes, err := e.options.Store.Sizes(ctx)
	failures := []error{err}
	request := api.EraseRequest{Expired: true, Reason: "the retention period has passed"}
	for tenant := range sizes {
		if !e.options.Intake.Takes(tenant) {
			continue
		}
		// It only orders: one sweep then merges each partition once for all tenants.
		receipt, err := e.order(ctx, tenant, "retention", request, &choice{by: order.ByRetention, ages: ages{e.options.Retention, time.Now()}})
		if failures = append(failures, err); err == nil && receipt.Erased > 0 {
			e.options.Log.Info("events have expired", "tenant", tenant, "erasure", receipt.ID, "events", receipt.Erased, "held", receipt.Held.Count)
		}
	}
	return errors.Join(append(failures, e.sweepAll(ctx, false))...)
}
