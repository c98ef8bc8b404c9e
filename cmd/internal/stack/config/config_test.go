package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
)

func allSettings() []setting { return settingsOf(reflect.ValueOf(&Config{}).Elem(), "") }

// isolate hides the real user's settings and returns a new home folder.
func isolate(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("BACKTRAIL_CONFIG", "")
	for _, s := range allSettings() {
		t.Setenv(s.variable(), "")
	}
	return home
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, args ...string) (Config, error) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, name := range []string{"config", "data", "tenant", "listen", "nats-max-bytes"} {
		flags.String(name, "", "")
	}
	flags.Bool("json", false, "")
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return Load(flags)
}

func wantConfig(t *testing.T, want Config, args ...string) {
	t.Helper()
	got, err := load(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFlagBeatsEnvironmentBeatsFile(t *testing.T) {
	home := isolate(t)
	want := Default()
	wantConfig(t, want)

	dir, _ := os.UserConfigDir()
	write(t, filepath.Join(dir, "backtrail", "config.yaml"), "tenant: file\njson: true\ndata: store\n")
	want.Tenant, want.JSON, want.Data = "file", true, filepath.Join(dir, "backtrail", "store")
	wantConfig(t, want)

	t.Setenv("BACKTRAIL_TENANT", "env")
	t.Setenv("BACKTRAIL_DATA", "~/store")
	t.Setenv("BACKTRAIL_NATS_MAX_BYTES", "1 kB")
	want.Tenant, want.Data, want.NATS.MaxBytes = "env", filepath.Join(home, "store"), 1000
	wantConfig(t, want)

	want.Tenant, want.JSON, want.NATS.MaxBytes = "flag", false, 2048
	want.Data, _ = filepath.Abs("store")
	wantConfig(t, want, "--tenant=flag", "--json=false", "--data=store", "--nats-max-bytes=2KiB")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	home := isolate(t)
	want := Default()
	want.Tenant, want.Token, want.JSON, want.Listen = "42", "clé", true, "127.0.0.1:9000"
	want.NATS.MaxBytes, want.NATS.TrimAfter = 10<<30, 7*24*time.Hour

	files := map[string]string{
		"a.yaml": "tenant: 42\ntoken: clé\njson: yes\nlisten: 9000\ntls:\nnats:\n  max_bytes: 10GiB\n  trim_after: 7d\n",
		"flat":   "---\nTenant: '42'\ntoken: clé\njson: True\nlisten: 127.0.0.1:9000\n\nnats.max_bytes: 10 gib\nnats.trim_after: 6d 24h",
		"a.JSON": `{"tenant": 42, "token": "clé", "json": "true", "listen": 9000, "server": null,` + "\n" + `"nats": {"max_bytes": 10737418240, "trim_after": "1w", "replicas": "1"}}`,
		"a.toml": "tenant = 42\ntoken = 'clé'\njson = true\nlisten = 9000\n[nats]\nmax_bytes = '10GiB'\ntrim_after = '168h'\n",
	}
	for name, clean := range files {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
		for variant, content := range map[string]string{"clean": clean, "crlf": crlf, "bom": "\ufeff" + clean, "utf16le": little, "utf16be": big} {
			t.Run(name+"/"+variant, func(t *testing.T) {
				wantConfig(t, want, "--config", write(t, filepath.Join(home, name), content))
			})
		}
	}
	for name, content := range map[string]string{"empty.json": "\n", "comment.yaml": "# nothing yet\n", "marker.yaml": "---\n"} {
		wantConfig(t, Default(), "--config", write(t, filepath.Join(home, name), content))
	}
}

func TestYAMLNamesKeepTheirSpelling(t *testing.T) {
	home := isolate(t)
	for _, tenant := range []string{"007", "1e3", "0x1F", "true", "2026-01-02", "12345678901234567890123"} {
		want := Default()
		want.Tenant = tenant
		wantConfig(t, want, "--config", write(t, filepath.Join(home, "c.yaml"), "tenant: "+tenant))
	}
}

func TestMistakesAreNamed(t *testing.T) {
	home := isolate(t)
	for _, c := range []struct{ name, content, want string }{
		{"c.yaml", "nats:\n  urll: x", `unknown key "nats.urll"; did you mean nats.url?`},
		{"c.yaml", "colour: red", `unknown key "colour"`},
		{"c.yaml", "clickhouse: x", "such as clickhouse.url"},
		{"c.yaml", "tenant: a\ntenant: b", "already defined"},
		{"c.yaml", "tenant: [a, b]", "c.yaml: it takes one value"},
		{"c.yaml", "tenant: caf\xe9", "not UTF-8"},
		{"c.yaml", "tenant: ''", "tenant is empty"},
		{"c.yaml", "nats:\n\turl: x", "not valid YAML: yaml: line 2"},
		{"c.yaml", "a:\u00a0b\nc: d", "non-breaking spaces"},
		{"c.yaml", "nats.trim_after: 10", `c.yaml: "10" is not a length of time`},
		{"c.yaml", "nats.trim_after: -1h", "not a length of time"},
		{"c.yaml", "nats.max_bytes: 1,5GB", "not a size"},
		{"c.yaml", "nats.replicas: 1.5", "not a whole number"},
		{"c.yaml", "nats.replicas: 3", "set nats.url"},
		{"c.yaml", "listen: http://localhost:80", "not an address"},
		{"c.yaml", "listen: 70000", "not an address"},
		{"c.yaml", "json: maybe", "neither true nor false"},
		{"c.yaml", "tls.cert: a.pem", "set both"},
		{"c.json", `{"token": 12345678901234567890}`, "put it in quotes"},
		{"c.json", `{"tenant": "a",}`, "not valid JSON"},
	} {
		_, err := load(t, "--config", write(t, filepath.Join(home, c.name), c.content))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
	for flag, want := range map[string]string{"--data=": "--data is empty", "--config=absent.yaml": "absent.yaml", "--listen=a:b": "--listen: "} {
		if _, err := load(t, flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flag, err, want)
		}
	}
	t.Setenv("BACKTRAIL_JSON", "maybe")
	if _, err := load(t); err == nil || !strings.HasPrefix(err.Error(), "BACKTRAIL_JSON: ") {
		t.Errorf("got %v", err)
	}
}
