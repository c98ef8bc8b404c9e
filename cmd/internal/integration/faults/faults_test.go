package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/query/api"
)

var (
	kills = flag.Int("kills", 0, "how many processes TestKills kills")
	seed  = flag.Uint64("seed", 1, "chooses the victims, the moments and the parts that are lost")
)

// written lists the tables that the ingester and the assessor write.
var written = []string{"events", "lookup", "tree", "commits", "verdicts", "readers", "assessments"}

type fault struct {
	name  string
	cause func(*cluster)
}

var deaths = []fault{
	{"kill -9 of Backtrail", (*cluster).killBacktrail},
	{"kill -9 of ClickHouse", (*cluster).killClickHouse},
	{"kill -9 of NATS", (*cluster).killNATS},
	{"a power cut of ClickHouse", (*cluster).cutPower},
}

func TestEachFault(t *testing.T) {
	c := startCluster(t, *seed)
	var verified *api.Verification
	for _, f := range append(deaths, []fault{
		{"each write failed twice", (*cluster).failEachWrite},
		{"an outage until the stream was full", (*cluster).fillStream},
		{"an ingester paused and resumed late", (*cluster).pauseIngester},
		{"a recreated stream", (*cluster).recreateStream},
	}...) {
		c.awaitMoment()
		f.cause(c)
		verified = c.audit(f.name)
	}
	if len(verified.Notes) != 1 {
		t.Errorf("verification has the notes %q, and should have one for the gap", verified.Notes)
	}
}

// TestKills lets every third death come while the last is still being recovered from.
func TestKills(t *testing.T) {
	if *kills == 0 {
		t.Skip("give -kills")
	}
	c, tally := startCluster(t, *seed), map[string]int{}
	for n := 1; n <= *kills; n++ {
		if c.random.IntN(3) > 0 {
			c.awaitMoment()
		} else {
			time.Sleep(time.Duration(c.random.IntN(500)) * time.Millisecond)
		}
		death := deaths[c.random.IntN(len(deaths))]
		death.cause(c)
		if tally[death.name]++; n%20 == 0 || n == *kills {
			c.audit(fmt.Sprint(n, " kills"))
		}
	}
	t.Log(tally)
}

// awaitMoment returns at a random point of a working write path.
func (c *cluster) awaitMoment() {
	c.awaitProgress(c.backtrail)
	time.Sleep(time.Duration(c.random.Int64N(int64(2 * pace))))
}

func (c *cluster) killBacktrail() {
	c.backtrail.kill()
	c.backtrail = c.startBacktrail(c.dataDir)
}

func (c *cluster) killNATS() {
	address, err := url.Parse(c.nats.URL)
	check(c.t, err)
	c.nats.kill()
	c.nats = spawn(c.t, "nats", "FAULTS_DIR="+c.natsDir, "FAULTS_PORT="+address.Port())
}

func (c *cluster) killClickHouse() { c.kill(c.clickhouse.PID()) }

// kill ends a run of ClickHouse, unless it has just ended by itself, and waits for the next.
func (c *cluster) kill(pid int) {
	if err := syscall.Kill(pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
		check(c.t, err)
	}
	testrig.Eventually(c.t, "ClickHouse to restart", func() bool { return c.clickhouse.PID() != pid })
}

