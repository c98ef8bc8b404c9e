package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != content || len(entries) != 1 {
		t.Errorf("%s holds %q among %v, want only %q", path, got, entries, content)
	}
}

func TestAFileIsReplacedOnlyWhenAsked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "out")
	check(t, WriteFile(path, []byte("first"), false))
	if WriteFile(path, []byte("second"), false) == nil {
		t.Error("the file was overwritten")
	}
	wantOnly(t, path, "first")
	check(t, WriteFile(path, []byte("third"), true))
	wantOnly(t, path, "third")
}

func TestAKilledDraftIsClearedAndALiveOneIsNot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	draft, err := Begin(path)
	check(t, err)
	check(t, os.MkdirAll(filepath.Join(draft.Path(), "half"), 0o700))
	if _, err := Begin(path); err == nil {
		t.Fatal("two drafts share a path")
	}
	check(t, draft.lock.Close()) // as a kill does
	check(t, WriteFile(path, []byte("whole"), false))
	wantOnly(t, path, "whole")
}

func TestAFolderSurvivesAKillWhileItIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	draft, err := Begin(path)
	check(t, err)
	check(t, os.Mkdir(draft.old(), 0o700))
	check(t, os.WriteFile(filepath.Join(draft.old(), "file"), []byte("earlier"), 0o600))
	check(t, draft.lock.Close())

	draft, err = Begin(path)
	check(t, err)
	check(t, draft.Close())
	wantOnly(t, filepath.Join(path, "file"), "earlier")
}
