package server

import (
	"io"
	"path"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/cmd/internal/stack/version"
	"github.com/backtrail/backtrail/replay"
)

const securityScheme = "token"

func apiConfig() huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[replay.Optional](), reflect.TypeFor[*string]())
	format := huma.Format{
		Marshal:   writeJSON,
		Unmarshal: func(data []byte, into any) error { return json.Unmarshal(data, into) },
	}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "Backtrail", Version: version.String()},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{securityScheme: {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats:      map[string]huma.Format{"application/json": format, "json": format},
		Transformers: []huma.Transformer{inOneSentence},
		// A mistyped filter must not quietly widen an answer.
		RejectUnknownQueryParameters: true,
	}
}

// schemaName keeps apart the types of different packages that share a name.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if from := path.Base(t.PkgPath()); t.PkgPath() != "" && from != "api" {
		return from + "." + name
	}
	return name
}

// writeJSON writes a value on one line. Raw events keep their numbers and escapes.
func writeJSON(w io.Writer, value any) error {
	line, err := json.Marshal(value, json.Deterministic(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// answers documents a successful answer of some media type.
func answers(mediaType, description string, schema *huma.Schema) map[string]*huma.Response {
	return map[string]*huma.Response{"200": {Description: description, Content: map[string]*huma.MediaType{mediaType: {Schema: schema}}}}
}
