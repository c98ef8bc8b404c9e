package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const fakeLibrary = "the library"

var fakeBuild = build{"@chdb/fake", fmt.Sprintf("%x", sha256.Sum256([]byte(fakeLibrary)))}

func npmArchive(t *testing.T, name, content string) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	headerErr := files.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
	_, err := io.WriteString(files, content)
	if err := errors.Join(headerErr, err, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// fakeNPM makes script the only npm on PATH, or leaves none if it is empty. The
// script finds archive at $NPM/archive.
func fakeNPM(t *testing.T, script string, archive []byte) (dir string) {
	t.Helper()
	dir = t.TempDir()
	err := os.WriteFile(filepath.Join(dir, "archive"), archive, 0o600)
	if script != "" {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "npm"), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("NPM", dir)
	t.Setenv("PATH", dir)
	return dir
}

const deliver = `echo "$2" >> "$NPM/calls"; cp "$NPM/archive" package.tgz`

func TestRacingProcessesFetchOnce(t *testing.T) {
	npm := fakeNPM(t, deliver, npmArchive(t, "package/libchdb.so", fakeLibrary))
	cache := filepath.Join(t.TempDir(), "cache")
	notices := make([]strings.Builder, 4)
	var racers sync.WaitGroup
	for i := range notices {
		racers.Go(func() {
			path, err := fakeBuild.cached(t.Context(), cache, &notices[i])
			if content, _ := os.ReadFile(path); err != nil || string(content) != fakeLibrary {
				t.Errorf("got %q, %v", content, err)
			}
		})
	}
	racers.Wait()

	if calls, _ := os.ReadFile(filepath.Join(npm, "calls")); string(calls) != fakeBuild.spec()+"\n" {
		t.Errorf("npm was asked for %q", calls)
	}
	announced := 0
	for i := range notices {
		announced += strings.Count(notices[i].String(), "Fetching")
	}
	if announced != 1 {
		t.Errorf("the download was announced %d times", announced)
	}
}

func TestFailedFetchSaysWhatToDoAndLeavesNothing(t *testing.T) {
	good := npmArchive(t, "package/libchdb.so", fakeLibrary)
	for name, c := range map[string]struct {
		script  string
		archive []byte
		want    string
	}{
		"no npm":         {"", nil, "install Node.js"},
		"no network":     {"echo npm error ENOTFOUND >&2; exit 1", nil, "ENOTFOUND"},
		"no archive":     {"true", nil, "left no archive"},
		"cut off":        {deliver, good[:len(good)/2], "cannot unpack"},
		"no library":     {deliver, npmArchive(t, "package/index.js", ""), "holds no libchdb.so"},
		"wrong checksum": {deliver, npmArchive(t, "package/libchdb.so", "another"), "not " + fakeBuild.sha256},
	} {
		t.Run(name, func(t *testing.T) {
			fakeNPM(t, c.script, c.archive)
			cache := t.TempDir()
			_, err := fakeBuild.cached(t.Context(), cache, io.Discard)
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "engine.library") {
				t.Errorf("got %v, want %q and a way out", err, c.want)
			}
			if left, _ := os.ReadDir(cache); len(left) != 1 || left[0].Name() != "fetch.lock" {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}

func TestUnsupportedPlatformIsExplained(t *testing.T) {
	if _, err := buildFor("freebsd/amd64"); err == nil || !strings.Contains(err.Error(), "clickhouse.url") {
		t.Errorf("got %v", err)
	}
}

func TestNamedLibraryIsNeverReplacedByADownload(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "libchdb.so")
	if _, err := Library(t.Context(), absent, io.Discard); err == nil || !strings.Contains(err.Error(), absent) {
		t.Errorf("got %v", err)
	}
}
