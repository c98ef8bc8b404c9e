package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestExportJobs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	t.Setenv("BACKTRAIL_CONFIG", path)
	read := func(jobs string) (Config, error) {
		if err := os.WriteFile(path, []byte("tenant: acme\nexports: "+jobs), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(nil)
	}
	got, err := read(`[{name: a, dir: out, at: 2:30}, {name: b, dir: /b, tenant: 007, format: OCSF, every: 1w, no_payloads: yes}]`)
	want := []Export{
		{Name: "a", Dir: filepath.Join(filepath.Dir(path), "out"), Tenant: "acme", Format: "bundle", Every: 24 * time.Hour, At: TimeOfDay(150 * time.Minute)},
		{Name: "b", Dir: "/b", Tenant: "007", Format: "ocsf", Every: 7 * 24 * time.Hour, NoPayloads: true},
	}
	if err != nil || !slices.Equal(got.Exports, want) {
		t.Errorf("got %+v (%v), want %+v", got.Exports, err, want)
	}
	for jobs, words := range map[string]string{
		`[{name: a}]`:                            "needs a name and a dir",
		`[{name: a/b, dir: x}]`:                  "not a valid name",
		`[{name: a, dir: x}, {name: A, dir: y}]`: "another job has the name",
		`[{name: a, dir: x, format: xml}]`:       "no format",
		`[{name: a, dir: x, at: noon}]`:          "not a time of day",
		`[{name: a, dir: x, evry: 1h}]`:          "evry",
	} {
		if _, err := read(jobs); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: the error is %v, want one with %q", jobs, err, words)
		}
	}
}
