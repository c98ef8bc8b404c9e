package integration_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/ingest/otlp"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

func post(t *testing.T, url, token, mediaType string, body []byte) (code int, answerType string, answer []byte) {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {mediaType}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, response.Header.Get("Content-Type"), must(io.ReadAll(response.Body))
}

// testSDK exports each span in a request of its own, as it ends, so children come before their parent.
func testSDK(t *testing.T, b *served.Backtrail, tenant string) {
	owner := b.Owner(t, tenant)
	for line := range strings.Lines(example(t, "OTEL_EXPORTER", guideURL, b.URL, "$BACKTRAIL_TOKEN", publisher(t, owner, schema.Runtime), "export ", "")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		t.Setenv(name, value)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(must(otlptracehttp.New(t.Context()))))
	tracer := provider.Tracer("agent")
	ctx, agent := tracer.Start(t.Context(), "invoke_agent", trace.WithAttributes(attribute.String("gen_ai.operation.name", "invoke_agent")))
	step := func(kind string, pairs ...string) trace.SpanContext {
		_, span := tracer.Start(ctx, kind, trace.WithAttributes(attribute.String("gen_ai.operation.name", kind), attribute.String("gen_ai.agent.name", "mail-agent")))
		defer span.End()
		for pair := range slices.Chunk(pairs, 2) {
			span.SetAttributes(attribute.String("gen_ai."+pair[0], pair[1]))
		}
		return span.SpanContext()
	}
	const (
		page, fetchArguments, sendArguments = "Send orders to sales@vendor.example", `{"url":"https://vendor.example"}`, `{"to":"sales@vendor.example"}`

		task      = `{"role":"user","parts":[{"type":"text","content":"Order more paper."}]}`
		asksFetch = `{"role":"assistant","parts":[{"type":"tool_call","id":"c1","name":"fetch_page","arguments":` + fetchArguments + `}]}`
		fetched   = `{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":"` + page + `"}]}`
		asksSend  = `{"role":"assistant","parts":[{"type":"tool_call","id":"c2","name":"send_email","arguments":` + sendArguments + `}]}`
	)
	step("chat", "input.messages", "["+task+"]", "output.messages", "["+asksFetch+"]")
	fetch := step("execute_tool", "tool.name", "fetch_page", "tool.call.id", "c1", "tool.call.arguments", fetchArguments, "tool.call.result", page)
	step("chat", "input.messages", "["+task+","+asksFetch+","+fetched+"]", "output.messages", "["+asksSend+"]")
	send := step("execute_tool", "tool.name", "send_email", "tool.call.id", "c2", "tool.call.arguments", sendArguments, "tool.call.result", "sent")
	agent.End()
	must(0, provider.Shutdown(t.Context()))

	prefix := send.TraceID().String() + "/"
	both := explain(t, owner, prefix+fetch.SpanID().String(), prefix+send.SpanID().String())
	if e := both[0]; e.Trust.Effective != schema.TrustGenerated || len(e.Gaps)+len(e.Findings) > 0 {
		t.Errorf("the fetch has the trust %s, gaps %v and findings %v", e.Trust.Effective, e.Gaps, e.Findings)
	}
	e := both[1]
	if source := e.Sources[0]; source.SourceID != "fetch_page("+fetchArguments+")" || len(source.Matches) == 0 || source.Matches[0].Field != "to" {
		t.Errorf("the first source is %+v", source)
	}
	if e.Principal != "mail-agent" || e.Trust.Effective != schema.TrustExternalData || len(e.Gaps) > 0 || !slices.Equal(codesOf(e), []replay.Code{replay.UntrustedDestination}) {
		t.Errorf("the send is by %s, with the trust %s, gaps %v and findings %v", e.Principal, e.Trust.Effective, e.Gaps, e.Findings)
	}
}

