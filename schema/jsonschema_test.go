package schema

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaFile = "events.schema.json"

var update = flag.Bool("update", false, "rewrite "+schemaFile)

// shape is the part of JSON Schema 2020-12 that events need.
type shape struct {
	Dialect     string            `json:"$schema,omitzero"`
	Title       string            `json:"title,omitzero"`
	Description string            `json:"description,omitzero"`
	Ref         string            `json:"$ref,omitzero"`
	Type        []string          `json:"type,omitzero"`
	Format      string            `json:"format,omitzero"`
	Enum        []any             `json:"enum,omitzero"`
	Examples    []any             `json:"examples,omitzero"`
	Default     any               `json:"default,omitzero"`
	Minimum     *int              `json:"minimum,omitzero"`
	MinLength   int               `json:"minLength,omitzero"`
	MaxLength   int               `json:"maxLength,omitzero"`
	MinItems    int               `json:"minItems,omitzero"`
	MaxItems    int               `json:"maxItems,omitzero"`
	Items       *shape            `json:"items,omitzero"`
	Required    []string          `json:"required,omitzero"`
	Properties  map[string]*shape `json:"properties,omitzero"`
	Additional  *shape            `json:"additionalProperties,omitzero"`
	AnyOf       []*shape          `json:"anyOf,omitzero"`
	AllOf       []*shape          `json:"allOf,omitzero"`
	If          *shape            `json:"if,omitzero"`
	Then        *shape            `json:"then,omitzero"`
	Defs        map[string]*shape `json:"$defs,omitzero"`
}

func typed(name string) *shape { return &shape{Type: []string{name}} }

func fieldShape(t *testing.T, f field) *shape {
	s := typed("string")
	if f.id {
		s.MaxLength = MaxIDBytes
	}
	switch reflect.Zero(f.goType).Interface().(type) {
	case jsontext.Value:
		return &shape{}
	case time.Time:
		s.Format = "date-time"
	case *bool:
		s = typed("boolean")
	case *int64:
		s = typed("integer")
	case float64:
		s = &shape{Type: []string{"number"}, Minimum: new(0)}
	case []string:
		s = &shape{Type: []string{"array"}, Items: s}
	case map[string]string:
		s = &shape{Type: []string{"object"}, Additional: s}
	case []Edge:
		s.MinLength = 1
		s = &shape{Type: []string{"array"}, Items: &shape{Type: []string{"array"}, Items: s, MinItems: 2, MaxItems: 2}}
	default:
		if f.goType.Kind() != reflect.String {
			t.Fatalf("%s has the type %s, which has no JSON Schema yet", f.name, f.goType)
		}
	}
	if f.name == "derived_from" {
		s.MaxItems = MaxParents
	}
	if f.enum != nil {
		words := &s.Enum
		if f.enum.open {
			words = &s.Examples
		}
		for _, word := range f.enum.words {
			*words = append(*words, word)
		}
	}
	if f.fallback != "" {
		value := reflect.New(f.goType).Elem()
		f.setDefault(value)
		s.Default = value.Interface()
	}
	switch {
	case !f.required && s.Enum != nil:
		s.Type, s.Enum = append(s.Type, "null"), append(s.Enum, nil)
	case !f.required:
		s.Type = append(s.Type, "null")
	case s.Type[0] == "string" && s.Enum == nil:
		s.MinLength = 1
	}
	return s
}

// objectShape describes def's fields, less those that it shares with base.
func objectShape(t *testing.T, def *definition, base []field) *shape {
	s := &shape{Properties: map[string]*shape{}}
	for _, f := range def.fields {
		if !slices.ContainsFunc(base, func(b field) bool { return b.name == f.name && b.required == f.required }) {
			s.Properties[f.name] = fieldShape(t, f)
			if f.required {
				s.Required = append(s.Required, f.name)
			}
		}
	}
	return s
}

func oneOfTheFields(names ...string) (choices []*shape) {
	for _, name := range names {
		choices = append(choices, &shape{Required: []string{name}, Properties: map[string]*shape{name: {Type: []string{"string"}, MinLength: 1}}})
	}
	return choices
}

func generate(t *testing.T) []byte {
	root := objectShape(t, custom, nil)
	root.Dialect, root.Title, root.Type = "https://json-schema.org/draft/2020-12/schema", "Backtrail event", []string{"object"}
	root.Description = "The exact form of an event. Other event types and further fields are allowed. " +
		"Backtrail also limits an event to 1 MiB and 64 levels, its time to the years 1900 to 2261, and counts maxLength in bytes."
	root.Defs = map[string]*shape{}
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		root.Defs[string(name)] = objectShape(t, definitions[name], custom.fields)
		root.AllOf = append(root.AllOf, &shape{
			If:   &shape{Required: []string{"event"}, Properties: map[string]*shape{"event": {Enum: []any{name}}}},
			Then: &shape{Ref: "#/$defs/" + string(name)},
		})
	}
	// What Parse checks across fields.
	root.Defs["verification"].AnyOf = oneOfTheFields("operation_id", "subject")
	root.Defs["security_decision"].Properties["mode"].Enum = []any{Enforce, Shadow, nil}
	authority := root.Defs["authority_changed"]
	delete(authority.Properties, "principal")
	authority.Required, authority.AnyOf = []string{"level"}, oneOfTheFields("principal", "principal_id")

	data, err := json.Marshal(root, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		t.Fatal(err)
	}
	return append(data, '\n')
}

func TestJSONSchemaIsCurrent(t *testing.T) {
	want := generate(t)
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(schemaFile); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s does not match the Go types (%v): run go test ./schema -update", schemaFile, err)
	}
}

// Each field of each type is left out, nulled and spoiled in turn, and a
// validator given the published schema must answer as Parse does.
func TestValidatorAgreesWithParse(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	validator, err := compiler.Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	for name, def := range definitions {
		if name.isAdded() {
			continue // Parse accepts more than the exact form
		}
		for _, f := range def.fields {
			variants := []string{"", "null", sample(name, f), `[{}]`, `{"a":{}}`}
			if f.name != "event" {
				variants = append(variants, `"other"`, `"`+strings.Repeat("x", MaxIDBytes+1)+`"`)
			}
			if f.goType == stringList {
				variants = append(variants[:5], `[]`, `["`+strings.Repeat("x", MaxIDBytes+1)+`"]`)
			}
			if f.enum != nil {
				for _, word := range f.enum.words {
					variants = append(variants, `"`+word+`"`)
				}
			}
			for _, value := range variants {
				for _, text := range []string{full(name, f.name, value), least(name, f.name, value)} {
					instance, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
					if err != nil {
						t.Fatal(err)
					}
					_, parseErr := Parse([]byte(text))
					if err := validator.Validate(instance); (err == nil) != (parseErr == nil) {
						t.Errorf("%s with %s = %.30s: Parse gave %v, and the validator %v", name, f.name, value, parseErr, err)
					}
				}
			}
		}
	}
}
