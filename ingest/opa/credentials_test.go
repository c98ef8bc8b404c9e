package opa_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/sdk"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"

	"github.com/backtrail/backtrail/ingest/opa"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/replay/rego"
	"github.com/backtrail/backtrail/schema"
)

const (
	goodToken  = "q7Lr2Vx9KpT4mZc8Wn3Hs6Yd1Bf5Gj0A"
	otherToken = "Zx4Nc7Ub1Me8Rk3Ty6Pw9Dh2Ls5Fa0Qv"
	signingKey = "c2lnbi1tZS1wbGVhc2U"
)

const callingPolicy = `package gate

ask(header) := http.send({"method": "GET", "url": concat("", [input.url, "/may"]), "headers": {"Authorization": header}})

login := http.send({"method": "POST", "url": concat("", [input.url, "/login"]), "body": {"client_secret": "tulip-tree"}})

header if ask("Bearer GOOD").body.ok == input.want

weak if ask("Bearer letmein").body.ok == input.want

url if http.send({"method": "GET", "url": concat("", [replace(input.url, "://", "://gate:letmein@"), "/may?api_key=GOOD"])}).body.ok == input.want

form if http.send({"method": "POST", "url": concat("", [input.url, "/may"]), "raw_body": "user=gate&password=letmein"}).body.ok == input.want

two if {
	not ask("Bearer OTHER").body.ok
	ask("Bearer GOOD").body.ok == input.want
}

chained if {
	token := login.body.access_token
	token != ""
	ask(sprintf("Bearer %s", [token])).body.ok == input.want
}

beside if (login.body.expires_in == 60) == input.want

signed if {
	jwt := io.jwt.encode_sign({"alg": "HS256"}, {"sub": "gate"}, {"kty": "oct", "k": "SIGNING"})
	io.jwt.decode_verify(jwt, {"secret": "sign-me-please"})[0] == input.want
}

twoweak if {
	not ask("Bearer outsider").body.ok
	ask("Bearer letmein").body.ok == input.want
}

compared if {
	login.body.access_token == "GOOD"
	input.want
}

measured if (count(login.body.access_token) == 32) == input.want

lookedup if {"GOOD": true}[login.body.access_token] == input.want

known("GOOD") := true

matched if known(login.body.access_token) == input.want
`

// directory is the service that the policy asks. It says no only to two tokens.
func directory(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/login" {
		w.Header().Set("Set-Cookie", "sid="+otherToken+"; Path=/")
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":60}`, goodToken)
		return
	}
	header := r.Header.Get("Authorization")
	fmt.Fprintf(w, `{"ok":%t}`, header != "Bearer "+otherToken && header != "Bearer outsider")
}