// cutPower kills ClickHouse, and takes away some of the inserts that it had not synced.
func (c *cluster) cutPower() {
	options, err := clickhouse.ParseDSN(c.clickhouse.DSN("backtrail"))
	check(c.t, err)
	conn, err := clickhouse.Open(options)
	check(c.t, err)
	defer conn.Close()
	folders := await(c, "the tables' folders", func(ctx context.Context) (folders []string, err error) {
		err = conn.QueryRow(ctx, "SELECT groupArray(data_paths[1]) FROM system.tables WHERE database = 'backtrail' AND name IN ?", written).Scan(&folders)
		return folders, err
	})
	removed := 0
	testrig.Eventually(c.t, "an insert that is not synced", func() bool {
		pid := c.clickhouse.PID()
		if syscall.Kill(pid, syscall.SIGSTOP) != nil {
			return false // it has ended by itself, as it does when a client dies while logging in
		}
		if removed = c.removeNewParts(folders); removed > 0 {
			c.kill(pid)
		} else {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
		return removed > 0
	})
	c.t.Logf("the power cut took %d parts", removed)
}

func (c *cluster) removeNewParts(folders []string) (removed int) {
	unsynced := time.Now().Add(-trimAfter / 2)
	for _, folder := range folders {
		parts, err := filepath.Glob(filepath.Join(folder, "*_*_*_*"))
		check(c.t, err)
		for _, part := range parts {
			// A part is named partition_first_last_level. One that spans blocks was merged, and so synced.
			if name := strings.Split(filepath.Base(part), "_"); len(name) != 4 || name[1] != name[2] {
				continue
			}
			if info, err := os.Stat(part); err == nil && info.ModTime().After(unsynced) && c.random.IntN(3) > 0 {
				check(c.t, os.RemoveAll(part))
				removed++
			}
		}
	}
	return removed
}

// failEachWrite sets a trap for the ingester and one for the assessor at a time.
func (c *cluster) failEachWrite() {
	for _, tables := range [][]string{{"events", "verdicts"}, {"lookup", "readers"}, {"tree", "assessments"}, {"commits"}} {
		for _, saved := range []bool{false, true} {
			traps := map[string]*trap{}
			for _, table := range tables {
				traps[table] = &trap{saved: saved, sprung: make(chan struct{})}
				c.proxy.traps.Store(table, traps[table])
			}
			for table, set := range traps {
				testrig.Eventually(c.t, "an insert into "+table+" to fail", func() bool { return closed(set.sprung) })
			}
		}
	}
}

func (c *cluster) fillStream() {
	c.proxy.down.Store(true)
	c.traffic.refusal.Store(nil)
	c.traffic.flooding.Store(true)
	testrig.Eventually(c.t, "the stream to refuse a message", func() bool { return c.traffic.refusal.Load() != nil })
	if said := c.traffic.refusal.Load().Description; !strings.Contains(said, "maximum bytes exceeded") {
		c.t.Errorf("a full stream tells its publishers %q", said)
	}
	large := fmt.Appendf(nil, `{"event":"note","content":%q}`, strings.Repeat("x", 500_000))
	_, err := c.clientOf(c.backtrail).Publish(c.t.Context(), api.PublishRequest{}, large)
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != 503 || !strings.Contains(refusal.Detail, "the stream is full") {
		c.t.Errorf("over HTTP, a full stream answers %v", err)
	}
	c.traffic.flooding.Store(false)
	c.proxy.down.Store(false)
}

// pauseIngester freezes the active ingester until another has taken over and gone on.
func (c *cluster) pauseIngester() {
	paused, dir := c.backtrail, c.t.TempDir()
	defer paused.kill()
	c.backtrail, c.dataDir = c.startBacktrail(dir), dir
	check(c.t, paused.cmd.Process.Signal(syscall.SIGSTOP))
	c.awaitProgress(c.backtrail)
	c.awaitProgress(c.backtrail)
	check(c.t, paused.cmd.Process.Signal(syscall.SIGCONT))
	c.awaitProgress(paused)
	check(c.t, paused.stop())
}

// recreateStream loses only stored messages: no design could keep the others.
func (c *cluster) recreateStream() {
	resume := c.quiet()
	check(c.t, c.traffic.js.DeleteStream(c.t.Context(), "BACKTRAIL"))
	resume()
	before, owner := c.traffic.total(), c.clientOf(c.backtrail)
	testrig.Eventually(c.t, "the new stream to take events, and status to report the break", func() bool {
		status, err := owner.Status(c.t.Context())
		return err == nil && c.traffic.total() > before && strings.Contains(strings.Join(status.Problems, ""), "epoch open")
	})
	_, err := owner.OpenEpoch(c.t.Context(), api.EpochRequest{Reason: "the stream was deleted"})
	check(c.t, err)
}
