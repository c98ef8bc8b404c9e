package replay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/internal/testrig/shared"
	"github.com/backtrail/backtrail/schema"
)

func TestReferenceCases(t *testing.T) { runCases(t, shared.Path(t, "cases")) }

func TestReferenceFaults(t *testing.T) { runCases(t, shared.Path(t, "faults/replay")) }

func runCases(t *testing.T, root string) {
	paths, err := filepath.Glob(filepath.Join(root, "*", "expect.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var expect struct {
				Operation string         `json:"operation"`
				Findings  []string       `json:"findings"`
				Facts     map[string]any `json:"facts"`
			}
			if err := json.Unmarshal(must(os.ReadFile(path)), &expect); err != nil {
				t.Fatal(err)
			}
			var records []*schema.Record
			for _, file := range must(filepath.Glob(filepath.Join(folder, "*.jsonl"))) {
				role := schema.Role(strings.TrimSuffix(filepath.Base(file), ".jsonl"))
				for line := range strings.Lines(string(must(os.ReadFile(file)))) {
					records = append(records, newRecord(len(records), role, "import", []byte(line)))
				}
			}
			e := must(replayer(records).Explain(t.Context(), expect.Operation))
			checkFindings(t, e, strings.Join(expect.Findings, " "))
			checkFacts(t, e, expect.Facts)
		})
	}
}
