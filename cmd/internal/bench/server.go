package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/internal/embedded/datadir"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

const (
	allRoles        = "api,ingester,assessor"
	withoutAssessor = "api,ingester"
)

// server is a "backtrail serve" process.
type server struct {
	process *exec.Cmd
	conn    *nats.Conn
	js      jetstream.JetStream
	// api is the owner's client for the first tenant.
	api        *client.Client
	url, token string
}

// command returns a run of this binary that none of the user's settings reach.
func (r *run) command(data string, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	settings := filepath.Join(r.Dir, "empty.yaml")
	cmd := exec.Command(self, append(args, "--data", filepath.Join(r.Dir, data), "--config", settings, "--json")...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "BACKTRAIL_") })
	cmd.Env = append(cmd.Env, "BACKTRAIL_ENGINE_LIBRARY="+r.Library)
	cmd.Stderr = r.Log
	return cmd, os.WriteFile(settings, nil, 0o600)
}

// serve replaces the server with a new one, and returns once that has caught up.
func (r *run) serve(ctx context.Context, roles string) error {
	err := r.restart(ctx, roles)
	if err == nil && roles == allRoles {
		err = r.server.api.Settle(ctx) // asking for the status meanwhile would slow it
	}
	if err != nil {
		return err
	}
	return until(ctx, func() (bool, error) { return r.server.caughtUp(ctx) })
}

// caughtUp reports whether the server is ready and has stored all that was published.
// Its problems would not tell, since those of one without an assessor include the lag.
func (s *server) caughtUp(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/readyz", nil)
	if err != nil {
		return false, err
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	if err := answer.Body.Close(); err != nil || answer.StatusCode != http.StatusOK {
		return false, err
	}
	pipeline, err := s.api.Pipeline(ctx)
	return err == nil && pipeline.Unstored == 0, err
}

// restart replaces the server with a new one, and returns once that listens.
func (r *run) restart(ctx context.Context, roles string) error {
	if err := r.server.stop(); err != nil {
		return err
	}
	cmd, err := r.command("data", "serve", "--listen", "127.0.0.1:0", "--roles", roles, "--log-level", "warn")
	if err != nil {
		return err
	}
	// The daily verification would fall into whichever stage runs ten minutes in.
	cmd.Env = append(cmd.Env, "BACKTRAIL_CLICKHOUSE_URL="+r.engine.DSN(store.DefaultDatabase), "BACKTRAIL_VERIFY_INTERVAL=0")
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.server = &server{process: cmd}
	if _, err := jsontext.NewDecoder(output).ReadValue(); err != nil {
		return errors.New("the server did not start")
	}
	return r.server.connect(ctx, filepath.Join(r.Dir, "data"))
}

func (s *server) connect(ctx context.Context, data string) error {
	dir, err := datadir.Open(data)
	if err != nil {
		return err
	}
	guest, owner, err := dir.Join(ctx, os.Stderr)
	if err != nil {
		return err
	}
	if guest == nil {
		return errors.Join(errors.New("the server has stopped"), owner.Release())
	}
	defer guest.Leave() //nolint:errcheck // it only closes a lock
	s.url, s.token = guest.Server.URL, guest.Server.Token
	if s.api, err = client.New(s.url, client.Options{Token: guest.Server.Token, Tenant: tenantName(0)}); err != nil {
		return err
	}
	if s.conn, err = nats.Connect(guest.Server.NATSURL, nats.NoReconnect()); err != nil {
		return err
	}
	s.js, err = jetstream.New(s.conn, jetstream.WithPublishAsyncTimeout(time.Minute))
	return err
}

// reader returns a client that is shown no payloads, so its reads are not recorded.
func (s *server) reader(ctx context.Context) (*client.Client, error) {
	token, err := s.api.CreateToken(ctx, api.TokenRequest{Scopes: []api.Scope{api.ScopeRead}})
	if err != nil {
		return nil, err
	}
	return client.New(s.url, client.Options{Token: token.Secret})
}

func (s *server) stop() error {
	if s == nil || s.process.ProcessState != nil {
		return nil
	}
	s.conn.Close()
	_ = s.process.Process.Signal(syscall.SIGTERM) // Wait tells of one that has ended already
	if err := s.process.Wait(); err != nil {
		return fmt.Errorf("the server: %w", err)
	}
	return nil
}

// reportMemory reports the most that the server has held, where Linux tells.
func (r *run) reportMemory(name string) {
	if peak := peakMegabytes(r.server.process.Process.Pid); peak > 0 {
		r.report(name, peak, "MB")
	}
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMegabytes returns the most that a running process has held, or 0 if that cannot be told.
func peakMegabytes(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	peak := peakLine.FindSubmatch(status)
	if peak == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseFloat(string(peak[1]), 64)
	return kibibytes * 1024 / 1e6
}

// coldStart times a command that starts the whole embedded stack, on a store of the demo's size.
func (r *run) coldStart(context.Context) error {
	var times durations
	for _, command := range []string{"demo", "status", "status", "status", "status", "status"} {
		cmd, err := r.command("small", command)
		if err != nil {
			return err
		}
		cmd.Stderr = nil
		if err := times.add(cmd.Run); err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
	}
	r.report("start_median", times[1:].quantile(0.5), "ms")
	return nil
}

// until asks done every 20 ms.
func until(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
