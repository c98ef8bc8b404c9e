package store

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// A store that has applied a migration never runs it again, so an edit would give old and new stores different tables.
func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	for name, want := range map[string]string{
		"001_ledger.sql":   "ca60c6f1443b60e61dadeeb84a662d9601a80d8ac538525d1357befef3b38cdb",
		"002_tokens.sql":   "924238b8ae85ccd87f03cb8d0db622f57fb076bffbad79dd8c05590426ea0212",
		"003_verdicts.sql": "ccd72bd04e29e5f3b8ed4c604b8533a4dbabf809311281aa63928639c378dd82",
		"004_runs.sql":     "2e71a88583e666c4d70d7be91310ff845f62de9b7401510437b9a7b8549e0b7b",
	} {
		text, err := migrationFiles.ReadFile("migrations/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%x", sha256.Sum256(text)); got != want {
			t.Errorf("%s has the SHA-256 %s, but was released with %s: restore it, and add a migration", name, got, want)
		}
	}
}
