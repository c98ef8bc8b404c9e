package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"testing"
	"time"

	"github.com/backtrail/backtrail/internal/embedded/engine"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

// trimAfter is short, so that the stream is trimmed between and during the faults.
const trimAfter = 3 * time.Second

// cluster is Backtrail, NATS and ClickHouse in a process each, under traffic.
type cluster struct {
	t      *testing.T
	random *rand.Rand

	backtrail, nats  *process
	clickhouse       *engine.Engine
	proxy            *proxy
	traffic          *traffic
	natsDir, dataDir string
	// settings are those that every Backtrail process shares.
	settings []string
}

func startCluster(t *testing.T, seed uint64) *cluster {
	t.Logf("the seed is %d", seed)
	c := &cluster{t: t, random: rand.New(rand.NewPCG(seed, 0)), clickhouse: testrig.OwnClickHouse(t), natsDir: t.TempDir(), dataDir: t.TempDir()}
	c.nats = spawn(t, "nats", "FAULTS_DIR="+c.natsDir, "FAULTS_PORT=-1")
	dsn, err := url.Parse(c.clickhouse.DSN("backtrail"))
	check(t, err)
	c.proxy = newProxy(t, dsn.Host)
	dsn.Host = c.proxy.Addr().String()
	c.settings = []string{
		"BACKTRAIL_LISTEN=127.0.0.1:0", "BACKTRAIL_NATS_URL=" + c.nats.URL, "BACKTRAIL_CLICKHOUSE_URL=" + dsn.String(),
		"BACKTRAIL_KEYS_DIR=" + t.TempDir(), "BACKTRAIL_CHECKPOINTS_DIR=" + t.TempDir(), "BACKTRAIL_CHECKPOINTS_INTERVAL=1s",
		"BACKTRAIL_NATS_MAX_BYTES=1MiB", "BACKTRAIL_NATS_TRIM_AFTER=" + trimAfter.String(),
	}
	c.backtrail = c.startBacktrail(c.dataDir)
	t.Cleanup(func() { c.backtrail.kill(); c.nats.kill() })
	c.traffic = startTraffic(t, c.nats.URL)
	return c
}

func (c *cluster) startBacktrail(dir string) *process {
	return spawn(c.t, "backtrail", append([]string{"BACKTRAIL_DATA=" + dir}, c.settings...)...)
}

func (c *cluster) clientOf(p *process) *client.Client {
	owner, err := client.New(p.URL, client.Options{Token: p.Token})
	check(c.t, err)
	return owner
}

// await outlasts the errors of a server that is still recovering.
func await[Answer any](c *cluster, what string, ask func(context.Context) (Answer, error)) (answer Answer) {
	c.t.Helper()
	said := ""
	testrig.Eventually(c.t, what, func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 90*time.Second)
		defer cancel()
		var err error
		if answer, err = ask(ctx); err != nil && err.Error() != said {
			said = err.Error()
			c.t.Logf("waiting for %s: %s", what, said)
		}
		return err == nil
	})
	return answer
}

// awaitProgress returns once p has stored something that was published after the call.
func (c *cluster) awaitProgress(p *process) {
	c.t.Helper()
	before := uint64(c.traffic.total())
	testrig.Eventually(c.t, "new events to be stored", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 10*time.Second)
		defer cancel()
		time.Sleep(pace)
		found, err := c.clientOf(p).Count(ctx, api.CountRequest{})
		return err == nil && found.Count > before
	})
}

// quiet holds the publishers back, and returns once all is stored and assessed.
func (c *cluster) quiet() (resume func()) {
	c.t.Helper()
	quiet := make(chan struct{})
	go func() { c.traffic.sending.Lock(); close(quiet) }()
	testrig.Eventually(c.t, "every message to be acknowledged", func() bool { return closed(quiet) })
	await(c, "the backlog", func(ctx context.Context) (any, error) { return nil, c.clientOf(c.backtrail).Settle(ctx) })
	return c.traffic.sending.Unlock
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// audit fails the test unless every acknowledged event is there exactly once,
// in search and in the metrics, and the ledger passes verification.
func (c *cluster) audit(after string) *api.Verification {
	c.t.Helper()
	defer c.quiet()()
	owner := c.clientOf(c.backtrail)

	found := await(c, "a search", func(ctx context.Context) (map[string]int, error) {
		found := map[string]int{}
		for request := (api.SearchRequest{Limit: 10_000}); ; {
			page, err := owner.Search(ctx, request)
			if err != nil {
				return nil, err
			}
			for _, match := range page.Matches {
				found[string(match.OperationID)]++
			}
			if request.Cursor = string(page.NextCursor); request.Cursor == "" {
				return found, nil
			}
		}
	})
	for publisher, count := range c.traffic.acknowledged {
		for n := range count.Load() {
			if operation := fmt.Sprint(publisher, "-", n); found[operation] != 1 {
				c.t.Fatalf("after %s, search finds the acknowledged event of %s %d times", after, operation, found[operation])
			}
		}
	}
	total := c.traffic.total()
	if int64(len(found)) != total {
		c.t.Fatalf("after %s, search finds %d operations, and %d were sent", after, len(found), total)
	}

	// One metric counts rows of events, and the other rows of verdicts.
	metrics := await(c, "the metrics", func(ctx context.Context) ([]*api.Metric, error) {
		return client.Collect(owner.Metrics(ctx, api.MetricsRequest{Names: []string{"decisions", "operations"}, Wait: true}))
	})
	for _, metric := range metrics {
		if int64(*metric.Numerator) != total {
			c.t.Fatalf("after %s, the metric %s counts %v, and %d were acknowledged", after, metric.Name, *metric.Numerator, total)
		}
	}

	verified := await(c, "a verification", func(ctx context.Context) (*api.Verification, error) { return owner.Verify(ctx, api.VerifyRequest{}) })
	if !verified.OK || len(metrics) != 2 {
		c.t.Fatalf("after %s, there are %d metrics, and verification finds %+v", after, len(metrics), verified.Problems)
	}
	c.t.Logf("after %s: %d events, each once; verified, with %d signed for", after, total, verified.Signed)
	return verified
}
