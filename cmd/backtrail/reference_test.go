package main

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/internal/testrig/manual"
)

//go:generate go test -run TestCommandReference -update-docs

func TestCommandReference(t *testing.T) {
	root := newApp().root()
	var index, sections strings.Builder
	for _, group := range root.Groups() {
		fmt.Fprintf(&index, "\n| %s | |\n|---|---|\n", group.ID)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
				describeCommand(&sections, cmd, "##")
			}
		}
	}
	global := "\n## Global flags\n\n```text\n" + plainSwitches.Replace(root.PersistentFlags().FlagUsages()) + "```\n"
	manual.Check(t, "commands.md", "\n## Index\n"+index.String()+global+sections.String())
}

// describeCommand writes the help of a command, and then that of its subcommands.
func describeCommand(page *strings.Builder, cmd *cobra.Command, heading string) {
	name := strings.TrimPrefix(cmd.CommandPath(), "backtrail ")
	fmt.Fprintf(page, "\n%s %s\n\n```text\n%s\n\n%s\n", heading, name, cmd.UseLine(), cmp.Or(cmd.Long, cmd.Short+"."))
	if cmd.HasExample() {
		fmt.Fprintf(page, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableLocalFlags() {
		fmt.Fprintf(page, "\nFlags:\n%s", plainSwitches.Replace(cmd.LocalFlags().FlagUsages()))
	}
	page.WriteString("```\n")
	for _, sub := range cmd.Commands() {
		describeCommand(page, sub, "###")
	}
}