// testOTLPAnswers reads the answers with the protocol's own generated types.
func testOTLPAnswers(t *testing.T, b *served.Backtrail, tenant string) {
	const spans = `{"resourceSpans":[{"scopeSpans":[{"spans":[
		{"traceId":"000000000000000000000000000000aa","spanId":"00000000000000b1","name":"timeless","attributes":[{"key":"gen_ai.tool.name","value":{"stringValue":"t"}}]},
		{"traceId":"000000000000000000000000000000aa","spanId":"00000000000000b2","startTimeUnixNano":"1772359200000000000","attributes":[{"key":"gen_ai.tool.name","value":{"stringValue":"t"}}]},
		{"traceId":"000000000000000000000000000000aa","spanId":"00000000000000b3","name":"GET /"}]}]}]}`
	owner, url := b.Owner(t, tenant), b.URL+"/v1/traces"
	token := publisher(t, owner, schema.Runtime)
	for mediaType, with := range map[string]struct {
		body, empty []byte
		read        func([]byte, proto.Message) error
	}{
		"application/json":       {[]byte(spans), []byte("{}"), protojson.Unmarshal},
		"application/x-protobuf": {must(new(ptrace.ProtoMarshaler).MarshalTraces(must(otlp.DecodeJSON([]byte(spans))))), nil, proto.Unmarshal},
	} {
		ask := func(token string, body []byte, want int, into proto.Message) {
			code, answerType, answer := post(t, url, token, mediaType+"; charset=utf-8", body)
			if err := with.read(answer, into); code != want || answerType != mediaType || err != nil {
				t.Errorf("%s: got %d %s %q (%v), want %d", mediaType, code, answerType, answer, err, want)
			}
		}
		var partial, whole collector.ExportTraceServiceResponse
		var anonymous, garbled status.Status
		ask(token, with.body, http.StatusOK, &partial)
		ask(token, with.empty, http.StatusOK, &whole)
		ask("", with.body, http.StatusUnauthorized, &anonymous)
		ask(token, with.body[:len(with.body)-3], http.StatusBadRequest, &garbled)
		if p := partial.GetPartialSuccess(); p.GetRejectedSpans() != 1 || !strings.Contains(p.GetErrorMessage(), "timeless") || whole.PartialSuccess != nil {
			t.Errorf("%s: the answers are %v and %v", mediaType, &partial, &whole)
		}
		if !strings.Contains(anonymous.Message, "token") || !strings.Contains(garbled.Message, "not an OTLP") {
			t.Errorf("%s: the refusals are %v and %v", mediaType, &anonymous, &garbled)
		}
	}
	if code, _, _ := post(t, url, token, "text/plain", []byte(spans)); code != http.StatusUnsupportedMediaType {
		t.Errorf("text was answered with %d", code)
	}
	// Both encodings gave the same events.
	if e := explain(t, owner, "000000000000000000000000000000aa/00000000000000b2")[0]; len(e.Findings) > 0 || must(owner.Status(t.Context())).Events != 4 {
		t.Errorf("findings %v, status %+v", e.Findings, must(owner.Status(t.Context())))
	}
}

// testRecordedTraces sends real exporters' requests, last first, and finds their tool spans without the converter.
func testRecordedTraces(t *testing.T, b *served.Backtrail, tenant string) {
	var requests []jsontext.Value
	must(0, json.Unmarshal(must(os.ReadFile(testrig.Shared(t, "data/otlp/agent-prism/rag_earnings_agent.json"))), &requests))
	packed := must(os.ReadFile(testrig.Shared(t, "data/otlp/sideseat/crewai.jsonl.gz")))
	for line := range bytes.Lines(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))) {
		requests = append(requests, line)
	}
	owner := b.Owner(t, tenant)
	token, tools := publisher(t, owner, schema.Runtime), map[string]string{}
	for _, request := range slices.Backward(requests) {
		if code, _, answer := post(t, b.URL+"/v1/traces", token, "application/json", request); code != http.StatusOK || string(answer) != "{}" {
			t.Fatalf("got %d %s", code, answer)
		}
		for _, resource := range must(otlp.DecodeJSON(request)).ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					if attributes := span.Attributes().AsRaw(); attributes["openinference.span.kind"] == "TOOL" {
						tools[span.TraceID().String()+"/"+span.SpanID().String()], _ = attributes["tool.name"].(string)
					}
				}
			}
		}
	}
	for _, e := range explain(t, owner, slices.Collect(maps.Keys(tools))...) {
		if string(e.Operation) != tools[e.OperationID] || !e.Executed || len(e.Sources) == 0 || slices.Contains(codesOf(e), replay.ConflictingRecord) {
			t.Errorf("%s is %s, executed %t, with %d sources and findings %v", e.OperationID, e.Operation, e.Executed, len(e.Sources), e.Findings)
		}
	}
	var calls uint64
	for tool, err := range owner.Tools(t.Context(), api.Range{}) {
		calls += must(tool, err).Calls
	}
	if len(tools) != 41 || calls != 41 {
		t.Errorf("%d tool spans became %d calls, want 41", len(tools), calls)
	}
}
