package shell

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/backtrail/backtrail/ingest/internal/wildcard"
	"github.com/backtrail/backtrail/ingest/internal/yamlmap"
	"github.com/backtrail/backtrail/schema"
)

// maxTableCommands bounds what the alternatives in a table's keys expand to.
const maxTableCommands = 20_000

//go:embed commands/*.yaml
var builtinFiles embed.FS

// Table says what programs do. The package comment describes its form. It is safe for concurrent use.
type Table struct {
	root node
	size int
}

// node is a program or a subcommand.
type node struct {
	rule
	children map[string]*node
	patterns []patternNode
	// isPath is set for a program that is listed by its path, such as ./gradlew.
	isPath bool
}

type patternNode struct {
	wildcard.Pattern
	*node
}

// rule is an entry of the table.
type rule struct {
	effect schema.Effect
	trust  schema.TrustClass
	data   schema.DataClass
	// to words where the command sends if it names no destination, and host is where it always sends.
	to, host string
	// operands gives each operand's role. The last repeats, unless last gives the final operand another.
	operands    []role
	last, stdin role
	// flags gives the role of each flag that takes a value. Subcommands inherit flags, when and known.
	flags map[string]role
	// when overrides the rule if a flag is present, and else bare does if there is no operand.
	when  map[string]*rule
	bare  *rule
	known wildcard.List
	// syntax names how the arguments are read, and prints what the output is made of.
	syntax, prints string
}

// merge overrides r with the settings that other has.
func (r *rule) merge(other *rule) {
	r.effect, r.trust, r.data = cmp.Or(other.effect, r.effect), cmp.Or(other.trust, r.trust), cmp.Or(other.data, r.data)
	r.to, r.host, r.bare = cmp.Or(other.to, r.to), cmp.Or(other.host, r.host), cmp.Or(other.bare, r.bare)
	r.syntax, r.prints = cmp.Or(other.syntax, r.syntax), cmp.Or(other.prints, r.prints)
	if other.operands != nil {
		r.operands, r.last = other.operands, ""
	}
	r.last, r.stdin = cmp.Or(other.last, r.last), cmp.Or(other.stdin, r.stdin)
	r.flags, r.when = overlay(r.flags, other.flags), overlay(r.when, other.when)
	if other.known != nil {
		r.known = slices.Concat(r.known, other.known)
	}
}

// overlay changes neither map, since rules share them.
func overlay[V any](under, over map[string]V) map[string]V {
	if len(over) == 0 {
		return under
	}
	if len(under) == 0 {
		return over
	}
	both := maps.Clone(under)
	maps.Copy(both, over)
	return both
}

// child returns the entry for a word: its own, or else that of the most specific pattern.
func (n *node) child(word string) *node {
	if child, ok := n.children[word]; ok {
		return child
	}
	var best patternNode
	for _, p := range n.patterns {
		if !strings.HasPrefix(word, "-") && p.Match(word) && (best.node == nil || p.Specificity() >= best.Specificity()) {
			best = p
		}
	}
	return best.node
}

// Builtin returns the table that Backtrail ships.
var Builtin = sync.OnceValue(loadBuiltin)

// Extend returns the built-in table with the entries of a "commands" section over it.
func Extend(section *yaml.Node) (*Table, error) {
	table := loadBuiltin()
	return table, table.read(section)
}

func loadBuiltin() *Table {
	table := new(Table)
	names, _ := fs.Glob(builtinFiles, "commands/*.yaml") // the pattern is valid
	for _, name := range names {
		var document yaml.Node
		data, err := builtinFiles.ReadFile(name)
		if err = cmp.Or(err, yaml.Unmarshal(data, &document)); err == nil {
			err = table.read(document.Content[0])
		}
		if err != nil {
			panic(fmt.Sprintf("the built-in table %s: %v", name, err))
		}
	}
	return table
}

func (t *Table) read(section *yaml.Node) error {
	entries, err := yamlmap.Members(section, `"commands" must map each command to its settings`)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		settings, err := readRule(entry.Value, true)
		if err != nil {
			return fmt.Errorf("the command %q: %w", entry.Key, err)
		}
		words := strings.Fields(entry.Key)
		if len(words) == 0 {
			return yamlmap.ErrorAt(entry.Line, "a command has no name")
		}
		if !t.add(&t.root, words, settings) {
			return yamlmap.ErrorAt(entry.Line, "the table has more than %d commands", maxTableCommands)
		}
	}
	return nil
}

// add merges settings into each entry that words name, and reports whether the table had room.
func (t *Table) add(at *node, words []string, settings *rule) bool {
	if t.size++; t.size > maxTableCommands {
		return false
	}
	if len(words) == 0 {
		at.merge(settings)
		return true
	}
	if at.children == nil {
		at.children = map[string]*node{}
	}
	for word := range strings.SplitSeq(words[0], "|") {
		child, ok := at.children[word]
		if !ok {
			child = &node{isPath: strings.Contains(word, "/")}
			at.children[word] = child
			if strings.Contains(word, "*") {
				at.patterns = append(at.patterns, patternNode{wildcard.Compile(word), child})
			}
		}
		if !t.add(child, words[1:], settings) {
			return false
		}
	}
	return true
}
