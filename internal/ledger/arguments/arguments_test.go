package arguments

import "testing"

func TestMask(t *testing.T) {
	for id, want := range map[string]string{
		`send_email({"body":"a (b)"})`: "send_email(…)", `odd tool(x)(["a"])`: "odd tool(x)(…)", `run("text")`: "run(…)",
		`write({"text":"cut…sha256:0a`: "write(…)", "charge(4111)": "charge(…)", "search(q=a)": "search(…)",
		"https://wiki.example/Go_(game)": "", "Report (2024)": "", "invoice(1).pdf": "", "now()": "", "send_email(…)": "", "": "",
	} {
		if want == "" {
			want = id
		}
		if got := Mask(id); got != want {
			t.Errorf("%s gives %s", id, got)
		}
		// No prefix that reaches into the arguments may be asked for.
		for end := len(want) - len("…)") + 1; want != id && end <= len(id); end++ {
			if _, ok := Pattern(id[:end] + "*"); ok {
				t.Errorf("%s* may be asked for", id[:end])
			}
		}
	}
	if !InEvent([]byte(`{"source\u005fid":"f\u0028{\"a\":1})"}`)) || InEvent([]byte(`{"source_id":"a","content":{"source_id":"f([1])"}}`)) {
		t.Error("InEvent does not read the event's own source_id")
	}
}
