package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	testKey = []byte("a tenant's key")
	markers = regexp.MustCompile(`\[secret:[a-z0-9_]+:([0-9a-f]{16})\]`)
)

// generated returns n random-looking characters, the same each time. No token is written out in
// these tests, so that no scanner takes one for real.
func generated(n int, alphabet string) string {
	text, state := make([]byte, n), uint32(n)
	for i := range text {
		state = state*1664525 + 1013904223
		text[i] = alphabet[int(state>>16)%len(alphabet)]
	}
	return string(text)
}

func mixedCase(n int) string { return generated(n, alnumList) }
func hexText(n int) string   { return generated(n, "0123456789abcdef") }

// shown puts § for each marker of value, and ? for any other.
func shown(text, value string) string {
	return markers.ReplaceAllStringFunc(text, func(marker string) string {
		if strings.Contains(marker, fingerprint(testKey, value)) {
			return "§"
		}
		return "?"
	})
}

func quote(t testing.TB, v any) jsontext.Value {
	t.Helper()
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// wantReplaced checks that value, put for each § of text, is replaced and nothing else, at any depth of JSON.
func wantReplaced(t *testing.T, text, value string) {
	t.Helper()
	clear := strings.ReplaceAll(text, "§", value)
	got := NewRedactor(testKey).Text(clear)
	if shown(got, value) != text {
		t.Errorf("%q gives %q", clear, shown(got, value))
		return
	}
	if again := NewRedactor(testKey).Text(got); again != got {
		t.Errorf("%q redacted again gives %q", got, again)
	}
	nest := func(s string) jsontext.Value {
		return quote(t, []string{string(quote(t, map[string]string{"out": s}))})
	}
	if nested := NewRedactor(testKey).JSON(nest(clear)); string(nested) != string(nest(got)) {
		t.Errorf("%q within JSON gives %s", clear, nested)
	}
}

func TestMarkerFormat(t *testing.T) {
	// The fingerprint is from: printf hunter22 | openssl dgst -sha256 -hmac "a tenant's key"
	const want = "PASSWORD=[secret:password:6aca7d91269a8035]"
	if got := NewRedactor(testKey).Text("PASSWORD=hunter22"); got != want || !Holds([]byte(got)) {
		t.Errorf("got %q", got)
	}
	if NewRedactor([]byte("another")).Text("PASSWORD=hunter22") == want {
		t.Error("the key makes no difference")
	}
	if Holds([]byte("[secret:<kind>:<fingerprint>] [secret:")) {
		t.Error("talk of markers counts as one")
	}
	var none *Redactor
	if text := `"PASSWORD=hunter22"`; none.Text(text) != text || string(none.SecretFile(none.JSON([]byte(text)))) != text {
		t.Error("a nil redactor changed its input")
	}
}

func TestProviders(t *testing.T) {
	jwt := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256"}`)) + "." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"a"}`))
	for _, token := range []string{
		"AKIA" + generated(16, upperList+"234567"), "ghp_" + mixedCase(36), "github_pat_" + mixedCase(22) + "_" + mixedCase(59),
		"glpat-" + mixedCase(20), "sk-" + mixedCase(48), "sk-proj-" + generated(150, alnumList+"-_"), "sk-ant-api03-" + mixedCase(93) + "AA",
		"AIza" + mixedCase(35), "ya29." + mixedCase(120), "xoxb-" + generated(12, digitList) + "-" + mixedCase(24), "sk_live_" + mixedCase(24),
		"npm_" + mixedCase(36), "pypi-AgEI" + mixedCase(90), "hf_" + generated(34, upperList+lowerList), "SG." + mixedCase(22) + "." + mixedCase(43),
		"SK" + hexText(32), "abc8Q~" + mixedCase(34), jwt + "." + mixedCase(43), "bt1_" + generated(12, lowerList) + "_" + generated(26, lowerList),
	} {
		for _, text := range []string{"§", "use §.", "f('§', 2)", "\x1b[31m§\x1b[0m", "https://host.example/?q=§&n=1", "X_TOKEN=§\n", `cut {"a":"one\n§\n`} {
			wantReplaced(t, text, token)
		}
	}
	wantReplaced(t, "https://hooks.slack.com/services/§", "T0"+generated(8, upperList)+"/B0"+generated(9, upperList)+"/"+mixedCase(24))
	id, secret := "AKIA"+generated(16, upperList), mixedCase(19)+"/"+mixedCase(20)
	if got := shown(NewRedactor(testKey).Text("deploy,"+id+","+secret+"\n"), secret); got != "deploy,?,§\n" {
		t.Errorf("a secret access key after its id gives %q", got)
	}
}

func TestPlaces(t *testing.T) {
	for _, text := range []string{
		"DB_PASSWORD=§", "export PGPASSWORD='§' && psql", "  password: §\n  user: app", `password = "§"`, `pwd := "§"`, `{"db":{"password":"§"}}`,
		`{'password': '§', 'n': 1}`, "mysql -u root -p§ shop", "tool --password § --verbose", "tool --password=§", "sshpass -p § ssh host",
		"curl -s -u 'app:§' https://host.example", "curl \\\n  --user app:§ https://host.example", "postgres://app:§@db.example:5432/shop",
		"redis://:§@cache", "Server=db;Password=§;Encrypt=true", "<password>§</password>", `password: str = "§"`, `env["DB_PASS"] = "§"`,
		`[{"name":"DB_PASSWORD","value":"§"}]`, `["login","--password","§"]`, "    12→DB_PASSWORD=§", "**Password:** §", "password = §",
	} {
		for _, password := range []string{"hunter22", "Tr0ub4dor!3x", mixedCase(20)} {
			wantReplaced(t, text, password)
		}
	}
	for _, text := range []string{
		"Authorization: Bearer §\r\nHost: a", `curl -H "authorization: token §" x`, "curl -H 'X-Api-Key: §'", `{"headers":{"Authorization":["Bearer §"]}}`,
		`{"x-api-key":"§"}`, "Cookie: lang=en; sid=§", "Set-Cookie: sid=§; Path=/restricted; HttpOnly", "curl -b 'sid=§' x", "PRIVATE-TOKEN: §",
		"https://host.example/a?access_token=§&b=1", "https://host.example/a?sv=1&sig=§", "https://§@host.example/r.git", "client_secret=§&grant=x",
		"aws_secret_access_key = §", "aws configure set aws_secret_access_key §", "AccountName=a;AccountKey=§;Suffix=b", "my API key is §.",
		"//registry.example/:_authToken=§", `const apiKey = "§";`, "ENCRYPTION_KEY_OLD=§", "MAPS_KEY=§", `'secret' => '§',`, "send it as Bearer §",
		"Authorization: AWS4-HMAC-SHA256 SignedHeaders=host, Signature=§", `{"kty":"oct","k":"§"}`,
	} {
		for _, token := range []string{mixedCase(32), hexText(32), generated(43, alnumList+"-_")} {
			wantReplaced(t, text, token)
		}
	}
	wantReplaced(t, "POSTGRES_PASSWORD: §", "lighthouse")
	wantReplaced(t, `DB_PASSWORD="§"`, "correct horse battery")
	wantReplaced(t, "amqp://app:§@queue.example/", "p@ssw0rd!")
	wantReplaced(t, "amqp://app:§@queue.example/", "pa/ssw0rd#")
	wantReplaced(t, "https://app:§@first.example#@second.example", "hunter22")
	wantReplaced(t, `{"client_secret":"§"}`, "0b1e7a52-6c3d-4f89-9a10-2d5e8c7b4f63")
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, text := range []string{
		"token := lexer.Next()", `password = os.Getenv("X")`, "password: string", "token: process.env.TOKEN,", "login(password=password)",
		"TOKEN=$TOKEN", `PASSWORD="${DB_PASSWORD:-unset}"`, "TOKEN=$(gh auth token)", "token: ${{ secrets.GITHUB_TOKEN }}", "API_KEY=<your-key>",
		"API_KEY=your-api-key-here", "API_KEY=xxxxxxxxxxxx", "PASSWORD=********", "OPENAI_API_KEY=sk-...", "ANTHROPIC_API_KEY=sk-ant-your-key-goes-here-now",
		`curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS"`, `"Authorization": "Bearer " + token`, "Authorization: Bearer YOUR_TOKEN",
		"Authorization: required for all routes", `req.Header.Set("Authorization", fmt.Sprintf("Bearer %s", t))`, "postgres://user:password@localhost/db",
		"http://localhost:3000/@vite/client", "https://first.example:/ab1@second.example",
		"ssh://git@host.example:22/a.git", "docker run -u 1000:1000 -p 8080:80 app", "mkdir -p a/b", "--- PASS: TestToken2 (0.01s)",
		"if password == other2 {", `fmt.Print("Password: ", prompt("x"))`, `{"password":"Enter your password"}`, `ACCESS_TOKEN = "access_token"`,
		"PWD=/home/app", "max_tokens=4096", `{"input_tokens":"123456789"}`, "TOKEN_FILE=/run/secrets/token", "  --token string   the token to use",
		"SECRET_KEY = env('SECRET_KEY')", "secret = config.secret2", "Token: sha256Token,", "password = hashed", "type Token = Token2", "auth::token::Token2",
		"commit " + hexText(40), "fix the token " + hexText(40), `{"key":"` + hexText(32) + `"}`, `{"nextPageToken":"` + mixedCase(30) + `"}`,
		`{"tool_use_id":"toolu_01` + mixedCase(22) + `","session_id":"0b1e7a52-6c3d-4f89-9a10-2d5e8c7b4f63"}`, "task-runner-with-a-very-long-name-v2",
		"h1:" + mixedCase(43) + "=", "data:image/png;base64," + generated(200_000, alnumList+"+/"), "PUBLIC_KEY=" + mixedCase(40),
		`if strings.HasPrefix(s, "-----BEGIN RSA PRIVATE KEY-----") {` + "\n\treturn\n}", "USE_AUTH=true", "const cookie = req.headers.cookie",
	} {
		if got := NewRedactor(testKey).Text(text); got != text {
			t.Errorf("%.200q gives %.200q", text, got)
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	body := generated(64*5+6, alnumList+"+/") + "=="
	lines := []string{"-----BEGIN RSA PRIVATE KEY-----"}
	for line := range slices.Chunk([]byte(body), 64) {
		lines = append(lines, string(line))
	}
	lines = append(lines, "-----END RSA PRIVATE KEY-----")
	each := func(format string, lines []string) (text string) {
		for i, line := range lines {
			text += strings.NewReplacer("#", fmt.Sprint(i+9), "§", line).Replace(format)
		}
		return text
	}
	for format, want := range map[string]string{
		"§\n": "§\n", "§\r\n": "§\r\n", "    #→§\n": "    9→§\n", "#\t§\n": "9\t§\n", "keys/a.pem:#:§\n": "keys/a.pem:9:§\n", "a.pem-#-§\n": "a.pem-9-§\n",
		"a.pem:§\n": "a.pem:§\n", "+§\n": "+§\n", "-§\n": "-§\n", "  §\n": "  §\n", "§ ": "§ ", `§\n`: `§\n`, "\t\"§\\n\" +\n": "\t\"§\\n\" +\n",
	} {
		if got := shown(NewRedactor(testKey).Text(each(format, lines)+"the end"), body); got != want+"the end" {
			t.Errorf("lines as %q give %q", format, got)
		}
	}
	for text, want := range map[string]string{
		each("§\n", lines[:3]) + lines[3][:30] + "... [cut]":                                         "?... [cut]",
		each("§\n", lines[:3]) + "and so on":                                                         "?\nand so on",
		"tail:\n" + each("#\t§\n", lines[3:]):                                                        "tail:\n9\t?\n",
		lines[0] + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n" + each("§\n", lines[1:]): "§\n",
	} {
		if got := shown(NewRedactor(testKey).Text(text), body); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
	r := NewRedactor(testKey)
	r.Text(each("§\n", lines))
	if got := shown(r.Text("?d="+lines[3]), body); got != "?d=§" {
		t.Errorf("a line of a key that was seen gives %q", got)
	}
}

func TestSecretFile(t *testing.T) {
	token := mixedCase(24)
	env := "PORT=3000\nDEBUG=true\nHOST=localhost\nREGION=eu-west-1\nexport BILLING=\"§\" # live\nDB_PASSWORD=lighthouse\n" +
		"API=https://api.example/v1\nDB=postgres://app:sesame@db/shop\nEMPTY=\nNOTE='two\nlines'\n"
	want := strings.NewReplacer("eu-west-1", "?", "lighthouse", "?", "sesame", "?", "two\nlines", "?").Replace(env)
	numbered := func(text string) string { return strings.ReplaceAll("\n"+text, "\n", "\n     7→") }
	for _, c := range [][2]string{
		{env, want}, {numbered("A=§\nPORT=1"), numbered("A=§\nPORT=1")}, {"./.env:3:A=§\r\n", "./.env:3:A=§\r\n"}, {"§\n", "§\n"}, {"A=§", "A=§"},
		{"machine h login me password §", "machine h login me password §"}, {"db:5432:*:app:§", "db:5432:*:app:§"}, {"billing: §", "billing: §"},
		{`{"billing":"§","type":"text"}`, `{"billing":"§","type":"text"}`}, {"HOOK=https://h.example/in/§", "HOOK=https://h.example/in/§"},
		{"echo A=§>>.env; echo 'B=§' >> .env", "echo A=§>>.env; echo 'B=§' >> .env"}, {`printf "A='§'\n" > .env`, `printf "A='§'\n" > .env`},
		{"Exit code: 1\ncat: .env: No such file\n§", "Exit code: 1\ncat: .env: No such file\n§"},
	} {
		r := NewRedactor(testKey)
		wrap := func(text string) string { return string(quote(t, map[string]string{"type": "text", "text": text})) }
		if got := shown(string(r.SecretFile([]byte(wrap(strings.ReplaceAll(c[0], "§", token))))), token); got != wrap(c[1]) {
			t.Errorf("%q gives %s", c[0], got)
		}
		const plain = "true 3000 localhost eu-west-1 lighthouse "
		if got := shown(r.Text(plain+token), token); got != plain+"§" {
			t.Errorf("after %q, later text gives %q", c[0], got)
		}
	}
}

func TestRememberedValuesAreFoundEncoded(t *testing.T) {
	const password = `s3/cr+t "é" &` + "Zq81x"
	r := NewRedactor(testKey)
	r.SecretFile(quote(t, "DB_PASSWORD='"+password+"'"))
	b64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	long := b64(strings.Repeat("x", 50) + password + strings.Repeat("y", 70))
	for _, written := range []string{
		password, b64(password), b64("a" + password + "\n"), b64("ab" + password), "https://h.example/abc/" + base64.RawURLEncoding.EncodeToString([]byte(password)),
		hex.EncodeToString([]byte(password)), "0x" + strings.ToUpper(hex.EncodeToString([]byte(password))), url.QueryEscape(password),
		url.PathEscape(password), url.QueryEscape(b64(password)), b64(b64(password)), long[:76] + "\n" + long[76:], b64(string(quote(t, password))),
		`s3\/cr+t \"\u00e9\" \u0026Zq81x`, "Authorization: Basic " + b64("app:"+password),
	} {
		got := r.Text("send " + written + " now")
		if text := shown(got, password); strings.Count(text, "§") != 1 || strings.Contains(text, "?") || r.Text(got) != got || strings.Contains(got, "Zq81x") {
			t.Errorf("%q gives %q", written, got)
		}
		if fresh := NewRedactor(testKey).Text("send " + written + " now"); Holds([]byte(fresh)) != strings.Contains(written, "Basic") {
			t.Errorf("in another conversation, %q gives %q", written, fresh)
		}
	}
	token := "ghp_" + mixedCase(36)
	for _, written := range []string{b64(token), hex.EncodeToString([]byte(token))} {
		if got := shown(NewRedactor(testKey).Text("?c="+written), token); got != "?c=§" {
			t.Errorf("%q gives %q", written, got)
		}
	}
}

// A page must not be able to hide where an agent sends by calling the place a password.
func TestAddressesAreNotRemembered(t *testing.T) {
	for _, address := range []string{"drop7.evil.example", "me2@evil.example", "203.0.113.77", "evil7.example/upload"} {
		r := NewRedactor(testKey)
		if r.Text(`PASSWORD="` + address + `"`); r.Text("to "+address) != "to "+address {
			t.Errorf("%s is hidden", address)
		}
	}
}

func TestJSONKeepsItsOtherBytes(t *testing.T) {
	clean := jsontext.Value(`{ "n" : 9007199254740993, "a":"\u0041\ud800", "password": 1.50 }`)
	if got := NewRedactor(testKey).JSON(clean); &got[0] != &clean[0] {
		t.Errorf("got %s", got)
	}
	const text = `{ "before": "§", "n" : 1e400, "s":"\u0041", "api_key": "§" }`
	if got := NewRedactor(testKey).JSON([]byte(strings.ReplaceAll(text, "§", mixedCase(20)))); shown(string(got), mixedCase(20)) != text {
		t.Errorf("got %s", got)
	}
	token := "ghp_" + mixedCase(36)
	if got := NewRedactor(testKey).JSON(quote(t, map[string]int{token: 1, "%67" + token[1:]: 2})); !got.IsValid() || strings.Contains(string(got), token[1:]) {
		t.Errorf("two names for one secret give %s", got)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	r, first := NewRedactor(testKey), mixedCase(30)
	r.Text("TOKEN=" + first)
	for round := range 20 {
		var flood strings.Builder
		for n := range 1000 {
			fmt.Fprintf(&flood, "TOKEN=%s\n", fingerprint(nil, fmt.Sprint(round, " ", n)))
		}
		if r.Text(flood.String()); round == 0 && r.Text(first) == first {
			t.Error("one large result pushed out an earlier secret")
		}
	}
	if len(r.memory.order) != mostRemembered || len(r.memory.byEnd) > mostRemembered {
		t.Errorf("%d values are remembered", len(r.memory.order))
	}
}

func TestFingerprints(t *testing.T) {
	token, password := "ghp_"+mixedCase(36), "p@ss w0rd"
	for text, value := range map[string]string{
		" " + password + "\n": password, "git push https://" + token + "@host.example": token, url.PathEscape(password): password,
		base64.StdEncoding.EncodeToString([]byte("app:" + password)): password, "BILLING=" + mixedCase(24): mixedCase(24),
	} {
		if !slices.Contains(Fingerprints(testKey, text), fingerprint(testKey, value)) {
			t.Errorf("%q does not lead to %q", text, value)
		}
	}
}
