package api

// Tool is what recorded actions show of one tool.
type Tool struct {
	Name  string `json:"name"`
	Calls uint64 `json:"calls"`
	// Classed is set if any of the calls was stored with an effect.
	Classed bool `json:"classed,omitzero"`
	// Arguments holds up to 200 names of the arguments that it was given.
	Arguments []string `json:"arguments"`
	// PayloadsWithheld is set if Arguments is empty for want of the payloads scope.
	PayloadsWithheld bool `json:"payloads_withheld,omitzero"`
}

// ToolsPublication is the outcome of publishing a tools file.
type ToolsPublication struct {
	// Version is a digest of the classes, by which an explanation names them.
	Version string `json:"version"`
	Tools   int    `json:"tools"`
	// Stored is false if this version was in force already.
	Stored bool `json:"stored"`
	// OnlyStricter lists the entries that class a call by its arguments, and so cannot loosen a stored class.
	OnlyStricter []string `json:"only_stricter"`
	// CommandsIgnored is set if the file has "commands", which only an import applies.
	CommandsIgnored bool `json:"commands_ignored"`
}
