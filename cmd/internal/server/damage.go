package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/backtrail/backtrail/cmd/internal/audit/damage"
	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/internal/bundle"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// lossesKeptFor is how long a tenant's notices are used again, and so how late one can be.
const lossesKeptFor = 2 * time.Second

// lossNotices is what was last found of a tenant's losses.
type lossNotices struct {
	at      time.Time
	stopped *ingest.BreakError
	notices []api.Notice
}

// notifyLosses has the answer say what the store or the stream has lost, accepted or not.
func (c *call) notifyLosses(ctx context.Context) error {
	s := c.server
	stopped, _ := errors.AsType[*ingest.BreakError](s.ingestState().Err)
	found, kept := s.losses.Get(c.Tenant)
	if !kept || time.Since(found.at) > lossesKeptFor || stopped != nil && found.stopped == nil {
		var err error
		// A route that runs at any time says in its own way what cannot be found out.
		if found, err = c.findLosses(ctx, stopped); err == nil {
			s.losses.Add(c.Tenant, found)
		} else if !c.route.Anytime {
			return err
		}
	}
	for _, notice := range found.notices {
		c.notify(notice.Kind, notice.Message)
		c.Damaged = c.Damaged || notice.Kind == api.NoticeDamaged
	}
	return nil
}

func (c *call) findLosses(ctx context.Context, stopped *ingest.BreakError) (lossNotices, error) {
	// Reads go on while NATS is down.
	moment, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if c.server.Intake.Connected() {
		if backlog, err := c.server.Intake.Backlog(moment); err == nil {
			stopped = backlog.Break
		}
	}
	found := lossNotices{at: time.Now(), stopped: stopped}
	say := func(kind, format string, args ...any) {
		found.notices = append(found.notices, api.Notice{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	switch {
	case stopped == nil:
	case stopped.Damage == nil:
		say(api.NoticeStreamBroken, "This answer may lack the newest events: %v.", stopped)
	default:
		ledger := "may lack its newest events"
		if loss, is := stopped.Damage.Tenants[c.Tenant]; is {
			ledger = loss.String()
		}
		say(api.NoticeDamaged, "The store is DAMAGED, so do not rely on this answer. This tenant's ledger %s, and %v.", ledger, stopped)
		return found, nil
	}

	patience, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err := c.server.Notary.Check(patience, c.Tenant)
	if err != nil && stopped == nil {
		// A ClickHouse that has just restarted may lack rows that the stream will give again.
		err = cmp.Or(c.server.Ingester.CheckWhole(ctx), err)
	}
	if refusal, is := errors.AsType[*notary.RefusedError](err); is {
		say(api.NoticeDamaged, `The store is DAMAGED, so do not rely on this answer. The tenant contradicts its checkpoints: %s. `+
			`Run "backtrail verify"; then restore the newest backup, or give up what is lost with "backtrail checkpoint accept-loss".`, refusal.Reason)
	} else if err != nil {
		return found, refuse(http.StatusServiceUnavailable, "the ledger cannot be compared with its last checkpoint yet, so an answer could miss events: %v", err)
	}

	accepted, err := c.countAccepted(ctx)
	if accepted > 0 {
		say(api.NoticeLossAccepted, `Events of this tenant may have been lost for good, and this answer may lack them: `+
			`"backtrail verify" lists the losses that an operator accepted (%d).`, accepted)
	}
	return found, err
}

func (c *call) countAccepted(ctx context.Context) (losses int, _ error) {
	var keys []uint64
	for _, kind := range bundle.GapTypes() {
		keys = append(keys, c.View.HashKey(schema.Key{Kind: schema.ByType, Value: string(kind)}))
	}
	found, err := c.View.Positions(ctx, keys)
	for _, positions := range found {
		losses += len(positions)
	}
	return losses, err
}

// damagedLedgers counts those that have lost rows, and those that this process has found to contradict their checkpoints.
func (s *Server) damagedLedgers(ctx context.Context, backlog ingest.Backlog) (damaged int) {
	if backlog.Break != nil && backlog.Break.Damage != nil {
		return len(backlog.Break.Damage.Tenants)
	}
	for _, tenant := range s.Notary.Refused() {
		// Another process may have accepted the loss since.
		if damaged > 0 || s.Notary.Check(ctx, tenant) != nil {
			damaged++
		}
	}
	return damaged
}

// acceptLoss gives up what the store has lost in any tenant, or else the caller's tenant's checkpoints.
func (s *Server) acceptLoss(ctx context.Context, c *call, in *body[api.LossRequest]) (*api.Checkpoint, error) {
	defer s.losses.Purge()
	tenants, err := s.Inspector.Accept(ctx, c.Principal(), in.Body.Reason)
	if errors.Is(err, damage.ErrChanged) {
		return nil, refuse(http.StatusConflict, "%v", err)
	} else if err != nil {
		return nil, err
	}
	if err := s.judgeAgain(ctx, tenants); err != nil {
		return nil, fmt.Errorf(`the loss is accepted, but the verdicts need "backtrail repair": %w`, err)
	}
	signed, err := s.Notary.AcceptLoss(ctx, c.Tenant, c.Principal(), in.Body.Reason)
	if errors.Is(err, notary.ErrNoLoss) {
		if len(tenants) == 0 {
			return nil, refuse(http.StatusConflict, "%v", err)
		}
		signed, err = s.Notary.Sign(ctx, c.Tenant)
	}
	return s.checkpointOf(signed), err
}

// judgeAgain replaces the verdicts that rested on lost events, which their tombstones may no longer lead to.
func (s *Server) judgeAgain(ctx context.Context, tenants []string) error {
	for _, tenant := range tenants {
		if err := s.Intake.Drain(ctx); err != nil {
			return err
		}
		view, err := s.Store.View(ctx, tenant)
		if err != nil {
			return err
		}
		if err := s.Assessor.Rebuild(ctx, view); err != nil {
			return err
		}
	}
	return nil
}
