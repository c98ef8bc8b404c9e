// Package engine runs the embedded ClickHouse.
//
// The server is chDB's library, loaded by a second run of our own binary and
// reached over the native protocol like any other ClickHouse. It listens on
// loopback only, with a password that exists only in the parent's memory. It
// writes no logs, and it stops when the parent closes its standard input or
// dies.
//
// Every binary that calls [Start] must call [RunIfChild] first.
package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// Options says where and how to run ClickHouse. Only Dir is required.
type Options struct {
	Dir     string       // holds the tables and generated configuration; made if absent
	Library string       // the engine.library setting; see [Library]
	Notices io.Writer    // is told of a download; standard error if nil
	Log     *slog.Logger // is told of deaths and restarts; silent if nil
}

// An Engine is a running ClickHouse that is restarted, at the same address and
// with the same password, whenever it dies.
type Engine struct {
	dir, library string
	port         int
	password     string
	log          *slog.Logger

	pid     atomic.Int64
	cancel  context.CancelFunc
	stopped chan struct{}
	stopErr error // may be read once stopped is closed
}

// Start returns once ClickHouse answers queries. ctx bounds only the start;
// the engine runs until Stop.
func Start(ctx context.Context, options Options) (*Engine, error) {
	library, err := Library(ctx, options.Library, cmp.Or[io.Writer](options.Notices, os.Stderr))
	if err != nil {
		return nil, err
	}
	e := &Engine{
		dir:      options.Dir,
		library:  library,
		password: rand.Text(),
		log:      cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		stopped:  make(chan struct{}),
	}
	child, err := e.launchOnFreePort(ctx)
	if err != nil {
		return nil, fmt.Errorf("the embedded ClickHouse did not start in %s: %w", e.dir, err)
	}
	ctx, e.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(e.stopped)
		e.stopErr = e.supervise(ctx, child)
	}()
	return e, nil
}

// DSN returns a clickhouse:// address, password included, for a database that
// need not exist. An empty name means ClickHouse's default database.
func (e *Engine) DSN(database string) string {
	dsn := url.URL{
		Scheme: "clickhouse",
		User:   url.UserPassword("backtrail", e.password),
		Host:   net.JoinHostPort("127.0.0.1", strconv.Itoa(e.port)),
		Path:   "/" + database,
	}
	return dsn.String()
}

// PID returns the process id of the latest child that came up. It changes
// once a restart is complete.
func (e *Engine) PID() int { return int(e.pid.Load()) }

// Stop returns once the child is gone. It may be called more than once.
func (e *Engine) Stop() error {
	e.cancel()
	<-e.stopped
	return e.stopErr
}

// launchOnFreePort tries again if another process takes the chosen port
// before ClickHouse binds it.
func (e *Engine) launchOnFreePort(ctx context.Context) (child *process, err error) {
	for range 5 {
		if e.port, err = freePort(); err != nil {
			return nil, err
		}
		child, err = e.launch(ctx)
		if err == nil || !strings.Contains(err.Error(), "Address already in use") {
			break
		}
	}
	return child, err
}

func (e *Engine) launch(ctx context.Context) (*process, error) {
	if err := writeConfig(e.dir, e.port, e.password); err != nil {
		return nil, err
	}
	child, err := launch(ctx, e.dir, e.library, e.DSN(""))
	if err != nil {
		return nil, err
	}
	e.pid.Store(int64(child.cmd.Process.Pid))
	return child, nil
}

// supervise keeps a child running until ctx ends, and then stops it.
func (e *Engine) supervise(ctx context.Context, child *process) error {
	for child != nil {
		select {
		case <-ctx.Done():
			return child.stop()
		case <-child.exited:
		}
		// A crashed child's output is left out: it may quote recorded text.
		e.log.Warn("the embedded ClickHouse died; restarting it", "cause", child.cmd.ProcessState.String())
		child = e.relaunch(ctx)
	}
	return nil
}

// relaunch returns nil only if ctx ends first.
func (e *Engine) relaunch(ctx context.Context) *process {
	for wait := firstBackoff; ; wait = min(2*wait, maxBackoff) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		child, err := e.launch(ctx)
		if err == nil {
			e.log.Info("the embedded ClickHouse is running again", "pid", e.PID())
			return child
		}
		if ctx.Err() == nil {
			e.log.Error("the embedded ClickHouse did not restart; trying again", "error", err)
		}
	}
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
