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

func (a *app) holdCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hold", Short: "Keep events from erasure and retention"}
	cmd.AddCommand(a.holdAddCommand(), a.holdListCommand(), a.holdReleaseCommand())
	return cmd
}

func (a *app) holdAddCommand() *cobra.Command {
	var what api.HoldRequest
	var span api.Range
	cmd := &cobra.Command{
		Use:   "add [--event ID] [--session ID] [--principal ID] --reason TEXT",
		Short: "Place a hold",
		Long: `Keep events from erasure and retention until the hold is released. It covers those
that meet every condition given, even if they arrive later. With no condition it
covers all of the tenant's events.`,
		Example: `  backtrail hold add --principal dana --since 2026-03-01 --reason "case 118"`,
		Args:    cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			what.Scope.Since, what.Scope.Until = span.Since, span.Until
			hold, err := c.AddHold(ctx, what)
			if err != nil {
				return err
			}
			return a.print(hold, func() error { return a.printf("%s keeps %s.\n", hold.ID, text.Escape(text.HoldScope(hold))) })
		}),
	}
	addCondition(cmd, &what.Scope.Event, "event", "the events with this `id`")
	addCondition(cmd, &what.Scope.Session, "session", "the events of the agent session with this `id`, and of its operations")
	addCondition(cmd, &what.Scope.Principal, "principal", "the events that have this `id` as principal or on_behalf_of")
	addRange(cmd, &span)
	cmd.Flags().StringVar(&what.Reason, "reason", "", "why, for the record")
	_ = cmd.MarkFlagRequired("reason")
	return cmd
}

// addCondition adds a flag that sets a condition of a hold.
func addCondition(cmd *cobra.Command, into *string, name, usage string) {
	cmd.Flags().Func(name, usage, func(typed string) error {
		if *into = typed; strings.TrimSpace(typed) == "" {
			return errors.New("it is empty")
		}
		return nil
	})
	_ = cmd.Flags().SetAnnotation(name, repeatAdvice, []string{"; add a hold for each"})
}

func (a *app) holdListCommand() *cobra.Command {
	var which api.HoldsRequest
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the holds in force",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printList(a, c.Holds(ctx, which), "There are no holds.", []string{"ID", "PLACED", "STATE", "KEEPS", "ASKED BY", "REASON"}, func(h *api.Hold) []string {
				state := "in force"
				if h.Released != nil {
					state = "released " + words.Timestamp(*h.Released)
				}
				return []string{h.ID, words.Timestamp(h.Time), state, text.HoldScope(h), h.AskedBy, h.Reason}
			})
		}),
	}
	cmd.Flags().BoolVar(&which.All, "all", false, "include the holds that were released")
	return cmd
}

func (a *app) holdReleaseCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "release ID --reason TEXT",
		Short: "End a hold",
		Args:  cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			hold, err := c.ReleaseHold(ctx, api.ReleaseRequest{ID: args[0], Reason: reason})
			if err != nil {
				return err
			}
			return a.print(hold, func() error { return a.printf("Released %s.\n", text.Escape(hold.ID)) })
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the record")
	_ = cmd.MarkFlagRequired("reason")
	return cmd
}
