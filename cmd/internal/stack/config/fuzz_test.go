package config

import (
	"path/filepath"
	"strings"
	"testing"
)

// FuzzFile checks that a file gives usable settings, or an error that can be read.
func FuzzFile(f *testing.F) {
	f.Add("tenant: 007\nlisten: 7480\nnats: {max_bytes: 1.5GiB, trim_after: 2w}\nopa:\n  principal: input.a, input.b\n", uint8(0))
	f.Add("a: &a {rate: 5}\nlimits: {<<: *a}\n", uint8(0))
	f.Add("\xff\xfe{\x00}\x00", uint8(1))
	f.Add(`{"limits": {"body": 1e3, "query": "1h30m"}, "json": "yes", "tls": null}`, uint8(1))
	f.Add("[nats]\nreplicas = 1\nlisten = \"[::1]:4222\"\n", uint8(2))
	f.Fuzz(func(t *testing.T, content string, format uint8) {
		path := filepath.Join(isolate(t), "config"+[]string{".yaml", ".json", ".toml"}[format%3])
		got, err := load(t, "--config", write(t, path, content))
		if err != nil {
			if strings.Contains(err.Error(), "%!") && !strings.Contains(content, "%") {
				t.Errorf("the message is garbled: %v", err)
			}
			return
		}
		if got.Limits.Body < 0 || got.Limits.Query < 0 || got.NATS.MaxBytes < 0 || got.NATS.TrimAfter < 0 {
			t.Errorf("a size or a length of time is negative: %+v", got)
		}
	})
}
