package secrets

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/internal/testrig/shared"
)

// hostile has pieces that, repeated, make a careless scanner read the same bytes again and again.
var hostile = []string{
	"token=", `password="`, "password: a ", "?key=", "://a:", "://a:b", "sk-", "eyJ", "-AKIA", "Q~", "Cookie: a=b;", "Authorization: Digest ", "Bearer aB3dE5gH7jK9mN1pQ3=",
	"-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----\n", " --password ", "curl -u ", " -p", "A=\"\n", "A='\n\"", `\`, `\\n`, "%25", "%41", "QUFB", "41",
	"[secret:", "</password>", " ", "[", `{"a":`, "a", "TOKEN=hunter22\n", "hunter22", "Vm0wd2QyUXlVWGxWV0d4V1YwZDRWMVl3WkRSV01WbDNXa1JTVjAxV2JETlhhMUpU\n",
}

func FuzzRedactor(f *testing.F) {
	for _, piece := range hostile {
		f.Add("DB_PASSWORD=hunter22 " + strings.Repeat(piece, 3) + "ghp_" + mixedCase(36))
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := NewRedactor(testKey)
		if once := r.Text(text); r.Text(once) != once {
			t.Errorf("%q gives %q, and then %q", text, once, r.Text(once))
		}
		text = strings.ToValidUTF8(text, "?")
		value := quote(t, map[string]string{"a": text, "authorization": text, "cookie": text, "password": text, "b" + text: ""})
		if got := NewRedactor(testKey).SecretFile(value); !got.IsValid() {
			t.Errorf("%s gives %s", value, got)
		}
		if got := NewRedactor(testKey).Request(value); !got.IsValid() {
			t.Errorf("%s gives %s", value, got)
		}
	})
}

// The bytes a second must be much the same at both sizes.
func BenchmarkHostile(b *testing.B) {
	for _, piece := range hostile {
		for _, size := range []int{100_000, 1_000_000} {
			value := quote(b, "DB_PASSWORD=hunter22\n"+strings.Repeat(piece, size/len(piece)))
			b.Run(fmt.Sprintf("%.12q/%d", piece, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					NewRedactor(testKey).SecretFile(value)
				}
			})
		}
	}
}

func BenchmarkCodingSessions(b *testing.B) {
	var logs [][]byte
	err := filepath.WalkDir(shared.Path(b, "coding-sessions/logs"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var log []byte
			log, err = os.ReadFile(path)
			logs = append(logs, log)
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(bytes.Join(logs, nil))))
	for b.Loop() {
		for _, log := range logs {
			r := NewRedactor(testKey)
			for line := range bytes.Lines(log) {
				r.JSON(line)
			}
		}
	}
}
