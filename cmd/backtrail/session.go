package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) sessionCommand() *cobra.Command {
	var which api.SessionRequest
	var events bool
	cmd := &cobra.Command{
		Use:   "session ID",
		Short: "Show an agent session, turn by turn",
		Long: `Show an agent session turn by turn, and mark where it first took in untrusted input (U),
held sensitive data (S) and changed state (C): the three properties of the Rule of Two.

A session from an agent's log or transcript reads as its conversation. Each call's line
ends in the id that "backtrail explain" takes.`,
		Args: cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			which.Session = args[0]
			session, err := c.Session(ctx, which)
			if err != nil {
				return err
			}
			if session.PayloadsWithheld {
				defer a.noteWithheld()
			}
			return a.print(session, func() error { return text.Session(a.out, session, events) })
		}),
	}
	cmd.Flags().BoolVar(&events, "events", false, "list every event with its id, and not the conversation")
	addPin(cmd, &which.Pin)
	return cmd
}
