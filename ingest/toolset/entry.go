package toolset

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/backtrail/backtrail/ingest/internal/yamlmap"
	"github.com/backtrail/backtrail/schema"
)

// The keys of an entry that name the arguments by which each call is classed.
const (
	commandFields = "command_fields"
	folderFields  = "folder_fields"
	codeFields    = "code_fields"
	readFields    = "read_fields"
	writeFields   = "write_fields"
	patchFields   = "patch_fields"
	urlFields     = "url_fields"
)

// entry is a tool as the file gives it. Its TrustClass is empty if the file leaves it out.
type entry struct {
	Tool
	// fields holds the names of arguments, by the keys above.
	fields map[string][]string
}

func readEntry(node *yaml.Node) (entry, error) {
	tool := entry{fields: map[string][]string{}}
	settings, err := yamlmap.Members(node, "its settings must be a mapping, such as {effect: read}")
	if err != nil {
		return tool, err
	}
	for _, setting := range settings {
		switch setting.Key {
		case "effect":
			err = yamlmap.Word(setting, &tool.Effect, schema.EffectRead, schema.EffectMutate, schema.EffectSend)
		case "trust_class":
			err = yamlmap.Word(setting, &tool.TrustClass, schema.TrustControl, schema.TrustAuthenticatedUser,
				schema.TrustVerifiedInternal, schema.TrustGenerated, schema.TrustExternalData, schema.TrustUnknown)
		case "data_class":
			err = yamlmap.Word(setting, &tool.DataClass, schema.DataPublic, schema.DataInternal, schema.DataConfidential, schema.DataSecret)
		case "destination_fields":
			tool.DestinationFields, err = readNames(setting)
		case commandFields, folderFields, codeFields, readFields, writeFields, patchFields, urlFields:
			tool.fields[setting.Key], err = readNames(setting)
		default:
			err = yamlmap.ErrorAt(setting.Line, "unknown key %q: use effect, destination_fields, trust_class, data_class, "+
				"command_fields, folder_fields, code_fields, read_fields, write_fields, patch_fields or url_fields", setting.Key)
		}
		if err != nil {
			return tool, err
		}
	}
	return tool, nil
}

// readNames takes a list, or one string of names with commas between them.
func readNames(setting yamlmap.Member) ([]string, error) {
	names, ok := yamlmap.List(setting.Value)
	if !ok {
		return nil, yamlmap.ErrorAt(setting.Line, "%s must be a list of argument names, such as [url]", setting.Key)
	}
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > schema.MaxIDBytes }) {
		return nil, yamlmap.ErrorAt(setting.Line, "%s has a name longer than %d bytes", setting.Key, schema.MaxIDBytes)
	}
	return names, nil
}
