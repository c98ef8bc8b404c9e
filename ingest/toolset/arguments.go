package toolset

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

func (c Call) arguments() jsontext.Value {
	arguments := Canonical(c.Arguments)
	if arguments.Kind() == '"' {
		inner := jsontext.Value(strings.TrimSpace(plainText(arguments)))
		if len(inner) == 0 || inner.IsValid() {
			arguments = Canonical(inner)
		}
	}
	if len(arguments) == 0 {
		return jsontext.Value("{}")
	}
	return arguments
}
