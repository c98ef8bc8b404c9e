package assess_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/schema"
)

func TestAServersSpanHasNoVerdictOnceItsClientsIsKnown(t *testing.T) {
	trace := strings.Repeat("a", 32)
	clientSpan, serverSpan := trace+"/"+strings.Repeat("1", 16), trace+"/"+strings.Repeat("2", 16)
	call := func(span, operation, session, status string) string {
		common := fmt.Sprintf(`"operation_id":%q,"session_id":%q,"trace_id":%q`, operation, session, trace)
		return fmt.Sprintf(`{"event":"provenance","kind":"action","id":%q,"derived_from":["%s/request"],%s}`+"\n"+
			`{"event":"execution","id":"%s/execution","status":%q,%s}`, span, clientSpan, common, span, status, common)
	}
	client, server := call(clientSpan, "op-1", "chat", "failed"), call(serverSpan, clientSpan, trace, "succeeded")
	r := start(t)
	for tenant, arrivals := range map[string][]string{"client-first": {client, server}, "server-first": {server, client}} {
		for _, lines := range arrivals {
			r.Put(t, tenant, schema.Runtime, lines)
			r.assessed(t, tenant)
		}
		var operations []string
		for verdict, err := range r.assessed(t, tenant).Verdicts(t.Context(), store.AllOf()) {
			operations = append(operations, must(verdict, err).OperationID)
		}
		if len(operations) != 1 || operations[0] != "op-1" {
			t.Errorf("%s: verdicts on %v", tenant, operations)
		}
		if mismatch := must(r.assessor.Check(t.Context(), r.View(t, tenant), nil)); mismatch != nil {
			t.Errorf("%s: %v", tenant, mismatch)
		}
	}
}
