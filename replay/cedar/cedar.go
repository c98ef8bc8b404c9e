package cedar

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	cedargo "github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	cedarschema "github.com/cedar-policy/cedar-go/x/exp/schema"
	"github.com/cedar-policy/cedar-go/x/exp/schema/resolved"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

type policy struct {
	rules    rules
	entities types.EntityMap
	// schema is empty, not nil, if the policy has none.
	schema *resolved.Schema
}

type rule struct {
	name   cedargo.PolicyID
	policy *cedargo.Policy
}

// rules is a policy set in which two rules may share a name.
type rules []rule

func (rs rules) All() iter.Seq2[cedargo.PolicyID, *cedargo.Policy] {
	return func(yield func(cedargo.PolicyID, *cedargo.Policy) bool) {
		for _, r := range rs {
			if !yield(r.name, r.policy) {
				return
			}
		}
	}
}

// Compile is a [replay.Compiler]. A rule is named by its @id annotation, or else
// by its file and its index there, as in "gate.cedar#policy0".
func Compile(ctx context.Context, published *schema.PolicyPublished) (replay.Policy, error) {
	if len(published.Modules) == 0 {
		return nil, errors.New("the policy was published without modules")
	}
	p := new(policy)
	for _, file := range slices.Sorted(maps.Keys(published.Modules)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		parsed, err := parseModule(file, published.Modules[file])
		if err != nil {
			return nil, fmt.Errorf("%s is not valid Cedar: %w", file, err)
		}
		p.rules = append(p.rules, parsed...)
	}
	var err error
	if p.schema, err = parseSchema(published.Schema); err != nil {
		return nil, fmt.Errorf("the Cedar schema is not valid: %w", err)
	}
	r := newReader(p.schema)
	defer r.release()
	if p.entities, err = r.entities(published.Data); err != nil {
		return nil, fmt.Errorf("the policy's data is not a list of Cedar entities: %w", err)
	}
	for uid, action := range p.schema.Actions {
		addEntity(p.entities, types.Entity{UID: uid, Parents: action.Entity.Parents})
	}
	return p, nil
}

func parseModule(file, text string) (rules, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if err := checkNesting(text); err != nil {
		return nil, err
	}
	list, err := cedargo.NewPolicyListFromBytes(file, []byte(text))
	if err != nil {
		return nil, err
	}
	parsed := make(rules, len(list))
	for i, p := range list {
		name := string(p.Annotations()["id"])
		if name == "" {
			name = fmt.Sprintf("%s#policy%d", file, i)
		}
		parsed[i] = rule{cedargo.PolicyID(name), p}
	}
	return parsed, nil
}

// parseSchema reads the JSON form, or a string that holds either form.
func parseSchema(raw jsontext.Value) (*resolved.Schema, error) {
	if absent(raw) {
		return new(resolved.Schema), nil
	}
	text := string(raw)
	if raw.Kind() == '"' {
		if err := json.Unmarshal(raw, &text); err != nil {
			return nil, err
		}
	}
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if err := checkNesting(text); err != nil {
		return nil, err
	}
	var s cedarschema.Schema
	parse := s.UnmarshalCedar
	if strings.HasPrefix(text, "{") {
		parse = s.UnmarshalJSON
	}
	if err := parse([]byte(text)); err != nil {
		return nil, err
	}
	return s.Resolve()
}

// Evaluate implements [replay.Policy].
func (p *policy) Evaluate(ctx context.Context, request replay.Request) (replay.Evaluation, error) {
	if err := ctx.Err(); err != nil {
		return replay.Evaluation{}, err
	}
	r := newReader(p.schema)
	defer r.release()
	question, added, err := r.request(request.Input, request.Facts)
	if err != nil {
		return replay.Evaluation{}, fmt.Errorf("the input is not a Cedar request: %w", err)
	}
	var entities types.EntityGetter = p.entities
	if len(added) > 0 {
		for uid, entity := range added {
			if base, ok := p.entities[uid]; ok {
				added[uid] = merge(base, entity)
			}
		}
		entities = overlay{added, p.entities}
	}
	decision, diagnostic := cedargo.Authorize(p.rules, entities, question)
	evaluation := replay.Evaluation{Allowed: decision == cedargo.Allow}
	for _, reason := range diagnostic.Reasons {
		evaluation.Rules = append(evaluation.Rules, string(reason.PolicyID))
	}
	for _, failure := range diagnostic.Errors {
		evaluation.Errors = append(evaluation.Errors, string(failure.PolicyID)+": "+failure.Message)
	}
	slices.Sort(evaluation.Rules)
	slices.Sort(evaluation.Errors)
	evaluation.Rules = slices.Compact(evaluation.Rules)
	return evaluation, nil
}
