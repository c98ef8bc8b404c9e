package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/backtrail/backtrail/schema"
)

// maxIterations is how many of a loop's items are walked one by one.
const maxIterations = 200

// walker follows one command. A method that walks a part of it takes that
// part's standard input and returns its standard output.
type walker struct {
	facts
	variables
	table     *Table
	place     Place
	dir       string
	functions map[string]*syntax.Stmt
	// files holds what the command has written so far, by path.
	files map[string]value
	// staged is the class of what was added to a repository.
	staged schema.DataClass
	// downloads is set once a program or a file has given text that an outsider wrote.
	downloads bool
	// socket is set once a file descriptor may lead to another machine.
	socket bool
	// consumers are the current statement's >(…), which read its output.
	consumers []*syntax.ProcSubst

	steps, bytes, depth int
	exhausted           bool
}

func newWalker(table *Table, at Place) *walker {
	return &walker{
		variables: newVariables(), table: table, place: at, dir: literal(at.Dir).text,
		functions: map[string]*syntax.Stmt{}, files: map[string]value{},
	}
}

// spend counts one step that handles size bytes, and reports whether the limits allow it.
func (w *walker) spend(size int) bool {
	w.steps++
	w.bytes += size
	if w.steps > maxSteps || w.bytes > maxExpandedBytes || w.depth > maxDepth {
		w.exhausted = true
	}
	return !w.exhausted
}

// concat joins outputs or the parts of a word, within the limits.
func (w *walker) concat(values []value, separator string) value {
	size, class := 0, schema.DataClass("")
	for _, v := range values {
		size, class = size+len(v.text), higher(class, v.class)
	}
	if len(values) == 1 {
		return values[0]
	}
	if !w.spend(size) {
		return computed(class)
	}
	return join(values, separator)
}

func (w *walker) statements(list []*syntax.Stmt, stdin value) value {
	outputs := make([]value, len(list))
	for i, statement := range list {
		outputs[i] = w.statement(statement, stdin)
	}
	return w.concat(outputs, "")
}

// branch walks statements whose assignments may not happen, or may not last.
func (w *walker) branch(list []*syntax.Stmt, stdin value) value {
	defer w.mergeSince(len(w.overwritten))
	return w.statements(list, stdin)
}

func (w *walker) statement(statement *syntax.Stmt, stdin value) value {
	w.depth++
	defer func() { w.depth-- }()
	if statement == nil || !w.spend(0) {
		return computed(stdin.class)
	}
	outer := w.consumers
	w.consumers = nil
	output := w.redirected(statement, stdin)
	consumers, outputs := w.consumers, []value{output.kept}
	w.consumers = outer
	for _, consumer := range consumers {
		outputs = append(outputs, w.branch(consumer.Stmts, output.whole))
	}
	return w.concat(outputs, "")
}

