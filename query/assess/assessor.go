// Package assess keeps a stored verdict for every operation, so that findings
// and metrics cover all history.
//
// The assessor follows each tenant's ledger in steps (plan.go, schedule.go, step.go), and runs the
// same replay as explain, one agent session at a time. It stores the keys that each session read outside
// itself, misses included (readings.go). A new event re-opens its own session and those that read
// one of its keys (touched.go), so once the assessor has caught up, its verdicts are what explain says.
//
// A session that is long, or that is going on, stays in memory (live.go), and only the operations that
// new events bear on are judged. Any other is judged whole.
//
// When the rules have another version than the stored verdicts, or a tools file or a
// rule is published, a pass judges the tenant's history again, a slice at a time between
// the steps for new events.
package assess

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/replay"
)

// Options configure an [Assessor].
type Options struct {
	// Replay holds the compilers and the policy cache. Its tenant and size are set for each replay.
	Replay replay.Options
	// Whole, if set, returns an error while the store may lack committed events.
	Whole func(context.Context) error
	// LiveBytes bounds the memory of the long sessions that are kept between steps. The latest is kept
	// whatever its size. Short ones get a sixth as much again.
	LiveBytes int
	Log       *slog.Logger
}

// Assessor stores verdicts. Two that run on one store do no harm.
type Assessor struct {
	store   *store.Store
	options Options
	wake    chan struct{}
	// stride, short and recent are stepEvents, shortSession and lastPositions, but in tests.
	stride, recent uint64
	short          int
	// steps and largeSteps bound those under way, and cores those that are replaying.
	steps, largeSteps, cores *semaphore.Weighted
	live                     *liveSessions
	// busy holds the tenants whose verdicts are being written, each with the size of its job's view.
	busy sync.Map
	// filters holds the *earlierKeys of the tenants that have lately had a backlog.
	filters sync.Map
	// running is set while Run is. passedOver is set if a round has left new events to the step after one that is under way.
	running, passedOver atomic.Bool
	// slicing is set while history is being judged again, and awaited names the tenant whose turn comes first.
	slicing atomic.Bool
	awaited atomic.Pointer[string]

	mu sync.Mutex
	// pool is of the run of ClickHouse in which the stored progress was last checked.
	pool *store.Pool
	// failures holds why a tenant's last step failed.
	failures map[string]error
	// advanced holds, for the tenants that someone waits for, a channel that their next step closes.
	advanced map[string]chan struct{}
}

// New returns an assessor that is not yet running.
func New(st *store.Store, options Options) *Assessor {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.Replay.Policies = cmp.Or(options.Replay.Policies, replay.NewPolicyCache())
	return &Assessor{
		store: st, options: options, stride: stepEvents, short: shortSession, recent: lastPositions,
		live:  newLiveSessions(cmp.Or(options.LiveBytes, liveBytes)),
		steps: semaphore.NewWeighted(stepsAtOnce), largeSteps: semaphore.NewWeighted(largeStepsAtOnce),
		// With every core replaying, each of a quiet tenant's queries would wait for Go's scheduler.
		cores: semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)/2, 1))),
		wake:  make(chan struct{}, 1), failures: map[string]error{}, advanced: map[string]chan struct{}{}, pool: st.NewPool(0),
	}
}

// note keeps and logs a change in why a tenant, or the empty one for all, is not being assessed.
func (a *Assessor) note(tenant string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil || errors.Is(err, errLater) {
		delete(a.failures, tenant)
		return
	}
	if before := a.failures[tenant]; before == nil || before.Error() != err.Error() {
		a.options.Log.Warn("assessment is interrupted", "tenant", tenant, "cause", err)
	}
	a.failures[tenant] = err
}

// Err returns why a tenant's verdicts are not being brought up to date, if they are not.
func (a *Assessor) Err(tenant string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return cmp.Or(a.failures[tenant], a.failures[""])
}

// recovered makes sure that the stored progress is true in this run of ClickHouse, and returns that run's pool.
func (a *Assessor) recovered(ctx context.Context) (*store.Pool, error) {
	a.mu.Lock()
	pool := a.pool
	a.mu.Unlock()
	if err := a.store.CheckWriter(ctx, pool.Writer()); !errors.Is(err, store.ErrRestarted) {
		return pool, err
	}
	mark, err := a.store.NewWriter(ctx)
	if err == nil {
		err = a.store.RewindLostAssessments(ctx)
	}
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pool == pool {
		a.pool = a.store.NewPool(mark)
	}
	return a.pool, nil
}
