package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/backtrail/backtrail/internal/testrig"
)

// folder runs commands in one user's home.
type folder struct {
	*testing.T
	home string
	env  []string
}

func newFolder(t *testing.T) folder {
	home := t.TempDir()
	return folder{t, home, isolated(t, home)}
}

// run gives a line to a shell, and checks its status and that it prints each of want.
func (f folder) run(line string, status int, want ...string) string {
	f.Helper()
	cmd := exec.Command("sh", "-c", line)
	cmd.Env, cmd.Dir = f.env, f.home
	printed, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(want, func(words string) bool { return !strings.Contains(string(printed), words) }) {
		f.Fatalf("$ %s\nshould end with status %d and print %q; it ends with %d:\n%s", line, status, want, cmd.ProcessState.ExitCode(), printed)
	}
	return string(printed)
}

func notes(prefix string, count int) string {
	var lines strings.Builder
	for n := range count {
		fmt.Fprintf(&lines, `{"event":"note","id":"%s-%d"}`+"\n", prefix, n)
	}
	return lines.String()
}

// childrenOf returns the processes that one of ours has started.
func childrenOf(pid int) (children []int) {
	listed, _ := exec.Command("ps", "-A", "-o", "pid=,ppid=").Output()
	for line := range strings.Lines(string(listed)) {
		if fields := strings.Fields(line); fields[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(fields[0])
			children = append(children, child)
		}
	}
	return children
}

func TestServeRestartsClickHouseDrainsAndLeavesNoChild(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	cmd := exec.Command("sh", "-c", "exec backtrail serve --listen 127.0.0.1:0 > url 2> log")
	cmd.Env, cmd.Dir = f.env, f.home
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer cmd.Process.Kill() //nolint:errcheck // it has ended, unless the test failed
	var url string
	testrig.Eventually(t, "the server", func() bool {
		said, _ := os.ReadFile(filepath.Join(f.home, "url"))
		_, url, _ = strings.Cut(strings.TrimSpace(string(said)), " on ")
		return url != ""
	})
	_, token, _ := strings.Cut(f.run("backtrail token create --scope publish --producer gate --json", 0), `"token":"`)
	token, _, _ = strings.Cut(token, `"`)

	first := childrenOf(cmd.Process.Pid)
	if len(first) != 1 || syscall.Kill(first[0], syscall.SIGKILL) != nil {
		t.Fatalf("the server's children are %v", first)
	}
	testrig.Eventually(t, "ClickHouse to be back", func() bool {
		response, err := http.Get(url + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	second := childrenOf(cmd.Process.Pid)

	request, _ := http.NewRequest(http.MethodPost, url+"/v1/events", strings.NewReader(notes("a", 2000)))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("publishing answers %v, %v", response, err)
	}
	if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
		t.Fatal(err)
	}
	if len(second) != 1 || second[0] == first[0] || !errors.Is(syscall.Kill(second[0], 0), syscall.ESRCH) {
		t.Errorf("ClickHouse was %v and then %v, which should be gone", first, second)
	}
	// A checkpoint is signed only for what is stored: the events, and the token's record.
	f.run("ls data/checkpoints/default", 0, "2001.checkpoint")
}

// TestBackupAndRestore follows docs/recovery.md.
func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for _, name := range []string{"early", "late"} {
		if err := os.WriteFile(filepath.Join(f.home, name+".jsonl"), []byte(notes(name, 20)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	f.run("backtrail import early.jsonl && cp data/checkpoints/default/* early.checkpoint", 0)
	f.run("tar -C data -czf keys.tgz keys && tar -C data --exclude ./keys -czf data.tgz .", 0)
	f.run("backtrail import late.jsonl && mv data lost", 0)

	f.run("mkdir restored && tar -C restored -xzf data.tgz && backtrail --data restored status", 2, "restore the keys folder")
	f.run("tar -C restored -xzf keys.tgz && backtrail --data restored verify --against early.checkpoint", 0, "OK")

	// A checkpoint kept since shows what the backup lacks.
	f.run("cp lost/checkpoints/default/* restored/checkpoints/default && backtrail --data restored verify", 1, "rolled_back")
	f.run("backtrail --data restored checkpoint accept-loss --reason 'disk failure'", 0)
	f.run("backtrail --data restored verify", 0, "an operator accepted")
}

func TestEveryCommandSaysThatTheStoreIsDamaged(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for _, name := range []string{"early", "late"} {
		if err := os.WriteFile(filepath.Join(f.home, name+".jsonl"), []byte(notes(name, 20)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	f.run("backtrail import early.jsonl && cp -a data older && backtrail import late.jsonl", 0)
	f.run("cp data/checkpoints/default/* older/checkpoints/default && rm -r data && mv older data", 0)

	f.run("backtrail status", 1, "DAMAGED, so these counts")
	f.run("backtrail findings", 1, "The store is DAMAGED")
	f.run("backtrail search --json 2>/dev/null", 1, `{"store_damage":"The store is DAMAGED`)
	f.run("backtrail checkpoint accept-loss --reason 'disk failure'", 0)
	f.run("backtrail findings", 0, "may have been lost for good")
}
