package datadir

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Dir {
	t.Helper()
	d, err := Open(filepath.Join(t.TempDir(), "a", "data"))
	must(t, err)
	return d
}

func wantMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	if got := info.Mode().Perm(); got != want {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}

func TestOpenMakesTheFolderPrivate(t *testing.T) {
	d := open(t)
	wantMode(t, d.Path(), 0o700)
	must(t, os.Chmod(d.Path(), 0o755))
	_, err := Open(d.Path())
	must(t, err)
	wantMode(t, d.Path(), 0o700)
}

func TestOpenRefusesAndLeavesUntouched(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"notes.txt", "", `not empty (it holds "notes.txt")`},
		{layoutFile, "backtrail data folder, layout 2\n", "upgrade Backtrail"},
		{layoutFile, "", "damaged"},
	} {
		dir := t.TempDir()
		must(t, os.Chmod(dir, 0o755))
		must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.content), 0o600))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		wantMode(t, dir, 0o755)
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the folder now holds %v", entries)
		}
		if _, err := Open(filepath.Join(dir, c.file)); err == nil || !strings.Contains(err.Error(), "not a directory") {
			t.Errorf("a file as the folder: got %v", err)
		}
	}
}

func TestDefaultFollowsXDG(t *testing.T) {
	base := t.TempDir()
	t.Setenv("XDG_DATA_HOME", base)
	d, err := Open("")
	must(t, err)
	if want := filepath.Join(base, "backtrail"); d.Path() != want {
		t.Errorf("got %s, want %s", d.Path(), want)
	}
}

func TestRacingProcessesAgreeOnASecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	secrets := make([][]byte, 8)
	var racers sync.WaitGroup
	for i := range secrets {
		racers.Go(func() {
			d, err := Open(path)
			if err == nil {
				secrets[i], err = Secret(filepath.Join(d.Keys(), "secret"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	for _, secret := range secrets {
		if len(secret) != secretSize || !bytes.Equal(secret, secrets[0]) {
			t.Fatalf("got %x", secrets)
		}
	}
	wantMode(t, filepath.Join(path, "keys", "secret"), 0o600)
	if entries, _ := os.ReadDir(filepath.Join(path, "keys")); len(entries) != 1 {
		t.Errorf("keys holds %v", entries)
	}
}

func TestDamagedSecretIsNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for _, content := range []string{"", "abcd\n", "not hexadecimal"} {
		must(t, WriteSecret(path, []byte(content)))
		if _, err := Secret(path); err == nil || !strings.Contains(err.Error(), "restore it") {
			t.Errorf("%q: got %v", content, err)
		}
		if now, _ := os.ReadFile(path); string(now) != content {
			t.Errorf("%q became %q", content, now)
		}
	}
}
