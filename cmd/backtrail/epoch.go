package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) epochCommand() *cobra.Command {
	var why api.EpochRequest
	open := &cobra.Command{
		Use:   "open --reason TEXT",
		Short: "Accept that the stream has lost messages, so that ingest goes on",
		Long: `Ingest stops when the NATS stream was replaced or has lost messages. If you cannot
restore the stream, open a new epoch: that records the gap in every tenant's ledger,
and goes on with the stream as it is now.

Run it on the server: it needs the data folder, and no token allows it.`,
		Args: cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			epoch, err := c.OpenEpoch(ctx, why)
			if err != nil {
				return err
			}
			return a.print(epoch, func() error {
				return a.printf("Opened epoch %d, and recorded the gap: %s.\n", epoch.Epoch, text.Escape(epoch.Cause))
			})
		}),
	}
	open.Flags().StringVar(&why.Reason, "reason", "", "what happened, for the record")
	_ = open.MarkFlagRequired("reason")
	cmd := &cobra.Command{Use: "epoch", Short: "Resume ingest after the NATS stream has lost messages"}
	cmd.AddCommand(open)
	return cmd
}