// A real OPA's decisions lose their credentials. Each then replays as it was decided, or not at all.
func TestCredentialsAreDropped(t *testing.T) {
	replays := map[string]bool{
		"header": true, "weak": true, "url": true, "form": true, "two": true, "chained": true, "beside": true, "signed": true,
		"twoweak": false, "compared": false, "measured": false, "lookedup": false, "matched": false,
	}
	service := httptest.NewServer(http.HandlerFunc(directory))
	defer service.Close()
	text := strings.NewReplacer("GOOD", goodToken, "OTHER", otherToken, "SIGNING", signingKey).Replace(callingPolicy)
	uploaded, printed := runOPA(t, text, func(engine *sdk.OPA) {
		for rule := range replays {
			for _, want := range []bool{true, false} {
				input := map[string]any{"operation_id": fmt.Sprint(rule, " ", want), "url": service.URL, "want": want}
				_, _ = engine.Decision(t.Context(), sdk.DecisionOptions{Path: "gate/" + rule, Input: input, NDBCache: builtins.NDBCache{}}) // undefined is logged
			}
		}
	})
	if diff := cmp.Diff(uploaded, printed); diff != "" || len(uploaded) != 2*len(replays) {
		t.Fatalf("%d decisions were uploaded; the console differs by:\n%s", len(uploaded), diff)
	}
	policy, err := rego.Compile(t.Context(), &schema.PolicyPublished{Language: schema.Rego, Modules: map[string]string{"gate.rego": text}})
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range uploaded {
		for _, credential := range []string{goodToken, otherToken, signingKey, "letmein", "outsider", "tulip-tree", "sign-me-please", "eyJ"} {
			if strings.Contains(data, credential) {
				t.Errorf("%s is stored: %s", credential, data)
			}
		}
		event, err := schema.Parse([]byte(data))
		if err != nil {
			t.Fatal(err)
		}
		d := event.(*schema.SecurityDecision)
		rule, want, _ := strings.Cut(d.OperationID, " ")
		request, err := replay.RequestOf(&schema.Record{Event: d})
		if err != nil || (d.Decision == schema.Allow) != (want == "true") {
			t.Errorf("wrong decision (%v): %s", err, data)
			continue
		}
		again, err := policy.Evaluate(t.Context(), request)
		// A rule may fail on its input before it comes to the credential.
		if err != nil && replays[rule] || err == nil && (again.Allowed != (want == "true") || !replays[rule] && want == "true") {
			t.Errorf("%s gives %+v, %v\n%s", d.OperationID, again, err, data)
		}
	}
}

func convertCache(t *testing.T, cache any) string {
	t.Helper()
	line, err := json.Marshal(map[string]any{"decision_id": "d", "path": "gate/allow", "result": true, "nd_builtin_cache": cache})
	if err != nil {
		t.Fatal(err)
	}
	event, err := opa.Mapping{}.Convert(line)
	if err != nil {
		t.Fatal(err)
	}
	return string(event)
}

func TestKeysAndTheEnvironmentAreDropped(t *testing.T) {
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(goodToken)))
	if err != nil {
		t.Fatal(err)
	}
	arguments, _ := json.Marshal([]any{map[string]any{
		"url": "https://directory.example/may", "tls_client_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
		"headers": map[string]string{"X-Api-Key": "sesame", "Cookie": "sid=abc", "X-Gate": otherToken},
	}})
	event := convertCache(t, map[string]any{
		"http.send":   map[string]any{string(arguments): map[string]any{"status_code": 200}},
		"opa.runtime": map[string]any{"[]": map[string]any{"env": map[string]string{"DIRECTORY": otherToken, "STAGE": "canary"}}},
	})
	for _, credential := range []string{base64.StdEncoding.EncodeToString(der), "sesame", "sid=abc", otherToken} {
		if strings.Contains(event, credential) {
			t.Errorf("%s is stored: %s", credential, event)
		}
	}
	if !strings.Contains(event, "https://directory.example/may") || !strings.Contains(event, "canary") {
		t.Errorf("more than credentials is gone: %s", event)
	}
}

func TestCacheWithoutCredentialsKeepsItsBytes(t *testing.T) {
	const cache = `{"http.send":{"[{\"method\":\"GET\",\"url\":\"https://directory.example:8443/u/a@b.example?page=2\"}]":` +
		`{"body":{"authorization":"granted","n":9007199254740993,"token":"valid"}}},"uuid.rfc4122":{"[\"k\"]":"0b1e7a52-6c3d-4f89-9a10-2d5e8c7b4f63"}}`
	event, err := opa.Mapping{}.Convert([]byte(`{"decision_id":"d","path":"gate/allow","result":true,"nd_builtin_cache":` + cache + `}`))
	if err != nil || !strings.Contains(string(event), `"nd_builtin_cache":`+cache+`,`) {
		t.Errorf("got %s, %v", event, err)
	}
}

func TestRedactedInputIsNotRunAgain(t *testing.T) {
	d := &schema.SecurityDecision{Input: []byte(`{"token":"[secret:jwt:6aca7d91269a8035]"}`)}
	if _, err := replay.RequestOf(&schema.Record{Event: d}); err == nil || !strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
