package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/backtrail/backtrail/schema"
)

// output is all that a statement prints, and what its redirections leave of it.
type output struct{ whole, kept value }

func (w *walker) redirected(statement *syntax.Stmt, stdin value) output {
	targets := make([]value, len(statement.Redirs))
	for i, r := range statement.Redirs {
		targets[i] = w.word(r.Word, stdin)
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			stdin = w.hereDocument(r, stdin)
		case syntax.WordHdoc:
			stdin = targets[i]
		case syntax.RdrIn, syntax.RdrInOut:
			if w.connect(targets[i]) {
				stdin = computed("")
			} else {
				stdin = w.readFile(targets[i], stdin)
			}
		}
	}
	whole := w.command(statement.Cmd, stdin)
	result := output{whole, whole}
	for i, r := range statement.Redirs {
		switch target := targets[i]; {
		case r.Op == syntax.Hdoc, r.Op == syntax.DashHdoc, r.Op == syntax.WordHdoc, r.Op == syntax.RdrIn, r.Op == syntax.DplIn:
		case r.Op == syntax.DplOut && strings.Trim(target.text, "0123456789-") == "":
			if w.socket && target.text != "2" && target.text != "1" {
				w.noteSent(whole.class)
			}
			w.noteData(whole.class)
		case w.connect(target):
			w.noteSent(whole.class)
		case r.N != nil && r.N.Value != "1":
			w.writeFile(target, computed(""))
		case target.text == "/dev/null":
			result.kept = value{}
		case w.writeFile(target, whole):
			result.kept = value{}
		}
	}
	return result
}

func (w *walker) hereDocument(r *syntax.Redirect, stdin value) value {
	if r.Hdoc == nil {
		return value{}
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) { // quoted, so nothing is expanded
		return typed(r.Hdoc.Lit())
	}
	return w.quoted(r.Hdoc.Parts, stdin)
}

// connect reports whether target is one of Bash's paths for a socket, and notes where it leads.
func (w *walker) connect(target value) bool {
	rest, ok := strings.CutPrefix(target.text, "/dev/tcp/")
	if !ok {
		if rest, ok = strings.CutPrefix(target.text, "/dev/udp/"); !ok {
			return false
		}
	}
	w.noteEffect(schema.EffectMutate)
	if host, _, _ := strings.Cut(rest, "/"); w.reach(hostOf(host)) {
		w.socket = true
		w.noteEffect(schema.EffectSend)
		w.noteTrust(schema.TrustExternalData)
		w.noteSent(target.class)
	}
	return true
}
