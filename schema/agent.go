package schema

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AgentFields are the members that the converters of agents' logs add to a
// node. Ledgers may hold members of these names with any value, so they stay in
// [Envelope.Extra], and one of the wrong type is absent.
type AgentFields struct {
	// Destinations lists where an action goes when that is not a whole argument.
	Destinations []string
	// Cwd is the working folder.
	Cwd, GitBranch, Model, PermissionMode string
	// AgentID is set on the events of a subagent.
	AgentID string
	// Converter names the format that the event was read from.
	Converter string
}

// AgentFields reads them from Extra.
func (e *Envelope) AgentFields() (fields AgentFields) {
	if len(e.Extra) > 0 {
		for name, value := range members(e.Extra) {
			fields.read(name, value)
		}
	}
	return fields
}

// read takes in a member, if it is one of the fields. It returns what the value
// should have been, if it is of the wrong type.
func (f *AgentFields) read(name []byte, value jsontext.Value) (want string) {
	var text *string
	switch string(name) {
	case "destinations":
		var list []string
		if json.Unmarshal(value, &list) != nil {
			return "a list of strings"
		}
		f.Destinations = slices.DeleteFunc(list, func(item string) bool { return item == "" })
	case "cwd":
		text = &f.Cwd
	case "git_branch":
		text = &f.GitBranch
	case "model":
		text = &f.Model
	case "permission_mode":
		text = &f.PermissionMode
	case "agent_id":
		text = &f.AgentID
	case "converter":
		text = &f.Converter
	}
	if text != nil && json.Unmarshal(value, text) != nil {
		return "a string"
	}
	return ""
}
