package toolset

import "github.com/backtrail/backtrail/schema"

// Class is what is known of one call.
type Class struct {
	// Tool holds the call's effect and destination fields, and the classes of its result.
	Tool
	// Destinations lists the hosts, remotes and addresses that are not a whole argument.
	Destinations []string
	// Resource says, for people, where the call goes, or else the path or URL
	// that it reads or writes. It holds no other argument.
	Resource string
	// Origin is the path or URL that the result was read from, if there is one.
	Origin string
	// Sends is the class of the data that the call itself carries.
	Sends schema.DataClass
}

// Classify classes a call by the tools file, or else by the built-in classes of
// agent: "claude-code", "codex" or "gemini-cli". Any other agent has none.
func (b *Builder) Classify(agent string, call Call) Class {
	tool := b.lookup(call.name())
	return Class{Tool: tool, Resource: destination(call.arguments(), tool.DestinationFields)}
}
