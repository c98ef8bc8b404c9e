package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/backtrail/backtrail/schema"
)

// fields expands words into arguments. As in the shell, an expansion outside
// quotes is split at white space. Globs stay as they are written.
func (w *walker) fields(words []*syntax.Word, stdin value) []value {
	var fields []value
	for _, word := range words {
		if list, ok := w.listIn(word); ok && w.spend(len(list)*16) {
			fields = append(fields, list...)
			continue
		}
		var field []value
		flush := func() {
			if len(field) > 0 {
				fields, field = append(fields, w.concat(field, "")), nil
			}
		}
		for _, part := range word.Parts {
			expanded := w.part(part, stdin)
			switch part.(type) {
			case *syntax.ParamExp, *syntax.CmdSubst:
				for i, piece := range w.split(expanded) {
					if i > 0 {
						flush()
					}
					field = append(field, piece)
				}
			default:
				field = append(field, expanded)
			}
		}
		flush()
	}
	return fields
}

func (w *walker) split(v value) []value {
	var pieces []value
	for piece := range strings.FieldsSeq(v.text) {
		if !w.spend(0) {
			break
		}
		pieces = append(pieces, v.with(piece))
	}
	return pieces
}

// listIn returns the items of "$@" or "${array[@]}", if word is one and they are known.
func (w *walker) listIn(word *syntax.Word) ([]value, bool) {
	parts := word.Parts
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok && len(parts) == 1 {
		parts = quoted.Parts
	}
	if len(parts) != 1 {
		return nil, false
	}
	p, ok := parts[0].(*syntax.ParamExp)
	if !ok || p.Param == nil || p.Length || p.Excl || p.Exp != nil || p.Repl != nil || p.Slice != nil {
		return nil, false
	}
	if index, ok := p.Index.(*syntax.Word); ok && index.Lit() == "@" {
		return w.arrays[p.Param.Value], w.arrays[p.Param.Value] != nil
	}
	return w.positional, p.Param.Value == "@" && w.positional != nil
}

// word expands a word that is not split.
func (w *walker) word(word *syntax.Word, stdin value) value {
	if word == nil {
		return value{}
	}
	parts := make([]value, len(word.Parts))
	for i, part := range word.Parts {
		parts[i] = w.part(part, stdin)
	}
	return w.concat(parts, "")
}

var quotedEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`", "\\\n", "")

// quoted expands what is between double quotes, or in a here-document.
func (w *walker) quoted(parts []syntax.WordPart, stdin value) value {
	values := make([]value, len(parts))
	for i, part := range parts {
		if text, ok := part.(*syntax.Lit); ok && w.spend(len(text.Value)) {
			values[i] = typed(quotedEscapes.Replace(text.Value))
		} else {
			values[i] = w.part(part, stdin)
		}
	}
	return w.concat(values, "")
}

func (w *walker) part(part syntax.WordPart, stdin value) value {
	w.depth++
	defer func() { w.depth-- }()
	if !w.spend(0) {
		return computed("")
	}
	switch p := part.(type) {
	case *syntax.Lit:
		w.spend(len(p.Value))
		return typed(unescape(p.Value))
	case *syntax.SglQuoted:
		w.spend(len(p.Value))
		if p.Dollar {
			return typed(decodeEscapes(p.Value))
		}
		return typed(p.Value)
	case *syntax.DblQuoted:
		return w.quoted(p.Parts, stdin)
	case *syntax.ParamExp:
		expanded := w.parameter(p, stdin)
		w.spend(len(expanded.text))
		return expanded
	case *syntax.CmdSubst:
		printed := w.branch(p.Stmts, stdin)
		return printed.with(strings.TrimRight(printed.text, "\n"))
	case *syntax.ProcSubst:
		if p.Op == syntax.CmdOut {
			w.consumers = append(w.consumers, p)
			return value{text: "/dev/stdout"}
		}
		return computed(w.branch(p.Stmts, stdin).class)
	case *syntax.ExtGlob:
		w.unknown = w.unknown || strings.ContainsAny(p.Pattern.Value, "$`") // the parser leaves it as text
		return value{text: "*"}
	}
	return computed(w.wordsIn(part, stdin))
}

// wordsIn expands the words below a node, for the commands that they may run,
// and returns their class.
func (w *walker) wordsIn(node syntax.Node, stdin value) (class schema.DataClass) {
	syntax.Walk(node, func(node syntax.Node) bool {
		word, ok := node.(*syntax.Word)
		if ok {
			class = higher(class, w.word(word, stdin).class)
		}
		return !ok && w.spend(0)
	})
	return class
}

func (w *walker) parameter(p *syntax.ParamExp, stdin value) value {
	if p.Param == nil {
		w.unknown = true
		return computed("")
	}
	v := w.lookup(p.Param.Value)
	var others []value
	for _, index := range indexesOf(p) {
		others = append(others, computed(w.wordsIn(index, stdin)))
	}
	if p.Repl != nil {
		others = append(others, w.word(p.Repl.Orig, stdin), w.word(p.Repl.With, stdin))
	}
	if p.Exp != nil {
		operand := w.word(p.Exp.Word, stdin)
		switch p.Exp.Op {
		case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
			return operand
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
			if v.known() && v.text != "" {
				return v
			}
			// The default is what is known of it, and the environment may hold anything else.
			return value{operand.text + gap, higher(v.class, operand.class)}
		case syntax.OtherParamOps:
			w.unknown = w.unknown || operand.text == "P" // expands as a prompt, which runs commands
		}
		others = append(others, operand)
	}
	switch {
	case p.Length:
		return computed("")
	case p.Excl && p.Index == nil:
		return computed(schema.DataSecret) // any variable
	case len(others) > 0:
		return computed(w.concat(append(others, v), "").class)
	}
	return v
}

func indexesOf(p *syntax.ParamExp) []syntax.ArithmExpr {
	indexes := []syntax.ArithmExpr{p.Index}
	if p.Slice != nil {
		indexes = append(indexes, p.Slice.Offset, p.Slice.Length)
	}
	return slices.DeleteFunc(indexes, func(index syntax.ArithmExpr) bool { return index == nil })
}

// unescape removes the backslashes of text outside quotes.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var plain []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// decodeEscapes reads the text of $'…'. An escape that Go does not share with the shell is a gap.
func decodeEscapes(text string) string {
	var plain strings.Builder
	for text != "" {
		char, _, rest, err := strconv.UnquoteChar(text, '\'')
		if err != nil {
			plain.WriteString(gap)
			text = text[1:]
			continue
		}
		plain.WriteRune(char)
		text = rest
	}
	return plain.String()
}
