package server_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// TestAPI shares one server. Each part keeps to tenants of its own.
func TestAPI(t *testing.T) {
	b := served.Start(t)
	for name, test := range map[string]func(*testing.T, *served.Backtrail){
		"every route":                    testEveryRoute,
		"forgery over HTTP":              testForgeryOverHTTP,
		"forgery over NATS":              testForgeryOverNATS,
		"a token's life":                 testTokenLife,
		"access records":                 testAccessRecords,
		"secrets imported again":         testSecretsImportedAgain,
		"quoted arguments":               testQuotedArguments,
		"policies that share a version":  testSharedVersion,
		"a version's texts":              testVersionTexts,
		"misspelt filters":               testMisspeltFilters,
		"secrets":                        testSecrets,
		"search":                         testSearch,
		"paging":                         testPaging,
		"tail":                           testTail,
		"abandoned queries":              testAbandonedQueries,
		"impact mirrors lineage":         testImpactMirrorsLineage,
		"impact from each kind of start": testImpactStarts,
		"a score as of a size":           testScoreAsOf,
		"pages of triage":                testTriagePages,
		"taint":                          testTaint,
		"impact on many sessions":        testManySessions,
		"impact along a chain":           testLongChain,
		"guards in time":                 testGuardsInTime,
		"impact from a principal":        testImpactOfPrincipal,
		"boundaries":                     testBoundaries,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func all[T any](t testing.TB, items iter.Seq2[*T, error]) []*T {
	t.Helper()
	list, err := client.Collect(items)
	check(t, err)
	return list
}

func same(t testing.TB, what string, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func refused(t testing.TB, err error, status int, words string) {
	t.Helper()
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != status || !strings.Contains(refusal.Detail, words) {
		t.Errorf("got %v, want a refusal with the status %d and %q", err, status, words)
	}
}

// send makes a request as any HTTP client would. headers are names and values in turn.
func send(ctx context.Context, t testing.TB, method, url, token, body string, headers ...string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if strings.HasPrefix(request.URL.Path, "/v1/tail") && response.StatusCode == http.StatusOK {
		// It never ends, so its first line stands for it.
		line, err := bufio.NewReader(response.Body).ReadString('\n')
		check(t, err)
		return response.StatusCode, line
	}
	content, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(content)
}

// visit gets a page or a route as the owner.
func visit(t testing.TB, b *served.Backtrail, tenant, path string) (status int, header http.Header, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, b.Local.URL+path, nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+b.OwnerToken)
	request.Header.Set(api.TenantHeader, tenant)
	request.Header.Set("Cookie", "backtrail-"+request.URL.Port()+"="+tenant+":"+b.OwnerToken)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, response.Header, string(content)
}
