package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readFile gives viper the config file, if there is one.
func (l *loader) readFile(settings []setting) (err error) {
	if l.file, err = l.findFile(); l.file == "" || err != nil {
		return err
	}
	content, err := os.ReadFile(l.file)
	if err != nil {
		return fmt.Errorf("cannot read the config file: %w", err)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), content)
	if err != nil {
		return fmt.Errorf("the config file %s is not UTF-8 text; save it as UTF-8", l.file)
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return nil
	}
	format := formatOf(l.file)
	l.viper.SetConfigType(format)
	if err := l.viper.ReadConfig(bytes.NewReader(content)); err != nil {
		var parse viper.ConfigParseError
		if errors.As(err, &parse) {
			err = parse.Unwrap()
		}
		if format == "yaml" && bytes.ContainsAny(content, "\t\u00a0") {
			err = fmt.Errorf("%w; it has tabs or non-breaking spaces, where YAML wants plain spaces", err)
		}
		return fmt.Errorf("the config file %s is not valid %s: %w", l.file, strings.ToUpper(format), err)
	}
	return l.refuseUnknownKeys(settings)
}

func (l *loader) findFile() (string, error) {
	named := os.Getenv("BACKTRAIL_CONFIG")
	if l.flags.Changed("config") {
		if named = l.flags.Lookup("config").Value.String(); named == "" {
			return "", errors.New("--config is empty; give it a value, or leave it out")
		}
	}
	if named != "" {
		return tidyPath(named, "")
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", nil // no home, so no file in it
	}
	var found []string
	for _, extension := range []string{".yaml", ".yml", ".json", ".toml"} {
		path := filepath.Join(dir, "backtrail", "config"+extension)
		if _, err := os.Stat(path); err == nil {
			found = append(found, path)
		}
	}
	if len(found) > 1 {
		return "", fmt.Errorf("both %s and %s exist; remove one, or choose with --config", found[0], found[1])
	} else if len(found) == 0 {
		return "", nil
	}
	return found[0], nil
}

func formatOf(path string) string {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".json" || extension == ".toml" {
		return extension[1:]
	}
	return "yaml"
}

// refuseUnknownKeys must run while viper knows only the file's keys.
func (l *loader) refuseUnknownKeys(settings []setting) error {
	var problems []error
	for _, key := range slices.Sorted(slices.Values(l.viper.AllKeys())) {
		known := slices.ContainsFunc(settings, func(s setting) bool {
			return s.key == key || s.field.Kind() == reflect.Map && strings.HasPrefix(key, s.key+".")
		})
		member := slices.IndexFunc(settings, func(s setting) bool { return strings.HasPrefix(s.key, key+".") })
		switch {
		case known, member >= 0 && l.viper.Get(key) == nil:
		case member >= 0:
			problems = append(problems, fmt.Errorf("%s in %s is a section and takes no value; set a key in it, such as %s", key, l.file, settings[member].key))
		default:
			problems = append(problems, fmt.Errorf("%s has the unknown key %q; %s", l.file, key, advice(key, settings)))
		}
	}
	return errors.Join(problems...)
}

func advice(unknown string, settings []setting) string {
	distance := func(s setting) int { return levenshtein.ComputeDistance(unknown, s.key) }
	nearest := slices.MinFunc(settings, func(a, b setting) int { return distance(a) - distance(b) })
	if distance(nearest) <= 2 {
		return "did you mean " + nearest.key + "?"
	}
	return "docs/configuration.md lists the keys"
}

func newViper() *viper.Viper {
	codecs := viper.NewCodecRegistry()
	_ = codecs.RegisterCodec("yaml", literalYAML{}) // never fails
	return viper.NewWithOptions(viper.WithCodecRegistry(codecs))
}

// literalYAML reads every value as the text that was typed, so that the tenant
// 007 does not become 7. A setting's own type then says what the text means.
type literalYAML struct{}

func (literalYAML) Encode(values map[string]any) ([]byte, error) { return yaml.Marshal(values) }

func (literalYAML) Decode(content []byte, into map[string]any) error {
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil || document.IsZero() {
		return err
	}
	keepText(&document)
	return document.Decode(&into)
}

func keepText(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepText(child)
	}
}
