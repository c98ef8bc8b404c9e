package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/backtrail/backtrail/internal/testrig/shared"
)

// BenchmarkImportLogs imports real Claude Code logs into an empty data folder, once and ten times over.
// The memory is that of the command or of its ClickHouse, whichever is larger.
func BenchmarkImportLogs(b *testing.B) {
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprint(copies), func(b *testing.B) {
			logs := b.TempDir()
			for i := range copies {
				copyWithOtherIDs(b, shared.Path(b, "data/coding-sessions/logs"), logs, i)
			}
			env := isolated(b, b.TempDir())
			for b.Loop() {
				cmd := exec.Command("backtrail", "import", logs, "--data", b.TempDir())
				cmd.Env = env
				output, err := cmd.Output()
				if err != nil {
					b.Fatal(err)
				}
				b.Logf("%s", output)
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MB")
			}
		})
	}
}

var uuidEnd = regexp.MustCompile(`(-[0-9a-f]{4}-[0-9a-f]{10})[0-9a-f]{2}`)

// copyWithOtherIDs ends every UUID in the files and their names with the copy's number.
func copyWithOtherIDs(b *testing.B, from, to string, number int) {
	ending := fmt.Sprintf("${1}%02x", number)
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, uuidEnd.ReplaceAllString(name, ending))
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.MkdirAll(target, 0o700)
		}
		log, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		return os.WriteFile(target, uuidEnd.ReplaceAll(log, []byte(ending)), 0o600)
	})
	if err != nil {
		b.Fatal(err)
	}
}
