package agentlog

import "slices"

// Formats lists the formats, in the order in which they are tried.
func Formats() []*Format {
	return []*Format{claudeHooks, claudeCode, claudeTelemetry, codex, gemini}
}

// Recognize returns the format of an object, or nil.
func Recognize(object Object) *Format {
	formats := Formats()
	if i := slices.IndexFunc(formats, func(f *Format) bool { return f.Recognize(object) }); i >= 0 {
		return formats[i]
	}
	return nil
}
