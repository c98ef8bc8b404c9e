package shell

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Limits on one command. Past any of them it is unknown, and only scanned.
const (
	maxScriptBytes   = 1 << 20
	maxExpandedBytes = 8 << 20
	maxSteps         = 50_000
	maxDepth         = 64
	maxParserFrames  = 4_000
)

// Script classes a command line.
func (t *Table) Script(text string, at Place) Summary {
	w := newWalker(t, at)
	script := literal(text)
	return w.finish(w.parseAndRun(script.text, value{}), script.text)
}

// Argv classes a program and its arguments, which no shell reads.
func (t *Table) Argv(argv []string, at Place) Summary {
	w := newWalker(t, at)
	args := make([]value, len(argv))
	for i, arg := range argv {
		args[i] = literal(arg)
	}
	return w.finish(w.run(args, value{}), join(args, " ").text)
}

// Code classes a program in a language that is not parsed. It is unknown, but
// for the hosts and secrets that it plainly names.
func Code(text string) Summary {
	w := newWalker(nil, Place{})
	return w.finish(w.scanCode(literal(text), value{}), "")
}

func (w *walker) finish(output value, text string) Summary {
	if w.exhausted {
		w.scanCode(value{text: text}, value{})
	}
	w.noteData(output.class)
	s := w.summary()
	s.Changes = w.changes()
	return s
}

// parseAndRun walks a script as Bash, or else as Zsh. Of one that is neither,
// the statements before the error are walked, as a shell would run them.
func (w *walker) parseAndRun(text string, stdin value) value {
	if len(text) > maxScriptBytes || !w.spend(len(text)) {
		w.exhausted = true
		return computed(stdin.class)
	}
	statements, err := parse(text, syntax.LangBash)
	if err == nil {
		return w.statements(statements, stdin)
	}
	if statements, err := parse(text, syntax.LangZsh); err == nil {
		// Zsh can run code from a glob's qualifiers and an expansion's flags.
		w.unknown = true
		return w.statements(statements, stdin)
	}
	return join([]value{w.statements(statements, stdin), w.scanCode(value{text: text}, stdin)}, "")
}

func parse(text string, language syntax.LangVariant) (statements []*syntax.Stmt, err error) {
	defer func() {
		if recover() != nil { // recorded text must not be able to stop an import
			statements, err = nil, errors.New("the parser failed")
		}
	}()
	parser := syntax.NewParser(syntax.Variant(language))
	for statement, failure := range parser.StmtsSeq(shallowReader{strings.NewReader(text)}) {
		if failure != nil {
			err = failure
		} else if err == nil {
			statements = append(statements, statement)
		}
	}
	return statements, err
}

// shallowReader fails once its caller's stack is deep. The parser recurses for
// each level of nesting, has no limit of its own, and reads a kilobyte at a time.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxParserFrames, frame[:]) > 0 {
		return 0, errors.New("the command is nested too deep")
	}
	return r.Reader.Read(p)
}
