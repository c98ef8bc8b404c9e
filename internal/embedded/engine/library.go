package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	libraryName    = "libchdb.so"
	libraryVersion = "26.7.3-stable.1"

	otherWays = "set engine.library to a copy of " + libraryName + ", or clickhouse.url to your own ClickHouse"
)

// A build is one platform's chDB library, as published on npm.
type build struct {
	name   string // of the npm package
	sha256 string // of the library inside it; empty if none is pinned
}

// builds is keyed by GOOS/GOARCH.
var builds = map[string]build{
	"linux/amd64":  {"@chdb/lib-linux-x64-gnu", "36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5"},
	"linux/arm64":  {name: "@chdb/lib-linux-arm64-gnu"},
	"darwin/amd64": {name: "@chdb/lib-darwin-x64"},
	"darwin/arm64": {name: "@chdb/lib-darwin-arm64"},
}

func (b build) spec() string { return b.name + "@" + libraryVersion }

// Library returns the path of the ClickHouse library. It takes the first of:
// override, a copy beside the executable, the user's cache folder, and a
// download into that folder, which it announces on notices.
func Library(ctx context.Context, override string, notices io.Writer) (string, error) {
	if override != "" {
		if !isFile(override) {
			return "", fmt.Errorf("engine.library names %s, which is not a file; point it at %s, or unset it to have the library fetched", override, libraryName)
		}
		return filepath.Abs(override)
	}
	if path := besideExecutable(); isFile(path) {
		return path, nil
	}
	b, err := buildFor(runtime.GOOS + "/" + runtime.GOARCH)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder for the ClickHouse engine (%w); set XDG_CACHE_HOME, or %s", err, otherWays)
	}
	return b.cached(ctx, filepath.Join(cache, "backtrail", "chdb-"+libraryVersion+"-"+runtime.GOARCH), notices)
}

func buildFor(platform string) (build, error) {
	b, ok := builds[platform]
	if !ok {
		return build{}, fmt.Errorf("there is no embedded ClickHouse for %s; set clickhouse.url to your own ClickHouse", platform)
	}
	return b, nil
}

func besideExecutable() string {
	exe, err := os.Executable()
	if err != nil {
		return ""
	}
	if target, err := filepath.EvalSymlinks(exe); err == nil {
		exe = target
	}
	return filepath.Join(filepath.Dir(exe), libraryName)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// cached returns the library in dir, fetching it if need be. The file only
// ever appears whole and checked, so its presence is enough.
func (b build) cached(ctx context.Context, dir string, notices io.Writer) (string, error) {
	path := filepath.Join(dir, libraryName)
	if isFile(path) {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make a cache folder for the ClickHouse engine (%w); set XDG_CACHE_HOME, or %s", err, otherWays)
	}
	lock := flock.New(filepath.Join(dir, "fetch.lock"))
	defer lock.Close()
	if free, err := lock.TryLock(); err == nil && !free {
		fmt.Fprintln(notices, "Waiting for another process to fetch the ClickHouse engine.")
	}
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	if isFile(path) {
		return path, nil
	}
	fmt.Fprintf(notices, "Fetching the ClickHouse engine (%s, about 180 MB) into %s. This happens once.\n", b.spec(), dir)
	if b.sha256 == "" {
		fmt.Fprintln(notices, "This platform is untested and has no pinned checksum: only npm's own integrity check covers the download.")
	}
	if err := b.fetch(ctx, path); err != nil {
		return "", err
	}
	return path, nil
}

// fetch must be called under the lock, which makes its work folder its own.
func (b build) fetch(ctx context.Context, path string) error {
	work := filepath.Join(filepath.Dir(path), "download")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return fmt.Errorf("prepare the ClickHouse engine's download: %w", err)
	}
	defer os.RemoveAll(work)

	archive, err := b.download(ctx, work)
	if err != nil {
		return err
	}
	unpacked := filepath.Join(work, libraryName)
	sum, err := unpack(archive, unpacked)
	if err != nil {
		return fmt.Errorf("cannot unpack %s (%w); check that %s has 800 MB free and try again, or %s", b.spec(), err, filepath.Dir(path), otherWays)
	}
	if b.sha256 != "" && sum != b.sha256 {
		return fmt.Errorf("the library in %s has checksum %s, not %s, and was discarded; check which registry npm uses (npm config get registry), or %s", b.spec(), sum, b.sha256, otherWays)
	}
	return os.Rename(unpacked, path)
}

// download leaves the choice of registry, proxy and credentials to npm.
func (b build) download(ctx context.Context, dir string) (archive string, err error) {
	npm, err := exec.LookPath("npm")
	if err != nil {
		return "", fmt.Errorf("npm is needed to fetch the ClickHouse engine and is not on PATH; install Node.js with npm, or %s", otherWays)
	}
	cmd := exec.CommandContext(ctx, npm, "pack", b.spec(), "--ignore-scripts", "--loglevel=error")
	cmd.Dir = dir
	cmd.WaitDelay = time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		return "", fmt.Errorf("npm could not download %s (%w); check the network and npm's settings and try again, or %s\n%s", b.spec(), err, otherWays, bytes.TrimSpace(output))
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tgz" {
			return filepath.Join(dir, entry.Name()), nil
		}
	}
	return "", fmt.Errorf("npm pack %s left no archive; unset npm's dry-run and pack-destination settings, or %s", b.spec(), otherWays)
}

// unpack copies the library out of an npm archive and returns its SHA-256.
func unpack(archive, to string) (string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return "", err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return "", err
	}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return "", errors.New("it holds no " + libraryName)
		} else if err != nil {
			return "", err
		}
		if header.Name == "package/"+libraryName {
			return saveAndHash(to, entries)
		}
	}
}

func saveAndHash(path string, content io.Reader) (string, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, file.Sync(), file.Close())
}
