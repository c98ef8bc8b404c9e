package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// A process is one run of the child.
type process struct {
	cmd    *exec.Cmd
	stdin  io.Closer
	exited chan struct{}
	output head // may be read once exited is closed
}

// launch returns a child that answers at dsn, or leaves none running.
func launch(ctx context.Context, dir, library, dsn string) (*process, error) {
	exe, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(exe, childArgument, library), exited: make(chan struct{})}
	p.cmd.Dir = dir
	p.cmd.Stderr = &p.output
	// Its own process group keeps the terminal's Ctrl-C from it.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // the outcome is in ProcessState
		close(p.exited)
	}()
	if err := p.awaitLogin(ctx, dsn); err != nil {
		p.kill()
		return nil, err
	}
	return p, nil
}

// awaitLogin has no deadline of its own: loading a large store takes as long
// as it takes.
func (p *process) awaitLogin(ctx context.Context, dsn string) error {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return err
	}
	options.DialTimeout = time.Minute // the engine exits if a login is abandoned half way
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	for conn.Ping(ctx) != nil {
		select {
		case <-p.exited:
			return fmt.Errorf("%s: %s", p.cmd.ProcessState, strings.TrimSpace(string(p.output)))
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

// stop returns once the child is gone; an error means that it had to be killed.
func (p *process) stop() error {
	_ = p.stdin.Close() // already closed if the child has exited
	select {
	case <-p.exited:
		return nil
	case <-time.After(stopGrace):
		p.kill()
		return fmt.Errorf("the embedded ClickHouse did not stop within %s and was killed", stopGrace)
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	<-p.exited
}

// head keeps the first few kilobytes written to it.
type head []byte

func (h *head) Write(b []byte) (int, error) {
	*h = append(*h, b[:min(len(b), 4096-len(*h))]...)
	return len(b), nil
}
