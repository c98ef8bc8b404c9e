package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) checkpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print a signed checkpoint of the ledger, for someone else to keep",
		Long: `Print a signed checkpoint of all that the ledger holds now. Keep it where Backtrail's
operators cannot write. "backtrail verify --against FILE" then shows whether any
of those events has since been changed or removed.`,
		Example: "  backtrail checkpoint > today.checkpoint",
		Args:    cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return a.printCheckpoint(c.Checkpoint(ctx))
		}),
	}
	var why api.LossRequest
	accept := &cobra.Command{
		Use:   "accept-loss --reason TEXT",
		Short: "Go on after the store has lost events that cannot be restored",
		Long: `Signing stops when the ledger no longer extends its last checkpoint, as after a
restore of an older backup. This records the loss in the ledger, and sets the
kept checkpoints aside. Copies that others hold go on showing the loss.

If the store is damaged, it does so for every damaged tenant: each lost event
becomes one that is erased whole, and ingest goes on. That cannot be undone.

Run it on the server: it needs the data folder, and no token allows it.`,
		Args: cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return a.printCheckpoint(c.AcceptLoss(ctx, why))
		}),
	}
	accept.Flags().StringVar(&why.Reason, "reason", "", "what happened, for the record")
	_ = accept.MarkFlagRequired("reason")
	cmd.AddCommand(accept)
	return cmd
}

func (a *app) printCheckpoint(checkpoint *api.Checkpoint, err error) error {
	if err != nil {
		return err
	}
	return a.print(checkpoint, func() error {
		_, err := io.WriteString(a.out, checkpoint.Note)
		return err
	})
}

func (a *app) keyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "List or replace the keys that sign checkpoints"}
	cmd.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "List the public keys, oldest first",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printList(a, c.Keys(ctx), "There are no keys.", []string{"KEY", "CREATED", "STATE"}, func(key *api.Key) []string {
				state := "retired"
				if key.Current {
					state = "signs"
				}
				return []string{key.Key, words.Timestamp(key.Created), state}
			})
		}),
	}, &cobra.Command{
		Use:   "rotate",
		Short: "Replace the signing key, and print the new public key",
		Long: `Replace the signing key. The old key vouches for the new one and is then destroyed.
The change is an event in every tenant's ledger, and old checkpoints stay valid.

Run it on the server: it needs the data folder, and no token allows it.`,
		Args: cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			key, err := c.RotateKey(ctx)
			if err != nil {
				return err
			}
			return a.print(key, func() error { return a.printf("%s\n", key.Key) })
		}),
	})
	return cmd
}
