package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
)

// output is a file whose writes are buffered unless it is a terminal. It keeps
// the file's descriptor, by which colour is decided.
type output struct {
	*bufio.Writer
	io.ReadCloser
	file     *os.File
	terminal bool
}

func newOutput(file *os.File) *output {
	return &output{Writer: bufio.NewWriterSize(file, 64<<10), ReadCloser: file, file: file, terminal: isTerminal(file)}
}

func (o *output) Fd() uintptr { return o.file.Fd() }

func (o *output) Write(content []byte) (int, error) {
	n, err := o.Writer.Write(content)
	if err == nil && o.terminal {
		err = o.Flush()
	}
	return n, err
}

func (o *output) WriteString(content string) (int, error) { return o.Write([]byte(content)) }

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// printJSON prints a value on one line.
func (a *app) printJSON(value any) error {
	line, err := json.Marshal(value, json.Deterministic(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	// A program may read neither standard error nor the exit status.
	if damage := a.damage.Load(); damage != nil && bytes.HasPrefix(line, []byte(`{"`)) {
		quoted, _ := jsontext.AppendQuote(nil, *damage) // what is not UTF-8 is replaced
		line = fmt.Appendf(nil, `{"store_damage":%s,%s`, quoted, line[1:])
	}
	_, err = a.out.Write(append(text.SafeJSON(line), '\n'))
	return err
}

// print prints a result: as JSON with --json, or else by calling plain.
func (a *app) print(value any, plain func() error) error {
	if a.config.JSON {
		return a.printJSON(value)
	}
	return plain()
}

// printList prints a line of JSON for each item with --json, or else a table.
// none is said, on standard error, of an empty list.
func printList[Item any](a *app, items iter.Seq2[*Item, error], none string, header []string, row func(*Item) []string) error {
	table, count := text.NewTable(header...), 0
	for item, err := range items {
		if err != nil {
			return err
		}
		if count++; !a.config.JSON {
			table.Row(row(item)...)
		} else if err := a.printJSON(item); err != nil {
			return err
		}
	}
	switch {
	case a.config.JSON:
		return nil
	case count == 0:
		a.notef("%s%s", a.emptyTenant(), none)
		return nil
	}
	return table.Print(a.out)
}

// listOf turns a slice into what printList takes.
func listOf[Item any](items []Item) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		for i := range items {
			if !yield(&items[i], nil) {
				return
			}
		}
	}
}

// emptyTenant keeps a mistyped tenant from reading as a clean record. It says
// nothing if the status cannot be had, as with a token that may not read it.
func (a *app) emptyTenant() string {
	status, err := a.status()
	if err != nil || status.Events > 0 || status.Damaged {
		return ""
	}
	return fmt.Sprintf("The tenant %s has no events. ", text.Escape(status.Tenant))
}

// printf prints part of a result. Recorded text must have been escaped.
func (a *app) printf(format string, args ...any) error {
	return text.Print(a.out, fmt.Sprintf(format, args...))
}

// notef prints a line for people on standard error. Recorded text must have been escaped.
func (a *app) notef(format string, args ...any) {
	_ = a.out.Flush() // its error is kept for the last flush
	_ = text.Print(os.Stderr, fmt.Sprintf(format, args...)+"\n")
}

// suggestion returns a command line that reaches the same store and tenant as this one.
func (a *app) suggestion(words ...string) string {
	line := []string{"backtrail"}
	for _, name := range []string{"config", "data", "server", "tenant"} {
		if a.flags.Changed(name) {
			line = append(line, "--"+name, a.flags.Lookup(name).Value.String())
		}
	}
	return shellLine(append(line, words...)...)
}

// suggestNext prints the command lines to try next, if there are any.
func (a *app) suggestNext(lines ...string) {
	if len(lines) > 0 {
		a.notef("\nTry next:\n  %s", strings.Join(lines, "\n  "))
	}
}

// suggestionAbout is suggestion for a command that takes a recorded id, which may look like a flag.
func (a *app) suggestionAbout(command, id string) string {
	if strings.HasPrefix(id, "-") {
		return a.suggestion(command, "--", id)
	}
	return a.suggestion(command, id)
}

// shellLine quotes the words of a command that need it.
func shellLine(line ...string) string {
	for i, word := range line {
		if line[i] = text.Escape(word); !plainWord.MatchString(word) {
			line[i] = "'" + strings.ReplaceAll(line[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(line, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:@=+,-]+$`)
