package rego

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// OPA's built-ins are global and cannot be replaced for one policy. So calls of
// the unsafe ones are renamed to stand-ins, and the originals are left out of
// the capabilities: a call that escaped renaming would not compile.
const standInPrefix = "backtrail_sandbox_"

// check says why a built-in may not run on these operands, or returns nil.
type check func(operands []*ast.Term) error

var errNotRecorded = errors.New("its answer comes from outside the policy, and the decision's nd_builtin_cache does not hold it")

func never([]*ast.Term) error  { return errNotRecorded }
func always([]*ast.Term) error { return nil }

// checks has the built-ins that may sometimes run, and those that OPA does not
// mark as nondeterministic but should never run. Any other nondeterministic
// built-in never runs, so those of a later OPA are shut out too.
var checks = map[string]check{
	// These read only the evaluation's clock.
	"time.now_ns":          always,
	"io.jwt.decode_verify": always,
	// These read the host's clock.
	"crypto.x509.parse_and_verify_certificates":              never,
	"crypto.x509.parse_and_verify_certificates_with_options": never,
	// These follow references to files and URLs.
	"json.verify_schema": func(operands []*ast.Term) error { return selfContained(operands[0].Value) },
	"json.match_schema":  func(operands []*ast.Term) error { return selfContained(operands[1].Value) },
	// These can ask for any amount of memory in one step.
	"bits.lsh":           boundedShift,
	"concat":             boundedConcat,
	"numbers.range":      boundedRange,
	"numbers.range_step": boundedRange,
	"replace":            boundedReplace,
	"regex.replace":      boundedRegexReplace,
}

type environment struct {
	capabilities *ast.Capabilities
	standIns     map[string]*topdown.Builtin
}

var sandbox = sync.OnceValue(func() environment {
	env := environment{ast.CapabilitiesForThisVersion(), map[string]*topdown.Builtin{}}
	env.capabilities.AllowNet = []string{}
	env.capabilities.Builtins = slices.Clone(env.capabilities.Builtins)
	for i, builtin := range env.capabilities.Builtins {
		mayRun, listed := checks[builtin.Name]
		if !listed {
			if !builtin.Nondeterministic {
				continue
			}
			mayRun = never
		}
		declaration := &ast.Builtin{Name: standInPrefix + builtin.Name, Decl: builtin.Decl}
		env.capabilities.Builtins[i] = declaration
		env.standIns[declaration.Name] = &topdown.Builtin{Decl: declaration, Func: standIn(builtin, mayRun)}
	}
	return env
})

// standIn gives a call's recorded answer, or else runs the built-in if it may.
// If not, it ends the evaluation: a mere failure would read as a denial.
func standIn(builtin *ast.Builtin, mayRun check) topdown.BuiltinFunc {
	run := topdown.GetBuiltin(builtin.Name)
	return func(call topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		arguments := operands[:builtin.Decl.Arity()]
		if builtin.Nondeterministic {
			answer, err := recordingOf(call.Context).answer(builtin.Name, arguments)
			if err != nil {
				return topdown.Halt{Err: err}
			}
			if answer != nil {
				return yield(answer)
			}
		}
		if err := mayRun(arguments); err != nil {
			return topdown.Halt{Err: fmt.Errorf("%s at %v was not run: %w", builtin.Name, call.Location, err)}
		}
		return run(call, operands, yield)
	}
}

func sandboxedCompiler() *ast.Compiler {
	return ast.NewCompiler().WithCapabilities(sandbox().capabilities).
		WithStageAfterID(ast.StageResolveRefs, ast.CompilerStageDefinition{
			Name:       "UseStandIns",
			MetricName: "compile_stage_use_stand_ins",
			Stage: func(c *ast.Compiler) *ast.Error {
				for _, module := range c.Modules {
					useStandIns(module)
				}
				return nil
			},
		})
}

// useStandIns renames built-ins where they are called or named by "with".
func useStandIns(node any) {
	rename := func(term *ast.Term) {
		if ref, ok := term.Value.(ast.Ref); ok {
			if s, ok := sandbox().standIns[standInPrefix+ref.String()]; ok {
				term.Value = s.Decl.Ref()
			}
		}
	}
	ast.NewGenericVisitor(func(node any) bool {
		switch node := node.(type) {
		case *ast.Expr:
			if terms, ok := node.Terms.([]*ast.Term); ok {
				terms[0] = terms[0].Copy()
				rename(terms[0])
			}
		case ast.Call:
			node[0] = node[0].Copy()
			rename(node[0])
		case *ast.With:
			rename(node.Target)
			rename(node.Value)
		}
		return false
	}).Walk(node)
}

// selfContained accepts a JSON Schema that refers to nothing outside itself.
// An id would change what "#" refers to.
func selfContained(schema ast.Value) error {
	if text, ok := schema.(ast.String); ok {
		parsed, err := ast.ValueFromReader(strings.NewReader(string(text)))
		if err != nil {
			return errNotRecorded
		}
		schema = parsed
	}
	var local, remote, rebased bool
	var visit func(ast.Value)
	visit = func(value ast.Value) {
		switch value := value.(type) {
		case ast.Object:
			value.Foreach(func(key, member *ast.Term) {
				text, isText := member.Value.(ast.String)
				switch name, _ := key.Value.(ast.String); {
				case !isText:
					visit(member.Value)
				case name == "$ref":
					local, remote = true, remote || !strings.HasPrefix(string(text), "#")
				case name == "$id" || name == "id":
					rebased = true
				}
			})
		case collection:
			value.Foreach(func(element *ast.Term) { visit(element.Value) })
		}
	}
	if visit(schema); remote || local && rebased {
		return errNotRecorded
	}
	return nil
}

// collection is an array or a set.
type collection interface{ Foreach(func(*ast.Term)) }
