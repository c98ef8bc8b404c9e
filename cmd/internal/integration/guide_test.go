// Package integration_test points other products at a real Backtrail, with the
// code and the settings that docs/integrating.md prints.
package integration_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/internal/testrig/shared"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// example returns the guide's block of code that holds some words, with the given replacements.
func example(t *testing.T, words string, replacements ...string) string {
	t.Helper()
	page := must(os.ReadFile(filepath.Join(shared.Root(t), "docs", "integrating.md")))
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if strings.Contains(block[1], words) {
			code := strings.NewReplacer(replacements...).Replace(block[1])
			if strings.Contains(code, guideURL+"/") || strings.Contains(code, guideURL+"\n") || strings.Contains(code, guideNATS+" ") || strings.Contains(code, guideNATS+`"`) {
				t.Fatalf("the example with %q still has the guide's address", words)
			}
			return code
		}
	}
	t.Fatalf("the guide has no example with %q", words)
	return ""
}

const guideURL, guideNATS = "http://127.0.0.1:7480", "127.0.0.1:4222"

func saved(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func run(t *testing.T, env []string, command ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, output)
	}
}

func publisher(t *testing.T, owner *client.Client, role schema.Role) string {
	return must(owner.CreateToken(t.Context(), api.TokenRequest{Scopes: []api.Scope{api.ScopePublish}, Role: role})).Secret
}

func explain(t *testing.T, c *client.Client, operations ...string) (explanations []*api.Explanation) {
	t.Helper()
	must(0, c.Settle(t.Context()))
	for answer, err := range c.ExplainAll(t.Context(), api.Pin{}, operations) {
		if must(answer, err).Explanation == nil {
			t.Fatalf("%s is not on record", answer.OperationID)
		}
		explanations = append(explanations, answer.Explanation)
	}
	return explanations
}

func codesOf(e *api.Explanation) (codes []replay.Code) {
	for _, finding := range e.Findings {
		codes = append(codes, finding.Code)
	}
	return codes
}

// TestTheGuide shares one server, which has the guide's tools file.
func TestTheGuide(t *testing.T) {
	b := served.Start(t, func(c *config.Config) { c.Tools = saved(t, "tools.yaml", example(t, "tools:\n")) })
	gate := must(b.Client.CreateProducer(t.Context(), api.ProducerRequest{Producer: "gate", Role: schema.Control}))
	login := []string{"NATS_USER=" + gate.User, "NATS_PASSWORD=" + gate.Password}

	t.Run("a Go gate and a Python runtime", func(t *testing.T) {
		if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") != "true" {
			t.Skip("python3 is not installed")
		}
		run(t, login, "go", "run", saved(t, "gate.go", example(t, "package main", guideNATS, gate.Address)))
		run(t, []string{"BACKTRAIL_TOKEN=" + publisher(t, b.Client, schema.Runtime)},
			"python3", "-I", "-S", saved(t, "runtime.py", example(t, "import json", guideURL, b.URL)))
		e := explain(t, b.Client, "op-1")[0]
		if !e.Executed || len(e.Decisions) != 1 || e.Sources[0].SourceID != "https://vendor.example/contact" ||
			!slices.Equal(codesOf(e), []replay.Code{replay.UntrustedDestination}) {
			t.Errorf("got %+v", e)
		}
	})
	t.Run("nats pub", func(t *testing.T) {
		command := example(t, "nats pub", guideNATS, gate.Address)
		if _, err := exec.LookPath("nats"); err == nil {
			run(t, append(login, "XDG_CONFIG_HOME="+t.TempDir()), "sh", "-c", command)
		} else {
			t.Log("the nats tool is not installed, so its library sends what the command says")
			said := regexp.MustCompile(`(?s)--server (\S+) --jetstream --inbox-prefix (\S+) \\\s+(\S+) '(.*)'`).FindStringSubmatch(command)
			conn := must(nats.Connect(said[1], nats.UserInfo(gate.User, gate.Password), nats.CustomInboxPrefix(said[2])))
			defer conn.Close()
			must(must(jetstream.New(conn)).Publish(t.Context(), said[3], []byte(said[4])))
		}
		if e := explain(t, b.Client, "op-2")[0]; !e.Blocked {
			t.Errorf("got %+v", e)
		}
	})
	t.Run("the OpenTelemetry SDK", func(t *testing.T) { testSDK(t, b, "sdk") })
	t.Run("OTLP's answers", func(t *testing.T) { testOTLPAnswers(t, b, "answers") })
	t.Run("recorded traces", func(t *testing.T) { testRecordedTraces(t, b, "samples") })
	t.Run("a bad element in an OPA upload", func(t *testing.T) { testBadUpload(t, b, "upload") })
}
