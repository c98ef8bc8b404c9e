package rego

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
)

var errAmbiguous = errors.New("the decision's nd_builtin_cache cannot tell its calls apart, because their credentials were dropped")

// recording is a decision's nd_builtin_cache, for one evaluation. It is parsed only if the policy
// makes a call that it may hold.
type recording struct {
	raw jsontext.Value
	// calls has, by built-in, an object from arguments to answers.
	calls map[string]ast.Object
	// dropped is set if credentials were dropped from it.
	dropped bool
	// incomplete has, by built-in, the calls whose arguments lost a credential.
	incomplete map[string][]*incompleteCall
	// servedDropped is set once an answer had a stand-in, and readDropped once the policy depended on one.
	servedDropped, readDropped bool
}

type incompleteCall struct {
	arguments ast.Value
	answer    *ast.Term
	// takenBy is the arguments that it has answered.
	takenBy ast.Value
}

type recordingKey struct{}

func recordingOf(ctx context.Context) *recording {
	r, _ := ctx.Value(recordingKey{}).(*recording)
	return r
}

// mayHaveDropped is true of every recording that has lost credentials, without parsing it.
func (r *recording) mayHaveDropped() bool { return bytes.Contains(r.raw, []byte(droppedMember)) }

// parse reads OPA's logged form, in which each list of arguments is a member name that holds JSON.
func (r *recording) parse() error {
	var logged map[string]map[string]jsontext.Value
	if err := json.Unmarshal(r.raw, &logged); err != nil {
		return err
	}
	note, dropped := logged[droppedMember]
	if dropped && string(note["version"]) != droppedVersion {
		return errors.New("a later Backtrail has dropped its credentials")
	}
	calls, incomplete := make(map[string]ast.Object, len(logged)), map[string][]*incompleteCall{}
	for builtin, answers := range logged {
		calls[builtin] = ast.NewObject()
		for key, value := range answers {
			arguments, err := ast.ValueFromReader(strings.NewReader(key))
			if err != nil {
				continue // no call can have these arguments
			}
			answer, err := ast.ValueFromReader(bytes.NewReader(value))
			if err != nil {
				return err
			}
			if dropped && hasDropped(arguments) {
				incomplete[builtin] = append(incomplete[builtin], &incompleteCall{arguments: arguments, answer: ast.NewTerm(answer)})
			} else {
				calls[builtin].Insert(ast.NewTerm(arguments), ast.NewTerm(answer))
			}
		}
	}
	r.calls, r.incomplete, r.dropped = calls, incomplete, dropped
	return nil
}

// answer returns nil if the call was not recorded.
func (r *recording) answer(builtin string, arguments []*ast.Term) (*ast.Term, error) {
	if r == nil || absent(r.raw) {
		return nil, nil
	}
	if r.calls == nil {
		if err := r.parse(); err != nil {
			return nil, fmt.Errorf("the decision's nd_builtin_cache cannot be read: %w", err)
		}
	}
	// In the log, sets have become arrays.
	asJSON, err := ast.JSON(ast.NewArray(arguments...))
	if err != nil {
		return nil, err
	}
	key, err := ast.InterfaceToValue(asJSON)
	if err != nil {
		return nil, err
	}
	answer, err := r.find(builtin, key)
	switch {
	case answer == nil && r.servedDropped && hasDropped(key):
		r.readDropped = true
	case answer != nil && r.dropped && hasDropped(answer.Value):
		r.servedDropped, r.readDropped = true, r.readDropped || hasDroppedKey(answer.Value)
	}
	return answer, err
}

// find gives an incomplete call's answer only if no other call fits, and only to one list of arguments.
func (r *recording) find(builtin string, arguments ast.Value) (*ast.Term, error) {
	if r.calls[builtin] == nil {
		return nil, nil
	}
	if answer := r.calls[builtin].Get(ast.NewTerm(arguments)); answer != nil {
		return answer, nil
	}
	var found *incompleteCall
	for _, call := range r.incomplete[builtin] {
		if !couldBe(call.arguments, arguments) {
			continue
		}
		if found != nil || call.takenBy != nil && call.takenBy.Compare(arguments) != 0 {
			return nil, errAmbiguous
		}
		found = call
	}
	if found == nil {
		return nil, nil
	}
	found.takenBy = arguments
	return found.answer, nil
}
