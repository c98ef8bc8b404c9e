package stack

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/cmd/internal/stack/lease"
	"github.com/backtrail/backtrail/ingest"
)

// crew is the jobs of one role.
type crew []func(context.Context)

func (c crew) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, run := range c {
		running.Go(func() { run(ctx) })
	}
	running.Wait()
}

// play runs a role's jobs if this process has the role and, among processes
// that share a NATS, while it is this one's turn.
func (s *Stack) play(ctx context.Context, role config.Role, jobs crew) {
	var standby crew
	if role == config.RoleIngester {
		standby = crew{s.Ingester.Watch}
	}
	switch {
	case !s.plays(role):
		standby.run(ctx)
	case s.Broker != nil:
		jobs.run(ctx)
	default:
		s.leaseOf(role).Run(ctx, func(ctx context.Context) {
			s.Log.Info("this process is now the active one", "role", role)
			jobs.run(ctx)
		}, standby.run)
	}
}

// plays reports whether this process has a role. A stack for one command has them all.
func (s *Stack) plays(role config.Role) bool {
	return !s.options.Serve || slices.Contains(s.Config.Roles, role)
}

func (s *Stack) leaseOf(role config.Role) *lease.Lease {
	host, _ := os.Hostname() // at worst, two processes both do the work
	var warned time.Time
	return &lease.Lease{
		Conn: s.NATS, Replicas: s.Config.NATS.Replicas, Beat: time.Second,
		// One process at a time owns a data folder.
		Job: s.Stream.Name() + "." + string(role), Holder: host + ":" + s.Dir.Path(),
		Failed: func(err error) {
			if time.Since(warned) > time.Minute {
				s.Log.Warn("cannot tell which process is the active one", "role", role, "cause", err)
				warned = time.Now()
			}
		},
	}
}

// claimTenants makes the stream take the tenants of this shard, once it is sure
// that none with a ledger here would be cut off from it.
func (s *Stack) claimTenants(ctx context.Context) error {
	if len(s.Config.NATS.Tenants) == 0 {
		return nil
	}
	sizes, err := s.Store.Sizes(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range slices.Sorted(maps.Keys(sizes)) {
		if tenant != ingest.UnroutedTenant && !s.Stream.Takes(tenant) {
			return fmt.Errorf("this ClickHouse holds the ledger of the tenant %s, which nats.tenants leaves out: add it, since a ledger cannot move to another shard", tenant)
		}
	}
	return s.Stream.Claim(ctx)
}
