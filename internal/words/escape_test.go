package words

import "testing"

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`plain "text", C:\tmp`:   `plain "text", C:\tmp`,
		"Zürich 東京 😀 \ufffd":     "Zürich 東京 😀 \ufffd",
		"a\r\nb\tc\x7f":          `a\r\nb\tc\x7f`,
		"\x1b]0;title\a\u009b2J": `\x1b]0;title\a\u009b2J`,
		"pay\u202egpj\u2066":     `pay\u202egpj\u2066`,
		"a\u200b\u00ad\u00a0b":   `a\u200b\u00ad\u00a0b`,
		"\U000e0041\ufe0f\u3164": `\U000e0041\ufe0f\u3164`,
		"\u2028\u2800":           `\u2028\u2800`,
		"bad\xff\xc3":            `bad\xff\xc3`,
	} {
		if got := Escape(text); got != want || Escape(got) != got {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestClip(t *testing.T) {
	for text, want := range map[string]string{"": "", "abcde": "abcde", "abcdef": "abcd…", "東京都港区芝": "東京都港…", "a\nbcd": `a\nb…`} {
		if got := Clip(text, 5); got != want {
			t.Errorf("Clip(%q, 5) = %q, want %q", text, got, want)
		}
	}
}
