// Package manual keeps the generated pages of docs in step with the code.
package manual

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/backtrail/backtrail/internal/testrig/shared"
)

var update = flag.Bool("update-docs", false, "rewrite the generated pages of docs")

const regenerate = "go generate ./cmd/..."

// marker ends the written introduction of a generated page.
const marker = "<!-- The rest of this page is generated. To update it, run: " + regenerate + " -->\n"

// Check fails the test unless the page has the generated text after its marker.
// With -update-docs it writes the text there instead.
func Check(t *testing.T, page, generated string) {
	t.Helper()
	path := filepath.Join(shared.Root(t), "docs", page)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, present, found := strings.Cut(string(content), marker)
	switch {
	case !found:
		t.Fatalf("%s lacks the line %s", page, marker)
	case *update:
		if err := os.WriteFile(path, []byte(introduction+marker+generated), 0o644); err != nil {
			t.Fatal(err)
		}
	case present != generated:
		t.Errorf("%s is out of date; run %q\n%s", page, regenerate, cmp.Diff(present, generated))
	}
}
