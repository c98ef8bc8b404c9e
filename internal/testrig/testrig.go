// Package testrig gives tests real ClickHouse and NATS servers.
//
// A package that uses ClickHouse needs:
//
//	func TestMain(m *testing.M) { testrig.Main(m) }
package testrig

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/backtrail/backtrail/internal/embedded/broker"
	"github.com/backtrail/backtrail/internal/embedded/engine"
	"github.com/backtrail/backtrail/internal/testrig/shared"
)

// patience is generous because tests share their machine with others.
const patience = 2 * time.Minute

// common is the ClickHouse that the tests of one binary share.
var common struct {
	allowed   bool // Main is running, and will stop it
	start     sync.Once
	dir       string
	engine    *engine.Engine
	err       error
	databases atomic.Int64
}

// Main runs the tests, stops the shared ClickHouse and exits.
func Main(m interface{ Run() int }) {
	engine.RunIfChild()
	os.Exit(Run(m))
}

// Run is Main for a TestMain that has more to do. That TestMain must begin
// with engine.RunIfChild.
func Run(m interface{ Run() int }) int {
	common.allowed = true
	code := m.Run()
	if common.engine != nil {
		if err := common.engine.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
	if err := os.RemoveAll(common.dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return code
}

// ClickHouse returns a DSN on the shared server, which starts at the first
// call. It names a database that is the caller's alone and does not exist yet.
func ClickHouse(t testing.TB) string {
	t.Helper()
	requireMain(t)
	common.start.Do(func() {
		if common.dir, common.err = os.MkdirTemp("", "backtrail-clickhouse-"); common.err == nil {
			common.engine, common.err = startEngine(common.dir)
		}
	})
	if common.err != nil {
		t.Fatal(common.err)
	}
	return common.engine.DSN(fmt.Sprintf("test_%d", common.databases.Add(1)))
}

// OwnClickHouse starts a server for one test, which may kill it: it comes back
// at the same address with a new PID.
func OwnClickHouse(t testing.TB) *engine.Engine {
	t.Helper()
	return OwnClickHouseIn(t, t.TempDir())
}

// OwnClickHouseIn is OwnClickHouse in a given folder, for tests that look at
// or damage its files.
func OwnClickHouseIn(t testing.TB, dir string) *engine.Engine {
	t.Helper()
	requireMain(t)
	e, err := startEngine(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Stop(); err != nil {
			t.Error(err)
		}
	})
	return e
}

func startEngine(dir string) (*engine.Engine, error) {
	return engine.Start(context.Background(), engine.Options{Dir: dir, Library: os.Getenv("BACKTRAIL_ENGINE_LIBRARY")})
}

// NeedsEngine skips a test under -short. The functions here that start ClickHouse call it.
func NeedsEngine(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs ClickHouse")
	}
}

// requireMain keeps a test binary from running its tests again as the child.
func requireMain(t testing.TB) {
	t.Helper()
	NeedsEngine(t)
	if !common.allowed {
		t.Fatal("this package needs: func TestMain(m *testing.M) { testrig.Main(m) }")
	}
}

// NATS starts an empty JetStream server for one test and returns its URL,
// credentials included.
func NATS(t testing.TB) string {
	t.Helper()
	return Broker(t, broker.Options{Dir: t.TempDir()}).URL()
}

// Broker is NATS for tests that stop the server or issue credentials.
func Broker(t testing.TB, options broker.Options) *broker.Broker {
	t.Helper()
	b, err := broker.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Stop)
	return b
}

// Shared is [shared.Path].
func Shared(t testing.TB, name string) string {
	t.Helper()
	return shared.Path(t, name)
}

// Eventually waits until done reports true, and fails the test with "timed out
// waiting for" and what if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for wait := time.Millisecond; !done(); wait = min(2*wait, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
		time.Sleep(wait)
	}
}
