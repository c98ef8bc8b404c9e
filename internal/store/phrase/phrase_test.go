package phrase_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/backtrail/backtrail/internal/store/phrase"
)

func TestIn(t *testing.T) {
	for _, c := range []struct {
		text, event string
		want        bool
	}{
		{"us133000", `"pay US13 30 00 now"`, true},
		{"US13 3000", `"us133000"`, true},
		{"US133000", `"US13\n30\u00a00\u200b0"`, true},
		{"US133000", `"{\"iban\": \"US13\\n3000\"}"`, true},
		{"US133000", `["US13","3000"]`, false},
		{`say "hi"`, `"say \"hi\""`, true},
		{"MÜLLER", `"m\u00FCller"`, true},
		{"müller", `"mu\u0308ller"`, true},
		{"STRASSE", `"Straße"`, true},
		{"straße", `"STRASSE"`, true},
		{"istanbul", `"İSTANBUL"`, true},
		{"ΟΔΟΣ", `"οδος"`, true},
		{"💸", `"\ud83d\udcb8"`, true},
		{"a/b", `"a\/b"`, true},
		{`C:\new`, `"c:\\new"`, true},
		{`\`, `"a\nb"`, false},
		{"anb", `"a\nb"`, false},
		{"100%", `"1000"`, false},
		{"a_c", `"abc"`, false},
		{"a.c", `"abc"`, false},
		{"(o'neil)*", `"(O'Neil)*"`, true},
		{`C:\new`, `not JSON: C:\new`, true},
	} {
		p, err := phrase.New(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.In([]byte(c.event)); got != c.want {
			t.Errorf("%q in %s: got %v", c.text, c.event, got)
		}
		if c.want && jsontext.Value(c.event).IsValid() && !regexp.MustCompile(p.Pattern()).MatchString(c.event) {
			t.Errorf("the pattern for %q misses %s", c.text, c.event)
		}
	}
}

func TestNewRefuses(t *testing.T) {
	for _, text := range []string{"", " \n\u200b", "\xff", strings.Repeat("a", phrase.MaxBytes+1)} {
		if _, err := phrase.New(text); err == nil {
			t.Errorf("%.20q was accepted", text)
		}
	}
}

func TestExcerpt(t *testing.T) {
	p, _ := phrase.New("us133000")
	got := p.Excerpt([]byte(`{"content":"Grüße.\nSend it to US13 3000,\ntoday or never"}`), 7)
	if want := "…it to US13 3000, today…"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnyPartOfTextIsFoundHoweverItIsEscaped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom([]rune("asSßnu0İké\u0301💸\\\"/ \n\b%(")), 1, 12).Draw(t, "text")
		from := rapid.IntRange(0, len(text)-1).Draw(t, "from")
		p, err := phrase.New(strings.ToUpper(string(text[from:])))
		if err != nil {
			t.Skip("only white space")
		}
		event := `"`
		for _, r := range text {
			if rapid.Bool().Draw(t, "escaped") {
				for _, unit := range utf16.AppendRune(nil, r) {
					event += fmt.Sprintf(`\u%04X`, unit)
				}
			} else {
				quoted, _ := jsontext.AppendQuote(nil, string(r))
				event += string(quoted[1 : len(quoted)-1])
			}
		}
		once := []byte(event + `"`)
		twice, _ := jsontext.AppendQuote(nil, once)
		for _, event := range [][]byte{once, twice} {
			if !p.In(event) || p.Excerpt(event, 0) == "" || !regexp.MustCompile(p.Pattern()).Match(event) {
				t.Fatalf("not found in %s", event)
			}
		}
	})
}
