// Package cerbos converts the audit logs of Cerbos to security_decision events. It does no I/O.
//
// Each action on each resource of a call is an operation of its own. Its decision names Cerbos's
// policy as policy_id, and cites no policy_version: Cerbos's versions are in force side by side,
// so none is stale, and Backtrail has no engine to run them again.
package cerbos

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/schema"
)

// ErrNotDecision is returned for an access entry, a query plan, or a line of
// the server's own log. Skip such a line.
var ErrNotDecision = errors.New("the log line is not a decision")

const (
	// noPolicy is the policy_id of a decision that no policy made.
	noPolicy = "cerbos"
	// repeatedBytes limits the payload that the decisions about one resource hold between them.
	repeatedBytes = 16 << 20
)

// Recognize reports whether a JSON object is a line of a Cerbos audit log.
func Recognize(object []byte) bool {
	_, h, err := unwrap(object)
	return err == nil && (h.isCheck() || h.isOther())
}

// Convert returns the events of one entry. They are the same bytes however the entry was saved.
func Convert(object []byte) ([][]byte, error) {
	object, h, err := unwrap(object)
	var e entry
	switch {
	case err != nil:
	case h.isCheck():
		err = json.Unmarshal(object, &e, lenient)
	case h.isOther():
		return nil, ErrNotDecision
	default:
		err = errors.New(`it has no "checkResources"`)
	}
	if err != nil {
		return nil, fmt.Errorf("not a Cerbos audit entry: %w", err)
	}
	if e.CallID == "" {
		e.CallID = toolset.Hash(object)
	}
	e.CallID = toolset.CapID(e.CallID)
	c := e.check()
	c.Error = toolset.CapID(c.Error)
	if len(c.Inputs) == 0 {
		c.Inputs = []input{{}} // a call that failed early is on record too
	}
	var events [][]byte
	for n := range c.Inputs {
		decided, err := e.decisions(&c, n)
		if err != nil {
			return nil, fmt.Errorf("the Cerbos call %q cannot be recorded: %w", e.CallID, err)
		}
		events = append(events, decided...)
	}
	return events, nil
}

// decisions returns an event for each action of the n-th input.
func (e *entry) decisions(c *check, n int) (events [][]byte, err error) {
	in, out := c.Inputs[n], output{}
	if n < len(c.Outputs) && cmp.Or(c.Outputs[n].ResourceID, in.Resource.ID) == in.Resource.ID {
		out = c.Outputs[n]
	}
	actions := slices.AppendSeq(slices.Clone(in.Actions), maps.Keys(out.Actions))
	slices.Sort(actions)
	if actions = slices.Compact(actions); len(actions) == 0 {
		actions = []string{""}
	}
	shared := schema.SecurityDecision{
		Envelope: schema.Envelope{Time: e.Timestamp.UTC(), Principal: toolset.CapID(in.Principal.ID)},
		Resource: toolset.CapID(strings.Trim(in.Resource.Kind+"/"+in.Resource.ID, "/")),
	}
	if err := e.addPayload(&shared, in, out, repeatedBytes/len(actions)); err != nil {
		return nil, err
	}
	// A call's id alone does not tell its entries apart, and a client may repeat a request's id.
	which := sha256.Sum256(fmt.Appendf(nil, "%s %d %q %q", shared.Time.Format(time.RFC3339Nano), n, shared.Principal, shared.Resource))
	for _, action := range actions {
		d, answer := shared, out.Actions[action]
		d.OperationID = toolset.CapID(strings.TrimSuffix(fmt.Sprintf("%s/%x/%s", e.CallID, which[:4], action), "/"))
		d.ID, d.RequestedCapability = toolset.CapID("cerbos/"+d.OperationID), toolset.CapID(action)
		d.Decision, d.PolicyID = answer.decision(), toolset.CapID(cmp.Or(answer.Policy, noPolicy))
		switch {
		case d.Decision == "" || c.Error != "":
			d.Decision, d.Reason = schema.SecurityStateUnknown, cmp.Or(c.Error, "the entry holds no answer")
		case strings.HasPrefix(answer.Policy, "NO_MATCH"):
			d.PolicyID, d.Reason = noPolicy, "no policy matched"
		case answer.Scope != "":
			d.Reason = toolset.CapID("decided in the scope " + answer.Scope)
		}
		event, err := schema.Marshal(&d)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

// details is a decision's content.
type details struct {
	DerivedRoles     []string       `json:"effectiveDerivedRoles,omitempty"`
	ValidationErrors jsontext.Value `json:"validationErrors,omitempty"`
	EvaluationErrors jsontext.Value `json:"evaluationErrors,omitempty"`
	Outputs          jsontext.Value `json:"outputs,omitempty"`
	Peer             string         `json:"peer,omitempty"`
}

// addPayload sets the input and the content. Whoever calls the gate chooses the attributes, and must
// not be able to keep a decision off the record by them, so what does not fit is left out.
func (e *entry) addPayload(d *schema.SecurityDecision, in input, out output, room int) error {
	request, err := json.Marshal(in, lenient)
	if err != nil {
		return err
	}
	content, err := json.Marshal(details{
		DerivedRoles: out.DerivedRoles, ValidationErrors: out.ValidationErrors, EvaluationErrors: out.EvaluationErrors,
		Outputs: out.Outputs, Peer: toolset.CapID(e.Peer.Address),
	}, lenient)
	if err != nil {
		return err
	}
	room = min(room, schema.MaxEventBytes-64<<10) / 2
	if d.Content, _ = fitted(content, room); string(d.Content) == "{}" {
		d.Content = nil
	}
	var whole bool
	if d.Input, whole = fitted(request, room); !whole {
		d.InputIncomplete = "the request is too large or too deep for an event"
	} else if e.Oversized {
		d.InputIncomplete = "Cerbos cut the entry, which was too large"
	}
	return nil
}

// fitted returns a value in its canonical form, or else its digest.
func fitted(value jsontext.Value, room int) (_ jsontext.Value, whole bool) {
	if value = toolset.Canonical(value); len(value) <= room {
		if _, err := schema.Parse(fmt.Appendf(nil, `{"event":"probe","content":%s}`, value)); err == nil {
			return value, true
		}
	}
	return fmt.Appendf(nil, `{"truncated":{"digest":%q,"bytes":%d}}`, toolset.Hash(value), len(value)), false
}
