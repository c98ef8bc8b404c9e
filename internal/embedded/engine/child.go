package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/ebitengine/purego"
	"github.com/gofrs/flock"
)

const (
	// childArgument marks a run of our own binary as the ClickHouse process.
	childArgument = "__clickhouse"

	// stopGrace is how long ClickHouse may take to stop before it is killed.
	stopGrace = 10 * time.Second
)

// RunIfChild turns this process into ClickHouse and never returns, if Start
// launched it. Otherwise it does nothing. Call it first in main and TestMain.
func RunIfChild() {
	if len(os.Args) != 3 || os.Args[1] != childArgument {
		return
	}
	if err := runChild(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	// Not os.Exit, which a test binary turns into a panic or coverage output.
	syscall.Exit(0)
}

// runChild serves the current folder until standard input closes.
func runChild(library string) error {
	// The parent decides when ClickHouse stops: it has writes to finish first.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	go exitWhenOrphaned(os.Getppid())

	syscall.Umask(0o077)
	// A core dump would hold recorded text where erasure cannot reach it.
	if err := syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}); err != nil {
		return fmt.Errorf("turn off core dumps: %w", err)
	}

	// The child of a killed parent may still be stopping.
	ctx, cancel := context.WithTimeout(context.Background(), 2*stopGrace)
	defer cancel()
	lock := flock.New(lockFile)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("another ClickHouse is still using the folder: %w", err)
	}

	// Logging is off because ClickHouse quotes queries and values in its log.
	return callLibrary(library, "clickhouse", "--config-file", configFile, "--log-level", "none", "--queries-file", listenFile, "/dev/stdin")
}

// exitWhenOrphaned ends a ClickHouse that does not stop by itself when its
// parent's death closes standard input.
func exitWhenOrphaned(parent int) {
	for os.Getppid() == parent {
		time.Sleep(time.Second)
	}
	time.Sleep(stopGrace)
	syscall.Exit(1)
}

// callLibrary runs the library's `clickhouse local` with the given arguments.
func callLibrary(path string, args ...string) error {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return fmt.Errorf("cannot load the library (%w); delete it to have it fetched again, or %s", err, otherWays)
	}
	var (
		run     func(argc int32, argv **byte) uintptr
		failure func(result uintptr) string
	)
	for name, function := range map[string]any{"chdb_query_cmdline": &run, "chdb_result_error": &failure} {
		address, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%s is not chDB %s (%w); %s", path, libraryVersion, err, otherWays)
		}
		purego.RegisterFunc(function, address)
	}
	argv, err := syscall.SlicePtrFromStrings(args)
	if err != nil {
		return err
	}
	result := run(int32(len(args)), &argv[0])
	runtime.KeepAlive(argv)
	if message := failure(result); message != "" {
		return errors.New(message)
	}
	return nil
}
