package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/spf13/pflag"

	"github.com/backtrail/backtrail/cmd/internal/stack"
	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/internal/embedded/datadir"
	"github.com/backtrail/backtrail/internal/embedded/engine"
	"github.com/backtrail/backtrail/internal/testrig"
)

// childVariable makes this binary one of the servers. A child prints where it
// listens, and ends when its standard input does.
const childVariable = "FAULTS_CHILD"

func TestMain(m *testing.M) {
	engine.RunIfChild()
	if run, child := map[string]func() error{"backtrail": runBacktrail, "nats": runNATS}[os.Getenv(childVariable)]; child {
		if err := run(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	testrig.Main(m)
}

func runBacktrail() error {
	settings, err := config.Load(pflag.NewFlagSet("", pflag.ContinueOnError))
	if err != nil {
		return err
	}
	visit, err := stack.Open(context.Background(), stack.Options{Config: settings, Serve: true, Log: slog.Default(), Notices: os.Stderr})
	if err != nil {
		return err
	}
	return errors.Join(announceAndWait(visit.Server), visit.Close(context.Background()))
}

func runNATS() error {
	port, _ := strconv.Atoi(os.Getenv("FAULTS_PORT"))
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: os.Getenv("FAULTS_DIR"), SyncAlways: true, NoSigs: true})
	if err != nil {
		return err
	}
	if s.Start(); !s.ReadyForConnections(time.Minute) {
		return errors.New("NATS did not start")
	}
	return announceAndWait(datadir.Server{URL: s.ClientURL()})
}

func announceAndWait(where datadir.Server) error {
	line, err := json.Marshal(where)
	if err == nil {
		fmt.Printf("%s\n", line)
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	return err
}

// process is a running child.
type process struct {
	datadir.Server
	cmd   *exec.Cmd
	input io.Closer
}

// spawn starts a child again until it comes up, as a service manager would.
func spawn(t *testing.T, kind string, env ...string) *process {
	t.Helper()
	p := new(process)
	testrig.Eventually(t, kind+" to start", func() bool {
		p.cmd = exec.Command(os.Args[0])
		p.cmd.Env, p.cmd.Stderr = append([]string{childVariable + "=" + kind, "HOME=" + t.TempDir()}, env...), t.Output()
		output, err := p.cmd.StdoutPipe()
		check(t, err)
		p.input, err = p.cmd.StdinPipe()
		check(t, errors.Join(err, p.cmd.Start()))
		if line, err := bufio.NewReader(output).ReadBytes('\n'); err == nil {
			return json.Unmarshal(line, &p.Server) == nil
		}
		p.kill()
		return false
	})
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) stop() error { return errors.Join(p.input.Close(), p.cmd.Wait()) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
