package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) toolsPublishCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "publish FILE",
		Short: "Class the tools of what was imported, earlier imports too",
		Long: `Record a tools file in the ledger. Imported calls of the tools that it lists, past and
future, are then judged by its classes. It takes the place of the file published before.

No stored event changes, and --as-of still gives the earlier answers. "explain" has the new
classes at once, and stored verdicts are replaced in the background.`,
		Example: "  backtrail tools publish tools.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			file, err := os.ReadFile(args[0])
			if err == nil {
				_, err = toolset.Parse(args[0], file) // for an error that names the file
			}
			if err != nil {
				return err
			}
			published, err := c.PublishTools(ctx, api.Sender{}, file)
			if err != nil {
				return err
			}
			defer a.noteUnpublishable(published)
			return a.print(published, func() error {
				if !published.Stored {
					return a.printf("Version %s of the tools is in force already.\n", text.Escape(published.Version))
				}
				return a.printf("Published version %s, which classes %s. Stored verdicts are being judged again.\n",
					text.Escape(published.Version), words.Count(published.Tools, "tool"))
			})
		}),
	}
}

func (a *app) noteUnpublishable(published *api.ToolsPublication) {
	if len(published.OnlyStricter) > 0 {
		a.notef("Warning: stored arguments are not parsed again, so these entries can only make a call's classes stricter: %s.",
			text.Escape(strings.Join(published.OnlyStricter, ", ")))
	}
	if published.CommandsIgnored {
		a.notef(`Warning: "commands" applies only to an import with --tools, and was not published.`)
	}
}
