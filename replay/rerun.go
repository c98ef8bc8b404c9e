package replay

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/schema"
)

type publication = entry[schema.PolicyPublished]

// rerun is the outcome of running a decision again.
type rerun struct {
	Evaluation
	// failure says why there is no Evaluation.
	failure error
}

func versionKey(d decision) schema.Key {
	if d.event.PolicyVersion == "" {
		return schema.Key{}
	}
	return schema.PolicyVersionKey(d.event.PolicyID, d.event.PolicyVersion)
}

// publications returns the texts that a decision may have run: those of its
// version published by then, or else all of them.
func (o *operation) publications(d decision) []publication {
	all := entries[schema.PolicyPublished](o.get(versionKey(d)).events)
	if earlier := upTo(all, d.at()); len(earlier) > 0 {
		return earlier
	}
	return all
}

func (r *Replayer) digest(p publication) string {
	if r.digests[p.Position] == "" {
		r.digests[p.Position] = Digest(p.event)
	}
	return r.digests[p.Position]
}

// rerun runs a decision again under the version that it cites.
func (o *operation) rerun(d decision) rerun {
	result, done := o.reruns[d.Position]
	if !done {
		result.Evaluation, result.failure = o.evaluate(d)
		o.reruns[d.Position] = result
	}
	return result
}

func (o *operation) evaluate(d decision) (Evaluation, error) {
	published := o.publications(d)
	switch {
	case d.event.PolicyVersion == "":
		return Evaluation{}, errors.New("the decision cites no policy version")
	case len(published) == 0:
		return Evaluation{}, errors.New("the text of its policy version is not on record")
	}
	request, err := RequestOf(d.Record)
	if err != nil {
		return Evaluation{}, err
	}
	var answer Evaluation
	for i, p := range published {
		if i > 0 && o.digest(p) == o.digest(published[i-1]) {
			continue
		}
		next, err := o.evaluateUnder(p, request)
		if err != nil {
			return Evaluation{}, err
		}
		if i > 0 && next.Allowed != answer.Allowed {
			return Evaluation{}, errors.New("its version was published with several texts, which answer differently")
		}
		answer = next
	}
	return answer, nil
}

func (o *operation) evaluateUnder(p publication, request Request) (Evaluation, error) {
	compiler := o.options.Compilers[p.event.Language]
	switch {
	case len(p.event.Modules) == 0:
		return Evaluation{}, errors.New("its version was published without modules")
	case compiler == nil:
		return Evaluation{}, fmt.Errorf("there is no engine for its policy's language (%s)", cmp.Or(p.event.Language, "not recorded"))
	}
	policy, err := o.options.Policies.compile(o.ledger.ctx, compiler, p.event, o.digest(p))
	if err != nil {
		return Evaluation{}, fmt.Errorf("its policy does not compile: %w", err)
	}
	return policy.Evaluate(o.ledger.ctx, request)
}

// RequestOf returns the question that a decision records. Its error says why
// the decision cannot be run again.
func RequestOf(record *schema.Record) (Request, error) {
	event, ok := record.Event.(*schema.SecurityDecision)
	switch {
	case !ok:
		return Request{}, errors.New("it is not a decision")
	case record.Erased == schema.PayloadErased:
		return Request{}, errors.New("its input has been erased")
	case len(event.Input) == 0:
		return Request{}, errors.New("its input was not recorded")
	case event.InputIncomplete != "":
		return Request{}, fmt.Errorf("its input is incomplete: %s", clip(event.InputIncomplete))
	case secretMarker.Match(event.Input):
		return Request{}, errors.New("a secret in its input was replaced by a fingerprint")
	}
	// Content is any JSON, so it need not be an object with a cache in it.
	var content struct {
		BuiltinCache jsontext.Value `json:"nd_builtin_cache"`
	}
	if event.Content.Kind() == '{' {
		_ = json.Unmarshal(event.Content, &content)
	}
	return Request{Input: event.Input, Time: record.Time(), Query: event.Query, BuiltinCache: content.BuiltinCache}, nil
}

// rerunGap notes a governing decision that should have run again and did not.
// An input shows that the gate meant it to. Without one, something is left
// unchecked only if it is an ALLOW and its policy has modules to run.
func (o *operation) rerunGap(d decision) {
	published := o.publications(d)
	if len(published) == 0 || d.Erased == schema.PayloadErased {
		return // It has a gap of another kind, or cites nothing.
	}
	runnable := slices.ContainsFunc(published, func(p publication) bool { return len(p.event.Modules) > 0 })
	expected := len(d.event.Input) > 0 || d.event.InputIncomplete != "" || (runnable && allows(d))
	if failure := o.rerun(d).failure; expected && failure != nil {
		o.addGap(GapNotEvaluable, d.event.PolicyVersion, "the decision %s could not be run again: %v", d.ID, failure)
	}
}

// secretMarker matches what import writes in place of a secret.
var secretMarker = regexp.MustCompile(`\[secret:\w+:[0-9a-f]{16}\]`)
