package rego

import (
	"errors"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

var errDroppedRead = errors.New("the policy reads a credential that was dropped from the decision's nd_builtin_cache")

// carriers are the built-ins that pass a stand-in on as they would the credential, or look only at its type.
var carriers = []string{
	"eq", "assign", "sprintf", "concat", "object.union", "object.union_n", "object.keys", "array.concat", "json.marshal", "json.unmarshal",
	"is_string", "is_object", "is_array", "is_null", "type_name", "internal.print", "trace",
}

// taint is a tracer that notes whether an evaluation depends on what a dropped credential was. A
// policy may take one from an answer and send it in its next call. It may not compare, decode or look it up.
type taint struct{ *recording }

func (taint) Enabled() bool { return true }

func (taint) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (t taint) TraceEvent(event topdown.Event) {
	expr, ok := event.Node.(*ast.Expr)
	if !ok || !t.servedDropped || t.readDropped {
		return
	}
	switch event.Op {
	case topdown.UnifyOp:
		t.readDropped = compares(expr.Operand(0).Value, expr.Operand(1).Value)
	case topdown.EvalOp:
		t.readDropped = callReads(&event, expr) || looksUp(&event, expr)
	}
}

// compares judges one step of unification. Arrays and objects come again item by item.
func compares(a, b ast.Value) bool {
	switch a.(type) {
	case ast.String:
		other, ok := b.(ast.String)
		return ok && other != "" && a != ast.String("") && (hasDropped(a) || hasDropped(b))
	case ast.Set:
		_, ok := b.(ast.Set)
		return ok && (hasDropped(a) || hasDropped(b))
	}
	return false
}

func callReads(event *topdown.Event, expr *ast.Expr) bool {
	if !expr.IsCall() {
		return false
	}
	name := strings.TrimPrefix(expr.Operator().String(), standInPrefix)
	builtin := ast.BuiltinMap[name]
	// The policy's own functions are traced within, and standIn sees to the recorded built-ins.
	if builtin == nil || builtin.Nondeterministic || slices.Contains(carriers, name) {
		return false
	}
	operands := expr.Operands()
	operands = operands[:min(len(operands), builtin.Decl.Arity())]
	if name == "object.get" {
		operands = operands[1:2]
	}
	tainted := false
	for _, operand := range operands {
		value := event.Plug(operand).Value
		if text, ok := value.(ast.String); (name == "neq" || name == "equal") && (ok && text == "" || value.Compare(ast.Null{}) == 0) {
			return false // a credential is never empty
		}
		tainted = tainted || hasDropped(value)
	}
	return tainted
}

// looksUp reports whether a stand-in is a key in one of an expression's references.
func looksUp(event *topdown.Event, expr *ast.Expr) (found bool) {
	ast.WalkRefs(expr, func(ref ast.Ref) bool {
		found = found || slices.ContainsFunc(ref[1:], func(key *ast.Term) bool { return hasDropped(event.Plug(key).Value) })
		return found
	})
	return found
}
