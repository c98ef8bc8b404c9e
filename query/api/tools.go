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
