package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/internal/importer"
	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/ingest/toolset"
)

func (a *app) toolsCommand() *cobra.Command {
	draft := &cobra.Command{
		Use:   "draft [PATH...]",
		Short: "Draft a tools file from the calls in some files, or else in the ledger",
		Long: `Print a tools file, which says what each tool does and how far its results are trusted.
It has a cautious entry for each tool that was called in the transcripts or traces at
PATH, or without a PATH in the ledger. With --tools, that file's entries and comments
are kept, and only the other tools are added. Tools with built-in classes are left out.

Review it, and then give it to "import --tools" or to "tools publish".`,
		Example: "  backtrail tools draft runs/ > tools.yaml\n  backtrail tools draft --tools tools.yaml > more-tools.yaml",
		RunE:    func(cmd *cobra.Command, paths []string) error { return a.draftTools(cmd.Context(), paths) },
	}
	addTools(draft)
	cmd := &cobra.Command{Use: "tools", Short: "Draft and publish the file that classifies an agent's tools"}
	cmd.AddCommand(draft, a.toolsPublishCommand())
	return cmd
}

// addTools adds --tools, which sets the setting of that name.
func addTools(cmd *cobra.Command) {
	cmd.Flags().String("tools", "", "a `file` that gives each tool's effect, and the trust in its results")
}

func (a *app) draftTools(ctx context.Context, paths []string) error {
	existing, err := toolset.Load(a.config.Tools)
	if err != nil {
		return err
	}
	var seen []toolset.Seen
	refusals := 0
	if len(paths) > 0 {
		seen, refusals, err = a.toolsInFiles(ctx, paths)
	} else {
		seen, err = a.toolsInLedger(ctx)
	}
	if err != nil {
		return err
	}
	if len(seen) == 0 {
		return errors.New("no tool call was found, so there is nothing to draft")
	}
	draft, err := toolset.Draft(existing, seen)
	if err != nil {
		return err
	}
	err = a.print(struct {
		YAML string `json:"yaml"`
	}{string(draft)}, func() error { _, err := a.out.Write(draft); return err })
	if err == nil && refusals > 0 {
		return errCheckFailed
	}
	return err
}

func (a *app) toolsInFiles(ctx context.Context, paths []string) (seen []toolset.Seen, refusals int, err error) {
	in, err := a.openInput(paths)
	if err != nil {
		return nil, 0, err
	}
	defer in.close()
	in.options.Warn = nil // they are about what an import would store
	seen, err = importer.ToolsIn(ctx, in.options, in.paths, func(item files.Item) { refusals++; in.refused(item) })
	return seen, refusals, err
}

func (a *app) toolsInLedger(ctx context.Context) ([]toolset.Seen, error) {
	c, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	seen, withheld, err := importer.ToolsStored(ctx, c)
	if withheld {
		a.notef("No destination fields are guessed: the names of arguments need a token with the payloads scope.")
	}
	return seen, err
}
