package server_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

func testSharedVersion(t *testing.T, b *served.Backtrail) {
	var lines string
	for _, d := range [][3]string{
		{"a", `null`, "v1"}, {"b", `"egress"`, "v1"}, {"c", `"egress","input":{"n":123456789012345678901234567890}`, "v1"},
		{"d", `"egress"`, "v2"}, {"e", `7`, "v2"}, {"f", `"egress"`, "v3"},
	} {
		lines += fmt.Sprintf(`{"event":"security_decision","operation_id":%q,"policy_id":%s,"policy_version":%q,"decision":"AUTHORITY_REQUIRED"}
{"event":"approval","operation_id":%[1]q,"result":"approved","principal":"r","time":"2200-01-01T00:00:00Z"}`+"\n", d[0], d[1], d[2])
	}
	b.Put(t, "versions", schema.Control, lines)
	c := b.Owner(t, "versions")
	check(t, c.Settle(t.Context()))
	for which, want := range map[[2]string]string{{"", "v1"}: "a", {"egress", "v1"}: "b c", {"", "v3"}: "f", {"7", "v2"}: "e"} {
		var got []string
		for _, line := range all(t, c.Impact(t.Context(), api.ImpactRequest{From: api.FromPolicyVersion, PolicyID: which[0], Value: which[1]})) {
			if line.Operation != nil {
				got = append(got, line.Operation.OperationID)
			} else if line.Summary != nil && (line.Summary.OtherPolicies == 1) != (want == "a") {
				t.Errorf("%q gives %+v", which, line.Summary)
			}
		}
		same(t, fmt.Sprint(which), got, want)
	}
	_, err := client.Collect(c.Impact(t.Context(), api.ImpactRequest{From: api.FromPolicyVersion, Value: "v2"}))
	refused(t, err, http.StatusBadRequest, "--policy")
	_, err = client.Collect(c.Impact(t.Context(), api.ImpactRequest{From: api.FromPolicyVersion, PolicyID: "default", Value: "v3"}))
	refused(t, err, http.StatusNotFound, "default")

	for where, want := range map[string]string{"": "7/v2 default/v1 egress/v1 egress/v2 egress/v3", "policy_id=egress": "/v1 /v2 /v3"} {
		request := api.MetricsRequest{Names: []string{"operations", "decisions", "approval_fatigue"}, By: []string{"policy_version"}}
		if where != "" {
			request.Where = []string{where}
		}
		for _, metric := range all(t, c.Metrics(t.Context(), request)) {
			var got []string
			for _, group := range metric.Groups {
				got = append(got, group.Labels["policy_id"]+"/"+group.Labels["policy_version"])
			}
			slices.Sort(got)
			same(t, metric.Name, got, want)
		}
	}
}

func testVersionTexts(t *testing.T, b *served.Backtrail) {
	const permit = `,"language":"cedar","modules":{"a":"permit(principal,action,resource);"}`
	const forbid = `,"language":"cedar","modules":{"a":"forbid(principal,action,resource);"}`
	var lines string
	for _, p := range [][2]string{{"bare", ""}, {"bare2", ""}, {"one", permit}, {"copy", permit}, {"two", forbid}, {"two", permit}} {
		lines += fmt.Sprintf(`{"event":"policy_published","policy_version":%q%s}`+"\n", p[0], p[1])
	}
	b.Put(t, "texts", schema.Control, lines)
	c := b.Owner(t, "texts")
	for sides, want := range map[[2]string]string{
		{"bare", "bare2"}: "without its text", {"one", "bare"}: "without its text", {"two", "one"}: "several texts", {"one", "copy"}: "",
	} {
		diff, err := c.PolicyDiff(t.Context(), api.PolicyDiffRequest{From: sides[0], To: sides[1]})
		if check(t, err); !strings.Contains(diff.Caveat, want) || (want == "") != (diff.Caveat == "") {
			t.Errorf("%q has the caveat %q", sides, diff.Caveat)
		}
	}
	two, err := c.PolicyVersion(t.Context(), api.PolicyVersionRequest{Version: "two"})
	if check(t, err); len(two.Others) != 1 || !strings.HasPrefix(two.Others[0].Files[0].Text, "forbid") {
		t.Errorf("the version with two texts is %+v", two)
	}
	token := b.Token(t, "texts", api.ScopeRead, api.ScopePayloads)
	if status, answer := send(t.Context(), t, "POST", b.Local.URL+"/v1/policies/whatif?base=two", token, "{"+permit[1:]+"}"); status != 400 ||
		!strings.Contains(answer, "several texts") {
		t.Errorf("a candidate on top of it gives %d %s", status, answer)
	}
	get := browse(t, b, token)
	for query, want := range map[string]string{"bare2&from=bare": "is not known", "two&from=one": "forbid(", "copy&from=one": "is the same"} {
		if page := get("/policy?version=" + query); !strings.Contains(page, want) || strings.Contains(page, "is the same") != (want == "is the same") {
			t.Errorf("%s gives %s", query, page)
		}
	}
}

func testMisspeltFilters(t *testing.T, b *served.Backtrail) {
	b.Put(t, "slips", schema.Control, `{"event":"security_decision","operation_id":"a","decision":"LATER"}`+"\n"+`{"event":"deployment"}`)
	var notice string
	c := b.Connect(t, client.Options{Token: b.OwnerToken, Tenant: "slips", Notice: func(_ context.Context, n api.Notice) { notice = n.Message }})
	for condition, want := range map[string]string{
		"security_descision": `"security_decision"`, "deployment,aproval": `"approval"`, "polcy_*": "No event has", "decision=DENIED": "DENY",
		"effect=write": "read, mutate, send", "decison=DENY": `"decision"`, "role=contrl": `"control"`,
		"deployment": "", "Approval": "", "policy_*": "", "decision=later": "", "decision=deny": "", "team=blue": "", "session_id=s": "",
	} {
		filter := api.EventFilter{Events: []string{condition}}
		if strings.Contains(condition, "=") {
			filter = api.EventFilter{Fields: []string{condition}}
		}
		notice = ""
		page, err := c.Search(t.Context(), api.SearchRequest{EventFilter: filter})
		check(t, err)
		count, err := c.Count(t.Context(), api.CountRequest{EventFilter: filter})
		check(t, err)
		if !strings.Contains(notice, want) || (want == "") != (notice == "") || page.Warning != notice || count.Warning != notice {
			t.Errorf("%s gives %q, %q and %q", condition, notice, page.Warning, count.Warning)
		}
	}
}
