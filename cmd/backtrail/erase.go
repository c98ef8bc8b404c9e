package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) eraseCommand() *cobra.Command {
	var what api.EraseRequest
	cmd := &cobra.Command{
		Use:   "erase (--event ID | --session ID | --principal ID | --text TEXT | --expired) --reason TEXT",
		Short: "Erase events for good, and print a receipt",
		Long: `Erase the content and input fields of the chosen events, or with --whole every field.
--text erases an event whole if the text is in any other field, and a quarantined
record is always erased whole. Every proof stays valid, and answers show the gap.

This cannot be undone: try --dry-run first. The exit status is 1 if a hold kept
something, or some of the text cannot be erased.`,
		Example: `  backtrail erase --text dana@example.com --dry-run
  backtrail erase --session s-17 --reason "request 4411"`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if !what.DryRun && strings.TrimSpace(what.Reason) == "" {
				return errors.New("an erasure needs a reason, for the record: give one with --reason, or try it with --dry-run")
			}
			return nil
		},
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			done := sayIfSlow("Finding the events, and rewriting the files that hold them.")
			receipt, err := c.Erase(ctx, what)
			done()
			return a.printReceipt(receipt, err)
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&what.Events, "event", nil, "the events with this `id` (repeatable)")
	flags.StringArrayVar(&what.Sessions, "session", nil, "the events of the agent session with this `id`, and of its operations (repeatable)")
	flags.StringArrayVar(&what.Principals, "principal", nil, "the events that have this `id` as principal or on_behalf_of (repeatable)")
	flags.StringArrayVar(&what.Texts, "text", nil, "the events that hold this `text`, ignoring case and spaces (repeatable)")
	flags.BoolVar(&what.Expired, "expired", false, "the events that are older than the retention settings allow")
	flags.BoolVar(&what.Whole, "whole", false, "erase every field, not only content and input")
	flags.BoolVar(&what.DryRun, "dry-run", false, "say what would be erased, and erase nothing")
	flags.StringVar(&what.Reason, "reason", "", "why, for the record")
	ways := []string{"event", "session", "principal", "text", "expired"}
	cmd.MarkFlagsOneRequired(ways...)
	cmd.MarkFlagsMutuallyExclusive(ways...)

	cmd.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "List the erasures, oldest first",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printList(a, c.Erasures(ctx), "Nothing has been erased.", []string{"ID", "TIME", "BY", "EVENTS", "STATE", "ASKED BY", "REASON"}, func(e *api.Erasure) []string {
				state := "open"
				if e.Complete {
					state = "complete"
				}
				return []string{e.ID, words.Timestamp(e.Time), e.By, words.Number(e.Erased), state, e.AskedBy, e.Reason}
			})
		}),
	}, &cobra.Command{
		Use:   "receipt ID",
		Short: "Finish an erasure as far as possible, and print its receipt",
		Args:  cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return a.printReceipt(c.Receipt(ctx, api.ReceiptRequest{ID: args[0]}))
		}),
	})
	return cmd
}

func (a *app) printReceipt(receipt *api.Erasure, err error) error {
	if err != nil {
		return err
	}
	return failUnless(receipt.Held.Count+receipt.Unerasable.Count == 0, a.print(receipt, func() error { return text.Receipt(a.out, receipt) }))
}
