package engine_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/backtrail/backtrail/internal/embedded/engine"
	"github.com/backtrail/backtrail/internal/testrig"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "parent" {
		actAsParent(os.Args[2])
	}
	testrig.Main(m)
}

// actAsParent starts an engine, prints its DSN and waits to be killed.
func actAsParent(dir string) {
	e, err := engine.Start(context.Background(), engine.Options{Dir: dir, Library: os.Getenv("BACKTRAIL_ENGINE_LIBRARY")})
	if err != nil {
		panic(err)
	}
	fmt.Println(e.DSN(""))
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func connect(t *testing.T, dsn string) clickhouse.Conn {
	t.Helper()
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func run(t *testing.T, dsn string, statements ...string) {
	t.Helper()
	conn := connect(t, dsn)
	for _, statement := range statements {
		if err := conn.Exec(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func fillTable(t *testing.T, dsn string) {
	t.Helper()
	run(t, dsn,
		"CREATE DATABASE d",
		"CREATE TABLE d.t (n UInt64) ENGINE = MergeTree ORDER BY n",
		"INSERT INTO d.t SELECT number FROM numbers(100)")
}

func wantRows(t *testing.T, dsn string, want uint64) {
	t.Helper()
	var got uint64
	if err := connect(t, dsn).QueryRow(t.Context(), "SELECT count() FROM d.t").Scan(&got); err != nil || got != want {
		t.Fatalf("got %d rows, %v; want %d", got, err, want)
	}
}

func signal(t *testing.T, pid int, s syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, s); err != nil {
		t.Fatal(err)
	}
}

func TestKilledChildComesBackWithItsData(t *testing.T) {
	e := testrig.OwnClickHouseIn(t, filepath.Join(t.TempDir(), "odd <&> 'name'"))
	dsn, first := e.DSN(""), e.PID()
	fillTable(t, dsn)

	signal(t, first, syscall.SIGKILL)
	testrig.Eventually(t, "a new child", func() bool { return e.PID() != first })
	wantRows(t, dsn, 100)
	run(t, dsn, "ALTER TABLE d.t DELETE WHERE n < 10 SETTINGS mutations_sync = 1", "OPTIMIZE TABLE d.t FINAL")
	wantRows(t, dsn, 90)

	if err := e.Stop(); err != nil {
		t.Fatal(err)
	}
	if syscall.Kill(e.PID(), 0) == nil {
		t.Error("the child outlived Stop")
	}
}

func TestClientVariablesDoNotReachTheLauncher(t *testing.T) {
	for _, name := range []string{"CLICKHOUSE_HOST", "CLICKHOUSE_USER", "CLICKHOUSE_PASSWORD"} {
		t.Setenv(name, "other")
	}
	fillTable(t, testrig.OwnClickHouse(t).DSN(""))
}

func TestChildLeavesStoppingToItsParent(t *testing.T) {
	e := testrig.OwnClickHouse(t)
	first := e.PID()
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		signal(t, first, s)
	}
	fillTable(t, e.DSN(""))
	wantRows(t, e.DSN(""), 100)
	if e.PID() != first {
		t.Error("a signal ended the child")
	}
}

func TestStartFollowsAKilledParent(t *testing.T) {
	testrig.NeedsEngine(t)
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "parent", dir)
	parent.Stderr = os.Stderr
	stdin, _ := parent.StdinPipe()
	defer stdin.Close()
	stdout, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	old := strings.TrimSpace(line)
	fillTable(t, old)
	// An open connection must not keep the orphan alive.
	held := connect(t, old)
	if err := held.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}

	signal(t, parent.Process.Pid, syscall.SIGKILL)
	wantRows(t, testrig.OwnClickHouseIn(t, dir).DSN(""), 100)
	if held.Ping(t.Context()) == nil {
		t.Error("the orphan still answers")
	}
	_ = parent.Wait()
}

func TestOnlyThePasswordLetsIn(t *testing.T) {
	dsn, _ := url.Parse(testrig.ClickHouse(t))
	dsn.Path = ""
	if err := connect(t, dsn.String()).Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, user := range []*url.Userinfo{url.User("default"), url.User("backtrail"), url.UserPassword("backtrail", "wrong")} {
		dsn.User = user
		if err := connect(t, dsn.String()).Exec(t.Context(), "SELECT 1"); err == nil {
			t.Errorf("%s was let in", user)
		}
	}
}

func TestFilesArePrivateAndHoldNoQueryOrPassword(t *testing.T) {
	const text = "needle-in-a-query"
	dir := filepath.Join(t.TempDir(), "engine")
	e := testrig.OwnClickHouseIn(t, dir)
	fillTable(t, e.DSN(""))
	run(t, e.DSN(""), "SELECT '"+text+"'")
	if connect(t, e.DSN("")).Exec(t.Context(), "SELECT toUInt8('"+text+"')") == nil {
		t.Fatal("a bad query succeeded")
	}
	if err := e.Stop(); err != nil {
		t.Fatal(err)
	}
	dsn, _ := url.Parse(e.DSN(""))
	password, _ := dsn.User.Password()

	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) || bytes.Contains(content, []byte(password)) {
			t.Errorf("%s holds a query or the password", path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A packaged server names an error log, and takes the deployed settings from config.d.
func TestDeployedSettingsKeepFailedQueriesOutOfTheErrorLog(t *testing.T) {
	const text = "needle-in-a-query"
	deployed, err := os.ReadFile("../../../deploy/clickhouse/server.xml")
	if err != nil {
		t.Fatal(err)
	}
	for settings, wantLogged := range map[string]bool{string(deployed): false, "<clickhouse/>": true} {
		dir := t.TempDir()
		log := filepath.Join(dir, "error.log")
		packaged := "<clickhouse><logger><errorlog>" + log + "</errorlog><errorlog_level>notice</errorlog_level></logger></clickhouse>"
		if err := os.CopyFS(dir, fstest.MapFS{"config.d/a.xml": {Data: []byte(packaged)}, "config.d/b.xml": {Data: []byte(settings)}}); err != nil {
			t.Fatal(err)
		}
		e := testrig.OwnClickHouseIn(t, dir)
		if connect(t, e.DSN("")).Exec(t.Context(), "SELECT toUInt8('"+text+"')") == nil {
			t.Fatal("a bad query succeeded")
		}
		if err := e.Stop(); err != nil {
			t.Fatal(err)
		}
		if content, _ := os.ReadFile(log); bytes.Contains(content, []byte(text)) != wantLogged {
			t.Errorf("with %.40q, the error log has %q", settings, content)
		}
	}
}

func TestBrokenLibraryIsExplained(t *testing.T) {
	library := filepath.Join(t.TempDir(), "libchdb.so")
	if err := os.WriteFile(library, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := engine.Start(t.Context(), engine.Options{Dir: t.TempDir(), Library: library})
	if err == nil || !strings.Contains(err.Error(), "cannot load the library") || !strings.Contains(err.Error(), library) {
		t.Fatalf("got %v", err)
	}
}

func TestLibraryBesideTheExecutableComesFirst(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	exe, library := filepath.Join(dir, "backtrail"), filepath.Join(dir, "libchdb.so")
	self, err := os.ReadFile(os.Args[0])
	if err := errors.Join(err, os.WriteFile(exe, self, 0o700), os.WriteFile(library, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	parent := exec.CommandContext(t.Context(), exe, "parent", t.TempDir())
	parent.Env = append(os.Environ(), "BACKTRAIL_ENGINE_LIBRARY=")
	// The empty file cannot be loaded, and the complaint names it.
	if output, _ := parent.CombinedOutput(); !strings.Contains(string(output), library) {
		t.Errorf("got %s", output)
	}
}
