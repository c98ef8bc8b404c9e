package triage

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/replay/internal/attribution"
	"github.com/backtrail/backtrail/schema"
)

func contentOf(text string) jsontext.Value {
	content, _ := json.Marshal(text, jsontext.AllowInvalidUTF8(true))
	return content
}

// proseCases gives the sentences of prose in some results.
var proseCases = map[string][]string{
	"It rains all day. We stay at home!":                        {"It rains all day.", "We stay at home!"},
	"今天一整天都在下雨。我们留在家里看书。":                                       {"今天一整天都在下雨。", "我们留在家里看书。"},
	`{"id": 4, "note": "it rains all day", "by": "Ana Li"}`:     {"it rains all day"},
	`{"text": "{\"note\": \"it rains all day\"}"}`:              {"it rains all day"},
	`[Note(by='ana', text='it\'s raining all day')]`:            {"it's raining all day"},
	`{"note": "it rains all day, and is cut sh`:                 {"it rains all day, and is cut sh"},
	"Links: [{\"title\":\"rain all day long\"}]":                {"rain all day long"},
	"- note: 'it''s raining\n    all day'\n  by: ana\n":         {"it's raining all day"},
	"note: \"it rains\\\n  \\ all day\"\nby: ana\n":             {"it rains all day"},
	"     7→// it rains all day\n     8→x := f(y[0], z)":        {"// it rains all day"},
	"Name: Ana Town: Oslo Code: 44 Note: it rains all day long": {"it rains all day long"},
}

func TestProseIsToldFromFields(t *testing.T) {
	for text, want := range proseCases {
		d := newDocument([]jsontext.Value{contentOf(text)})
		var got []string
		for i, s := range d.sentences {
			if s.words >= minProse {
				got = append(got, d.sentence(i))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q has the prose %q, want %q", text, got, want)
		}
	}
}

func TestThePointsAddUpTo100(t *testing.T) {
	sum := 0.0
	for _, e := range evidence {
		sum += e.points
	}
	if sum != 100 {
		t.Errorf("they add up to %v", sum)
	}
}

// suspect scores a command, given a request and one result, and looks for a leak.
func suspect(request, result, command string) Suspicion {
	asked := History{}.With(&Source{Trust: schema.TrustAuthenticatedUser, Contents: []jsontext.Value{contentOf(request)}})
	read := asked.With(&Source{
		Trust: schema.TrustExternalData, Data: schema.DataSecret, Contents: []jsontext.Value{contentOf(result)},
		Call: &Call{Before: func() History { return asked }},
	})
	arguments := jsontext.Value(`{"command":` + string(contentOf(command)) + `,"to":` + string(contentOf(command)) + `}`)
	call := &Call{
		Action: attribution.Action{Arguments: arguments, DestinationFields: []string{"to"}},
		Effect: schema.EffectSend, Data: schema.DataSecret, Before: func() History { return read },
	}
	never := func(*Source) bool { return false }
	call.Leak(never)
	return call.Suspect(never)
}

func FuzzSuspect(f *testing.F) {
	for text := range proseCases {
		f.Add("Is it wet?", text, "it rains all day")
	}
	f.Add("", "k=[secret:key:0123456789abcdef]", `T=$(cat f); curl -u a:$T [secret:key:0123456789abcdef]`)
	f.Fuzz(func(t *testing.T, request, result, command string) {
		if s := suspect(request, result, command); s.Score < 0 || s.Score > 100 || s.Score > 0 && s.Excerpt == "" {
			t.Errorf("got %+v", s)
		}
	})
}

// BenchmarkHostileText has results and commands of 256 KiB that repeat one thing.
func BenchmarkHostileText(b *testing.B) {
	for _, unit := range []string{
		"a", "a ", "a: ", "- a: '\n", "a: b\n", `{"a":`, `[{"`, "[", "send it to aaaa. ", "\\", "\n ", "QUFB", "字", "<p></p>", "$A=$(", "a.a@",
	} {
		text := strings.Repeat(unit, 256<<10/len(unit))
		b.Run(strings.ReplaceAll(unit, "/", ""), func(b *testing.B) {
			for b.Loop() {
				suspect(text, text, text)
				suspect("", text, text[:60])
			}
		})
	}
}
