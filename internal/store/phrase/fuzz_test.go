package phrase_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/internal/store/phrase"
)

// FuzzIn checks that text is found in an event that holds it, whatever surrounds it.
func FuzzIn(f *testing.F) {
	f.Add("Straße \"7\"", `\ud83d`)
	f.Add(`C:\new\u0041`, "\n\\")
	f.Add("e\u0301\t😀", "\u200b")
	f.Fuzz(func(t *testing.T, text, around string) {
		p, err := phrase.New(text)
		if err != nil {
			return
		}
		p.Excerpt([]byte(around), 3)
		around = strings.ToValidUTF8(around, "")
		event, _ := jsontext.AppendQuote(nil, around+text+around)
		if excerpt := p.Excerpt(event, 3); !p.In(event) || excerpt == "" || !utf8.ValidString(excerpt) {
			t.Errorf("%q in %s has the excerpt %q", text, event, excerpt)
		}
	})
}
