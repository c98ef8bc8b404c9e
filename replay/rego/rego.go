package rego

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

type policy struct {
	compiler *ast.Compiler
	store    storage.Store
	limiter  limiter
	// query is the policy's own. If it is empty, noQuery says why.
	query   string
	noQuery error

	mu       sync.Mutex
	prepared map[string]*query
}

// Compile is a [replay.Compiler]. Each module may be Rego v1 or v0. A rule is
// named by its file, line and head, as in "authz.rego:12 allow".
func Compile(ctx context.Context, published *schema.PolicyPublished) (replay.Policy, error) {
	if len(published.Modules) == 0 {
		return nil, errors.New("the policy was published without modules")
	}
	p := &policy{query: published.Query, prepared: map[string]*query{}}
	p.limiter.limits = evaluationLimits
	compiling := limiter{limits: compilationLimits}
	return limited(ctx, &compiling, func(topdown.Cancel) (replay.Policy, error) {
		if err := p.compile(published); err != nil {
			return nil, err
		}
		return p, nil
	})
}

func (p *policy) compile(published *schema.PolicyPublished) error {
	modules := make(map[string]*ast.Module, len(published.Modules))
	for _, file := range slices.Sorted(maps.Keys(published.Modules)) {
		module, err := parseModule(file, published.Modules[file])
		if err != nil {
			return fmt.Errorf("%s is not valid Rego: %w", file, plain(err))
		}
		modules[file] = module
	}
	p.compiler = sandboxedCompiler()
	if p.compiler.Compile(modules); p.compiler.Failed() {
		return fmt.Errorf("the Rego does not compile: %w", plain(p.compiler.Errors))
	}
	data := map[string]any{}
	if !absent(published.Data) {
		if err := util.UnmarshalJSON(published.Data, &data); err != nil {
			return errors.New("the data of a Rego policy must be a JSON object")
		}
	}
	p.store = inmem.NewFromObjectWithOpts(data, inmem.OptRoundTripOnWrite(false), inmem.OptReturnASTValuesOnRead(true))
	if p.query == "" {
		p.query, p.noQuery = defaultQuery(p.compiler)
		return nil
	}
	_, err := p.prepare(p.query)
	return err
}

// parseModule reports the v1 error for a module that is valid in neither version.
func parseModule(file, text string) (*ast.Module, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	module, err := ast.ParseModuleWithOpts(file, text, ast.ParserOptions{RegoVersion: ast.RegoV1})
	if err != nil {
		if old, oldErr := ast.ParseModuleWithOpts(file, text, ast.ParserOptions{RegoVersion: ast.RegoV0}); oldErr == nil {
			return old, nil
		}
	}
	return module, err
}

// plain turns OPA's errors into one line, in the policy's own names.
func plain(err error) error {
	var list ast.Errors
	if errors.As(err, &list) && len(list) > 0 {
		list.Sort()
		first := *list[0]
		first.Details = nil
		err = &first
	}
	return errors.New(strings.ReplaceAll(err.Error(), standInPrefix, ""))
}

func absent(raw jsontext.Value) bool { return len(raw) == 0 || raw.Kind() == 'n' }

// Evaluate implements [replay.Policy].
func (p *policy) Evaluate(ctx context.Context, request replay.Request) (replay.Evaluation, error) {
	if request.Query == "" {
		if request.Query = p.query; p.noQuery != nil {
			return replay.Evaluation{}, p.noQuery
		}
	}
	input, err := readInput(request)
	if err != nil {
		return replay.Evaluation{}, err
	}
	// An evaluation that is given up may outlive the caller's bytes.
	request.BuiltinCache = request.BuiltinCache.Clone()
	return limited(ctx, &p.limiter, func(cancel topdown.Cancel) (replay.Evaluation, error) {
		q, err := p.prepare(request.Query)
		if err != nil {
			return replay.Evaluation{}, err
		}
		return p.evaluate(ctx, cancel, q, input, request)
	})
}

// readInput gives nil for no input. Only an object can take the facts.
func readInput(request replay.Request) (*ast.Term, error) {
	raw := request.Input
	if absent(raw) {
		if absent(request.Facts) {
			return nil, nil
		}
		raw = jsontext.Value("{}")
	}
	input, err := ast.ValueFromReader(bytes.NewReader(raw))
	if err != nil {
		return nil, fmt.Errorf("the input is not JSON: %w", err)
	}
	if object, ok := input.(ast.Object); ok && !absent(request.Facts) {
		facts, err := ast.ValueFromReader(bytes.NewReader(request.Facts))
		if err != nil {
			return nil, fmt.Errorf("the facts are not JSON: %w", err)
		}
		object.Insert(ast.StringTerm("backtrail"), ast.NewTerm(facts))
	}
	return ast.NewTerm(input), nil
}

func (p *policy) evaluate(ctx context.Context, cancel topdown.Cancel, q *query, input *ast.Term, request replay.Request) (replay.Evaluation, error) {
	txn, err := p.store.NewTransaction(ctx)
	if err != nil {
		return replay.Evaluation{}, err
	}
	defer p.store.Abort(ctx, txn)

	var results []ast.Value
	var failures []topdown.Error
	held := tracer{watched: q.rules}
	recorded := &recording{raw: request.BuiltinCache}
	work := &meter{cancel: cancel, pause: func() { replay.Pause(ctx) }}
	run := topdown.NewQuery(q.body).WithQueryTracer(work)
	if recorded.mayHaveDropped() {
		// The index of rules compares values without a trace.
		run = run.WithQueryTracer(taint{recorded}).WithIndexing(false)
	}
	err = run.
		WithCompiler(p.compiler).WithStore(p.store).WithTransaction(txn).
		WithInput(input).WithTime(request.Time).WithCancel(cancel).
		WithBuiltins(sandbox().standIns).WithBuiltinErrorList(&failures).WithQueryTracer(&held).
		Iter(context.WithValue(ctx, recordingKey{}, recorded), func(result topdown.QueryResult) error {
			if results = append(results, result[resultVar].Value); len(results) > 1 {
				return fmt.Errorf("the query %s has more than one result", q.text)
			}
			return nil
		})
	if work.spent() {
		return replay.Evaluation{}, errTooMuchWork
	}
	if recorded.readDropped {
		return replay.Evaluation{}, errDroppedRead
	}
	if err != nil {
		return replay.Evaluation{}, plain(err)
	}

	var evaluation replay.Evaluation
	if len(results) == 1 {
		if evaluation.Allowed, err = q.verdict(results[0]); err != nil {
			return replay.Evaluation{}, err
		}
	} else if len(q.rules) == 0 {
		evaluation.Errors = []string{"no rule defines " + q.text}
	}
	evaluation.Rules = held.names(evaluation.Allowed)
	for i := range failures {
		evaluation.Errors = append(evaluation.Errors, plain(&failures[i]).Error())
	}
	slices.Sort(evaluation.Errors)
	evaluation.Errors = slices.Compact(evaluation.Errors)
	evaluation.Errors = evaluation.Errors[:min(len(evaluation.Errors), maxErrors)]
	return evaluation, nil
}

// maxErrors is the most failed calls that one evaluation reports.
const maxErrors = 20