func (w *walker) command(command syntax.Command, stdin value) value {
	switch c := command.(type) {
	case nil:
		return stdin // as in $(<file)
	case *syntax.CallExpr:
		return w.call(c, stdin)
	case *syntax.BinaryCmd:
		return w.chain(c, stdin)
	case *syntax.Block:
		return w.statements(c.Stmts, stdin)
	case *syntax.Subshell:
		defer func(dir string) { w.dir = dir }(w.dir)
		return w.branch(c.Stmts, stdin)
	case *syntax.IfClause:
		var outputs []value
		for ; c != nil; c = c.Else {
			outputs = append(outputs, w.branch(slices.Concat(c.Cond, c.Then), stdin))
		}
		return w.concat(outputs, "")
	case *syntax.WhileClause:
		// The second pass sees what the first one assigned.
		body := slices.Concat(c.Cond, c.Do)
		return w.concat([]value{w.branch(body, stdin), w.branch(body, stdin)}, "")
	case *syntax.ForClause:
		return w.loop(c, stdin)
	case *syntax.CaseClause:
		w.word(c.Word, stdin)
		var outputs []value
		for _, item := range c.Items {
			w.fields(item.Patterns, stdin)
			outputs = append(outputs, w.branch(item.Stmts, stdin))
		}
		return w.concat(outputs, "")
	case *syntax.FuncDecl:
		w.noteEffect(schema.EffectMutate) // it may outlast the command
		if c.Name != nil {
			w.functions[c.Name.Value] = c.Body
		}
	case *syntax.DeclClause:
		return w.declare(c, stdin)
	case *syntax.TimeClause:
		return w.statement(c.Stmt, stdin)
	case *syntax.CoprocClause:
		return w.statement(c.Stmt, stdin)
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		w.wordsIn(c, stdin)
	default:
		w.unknown = true
	}
	return value{}
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// chain walks a pipeline, or a list with && and ||. The parser nests both to
// the left, so they are flattened first: length is not depth.
func (w *walker) chain(c *syntax.BinaryCmd, stdin value) value {
	links := []*syntax.Stmt{c.Y}
	for {
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(c) || len(c.X.Redirs) > 0 {
			break
		}
		c, links = left, append(links, left.Y)
	}
	links = append(links, c.X)
	slices.Reverse(links)
	if !isPipe(c) {
		return w.concat([]value{w.statement(links[0], stdin), w.branch(links[1:], stdin)}, "")
	}
	for i := range links {
		stdin = w.branch(links[i:i+1], stdin)
	}
	return stdin
}

func (w *walker) loop(c *syntax.ForClause, stdin value) value {
	over, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.wordsIn(c.Loop, stdin)
		return w.branch(c.Do, stdin)
	}
	items := w.fields(over.Items, stdin)
	if !over.InPos.IsValid() {
		items = w.positional
	}
	if len(items) > maxIterations {
		w.scanCode(join(items[maxIterations:], " "), stdin)
		items = items[:maxIterations]
	}
	if len(items) == 0 {
		items = []value{computed("")}
	}
	var outputs []value
	for _, item := range items {
		w.assign(over.Name.Value, item)
		outputs = append(outputs, w.statements(c.Do, stdin))
	}
	return w.concat(outputs, "")
}

func (w *walker) call(c *syntax.CallExpr, stdin value) value {
	args := w.fields(c.Args, stdin)
	if len(args) > 0 {
		defer w.mergeSince(len(w.overwritten))
	}
	for _, assignment := range c.Assigns {
		w.assignment(assignment, stdin)
	}
	if len(args) == 0 {
		return value{}
	}
	body, defined := w.functions[args[0].text]
	if !defined {
		return w.run(args, stdin)
	}
	outer := w.positional
	w.positional = args[1:]
	output := w.statement(body, stdin)
	w.positional = outer
	if w.table.root.child(args[0].text) != nil { // the definition may not have been reached
		return w.concat([]value{output, w.run(args, stdin)}, "")
	}
	return output
}

// declare walks export, declare, local and their like.
func (w *walker) declare(c *syntax.DeclClause, stdin value) value {
	var named []value
	prints := false
	for _, arg := range c.Args {
		switch {
		case !arg.Naked:
			named = append(named, w.assignment(arg, stdin))
		case arg.Name != nil:
			named = append(named, w.lookup(arg.Name.Value))
		default:
			word := w.word(arg.Value, stdin)
			if strings.HasPrefix(word.text, "-") {
				prints = prints || strings.Contains(word.text, "p")
				w.unknown = w.unknown || c.Variant.Value != "export" && strings.Contains(word.text, "n") // a reference
				continue
			}
			if !w.assignText(word) {
				w.loaded = higher(w.loaded, word.class) // as in export $(cat .env)
			}
			named = append(named, word)
		}
	}
	switch {
	case len(named) == 0:
		return computed(schema.DataSecret) // it lists the environment
	case prints:
		return computed(w.concat(named, "").class)
	}
	return value{}
}
