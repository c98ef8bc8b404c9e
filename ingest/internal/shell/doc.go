// Package shell says what a shell command does without running it: its effect,
// where it sends, what it carries, and where its output comes from.
//
// The command is parsed, and every branch counts as taken. What each program
// does comes from a [Table]. Data is followed through pipes, substitutions,
// variables and the files that the same command writes. A [Workspace] carries downloads,
// scripts and commits on to later commands. Whatever is not understood
// makes the summary unknown, and the rest is still reported.
//
// # The table
//
// The built-in entries, in the folder commands, serve as examples. A key is a program and its
// subcommands, with | between alternatives and * for any text. An entry of a tools file is merged
// into a built-in one of the same key. An entry has these keys:
//
//   - effect: read, mutate, send or unknown, which is the default.
//   - trust_class, data_class: the classes of the output. The defaults are verified_internal and
//     internal.
//   - operands, last: each operand's role. The final role repeats, unless last gives the last
//     operand another.
//   - flags: the role of each flag that takes a value.
//   - when, bare: settings that hold if a flag is present, or else if there is no operand.
//   - known: the values that are understood for the role name.
//   - host, to: the host that it always sends to; words for a destination that it does not name.
//   - stdin, syntax, prints: how a few programs read their input and arguments, and what they
//     print.
//
// The usual roles are text, file (read), path (only listed), write, data (text or @file),
// credential (used and not passed on), url, host, address, name, command and script. roles.go has
// them all.
package shell
