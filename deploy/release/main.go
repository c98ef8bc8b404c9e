// Command release builds an archive for this platform that needs neither Go nor
// npm: the binary, the engine beside it, the manual and shell completions.
// Run it from the repository's root.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/backtrail/backtrail/internal/embedded/engine"
)

const notice = `libchdb.so is chDB, ClickHouse's embeddable build, unchanged. It is under the
Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0
`

func main() {
	version := flag.String("version", "devel", "what --version will print")
	out := flag.String("out", "dist", "the `folder` for the archive")
	flag.Parse()
	log.SetFlags(0)
	archive, err := release(*version, *out)
	if err != nil {
		log.Fatal("release: ", err)
	}
	fmt.Println(archive)
}

func release(version, out string) (archive string, err error) {
	if !regexp.MustCompile(`^[\w.+-]+$`).MatchString(version) {
		return "", fmt.Errorf("%q is not a version: write one such as v1.0.0", version)
	}
	work, err := os.MkdirTemp("", "backtrail-release-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	name := fmt.Sprintf("backtrail-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH)
	if err := errors.Join(stage(filepath.Join(work, name), version), os.MkdirAll(out, 0o755)); err != nil {
		return "", err
	}
	archive = filepath.Join(out, name+".tar.gz")
	if _, err := run("tar", "-czhf", archive, "-C", work, name); err != nil {
		return "", errors.Join(err, os.Remove(archive))
	}
	return archive, writeChecksum(archive)
}

// stage fills dir. What needs no building is linked, and tar follows the links.
func stage(dir, version string) error {
	library, err := engine.Library(context.Background(), os.Getenv("BACKTRAIL_ENGINE_LIBRARY"), os.Stderr)
	if err != nil {
		return err
	}
	binary := filepath.Join(dir, "backtrail")
	flags := "-s -w -X github.com/backtrail/backtrail/cmd/internal/stack/version.release=" + version
	if _, err := run("go", "build", "-trimpath", "-ldflags", flags, "-o", binary, "./cmd/backtrail"); err != nil {
		return err
	}
	failures := []error{
		os.Symlink(library, filepath.Join(dir, "libchdb.so")),
		os.WriteFile(filepath.Join(dir, "NOTICE"), []byte(notice), 0o644),
		os.Mkdir(filepath.Join(dir, "completions"), 0o755),
	}
	linked, err := linkedFiles()
	failures = append(failures, err)
	for _, kept := range append([]string{"README.md", "docs", "deploy/clickhouse", "deploy/nats", "deploy/systemd"}, linked...) {
		if _, err := os.Stat(filepath.Join(dir, kept)); err == nil {
			continue // it came with its folder, or was linked before
		}
		path, err := filepath.Abs(kept)
		failures = append(failures, err, os.MkdirAll(filepath.Dir(filepath.Join(dir, kept)), 0o755), os.Symlink(path, filepath.Join(dir, kept)))
	}
	for _, shell := range []string{"bash", "fish", "zsh"} {
		script, err := run(binary, "completion", shell)
		failures = append(failures, err, os.WriteFile(filepath.Join(dir, "completions", "backtrail."+shell), script, 0o644))
	}
	return errors.Join(failures...)
}

// linkedFiles returns the files that the manual links to, such as the specifications
// of the stored formats, so that its links also resolve in the archive.
func linkedFiles() ([]string, error) {
	link := regexp.MustCompile(`\]\(([^):#]+)[#)]`)
	pages, _ := filepath.Glob("docs/*.md")
	var files []string
	for _, page := range append(pages, "README.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			return nil, err
		}
		for _, match := range link.FindAllSubmatch(content, -1) {
			files = append(files, filepath.Join(filepath.Dir(page), string(match[1])))
		}
	}
	return files, nil
}

func run(program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return output, nil
}

// writeChecksum writes what "sha256sum --check" reads.
func writeChecksum(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	return os.WriteFile(path+".sha256", fmt.Appendf(nil, "%x  %s\n", hash.Sum(nil), filepath.Base(path)), 0o644)
}
