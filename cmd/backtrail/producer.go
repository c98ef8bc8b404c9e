package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) producerCommand() *cobra.Command {
	var what api.ProducerRequest
	create := &cobra.Command{
		Use:     "create NAME",
		Short:   "Create NATS credentials that can publish on one subject and do nothing else",
		Example: "  backtrail producer create gate --role control",
		Args:    cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			what.Producer = args[0]
			issued, err := c.CreateProducer(ctx, what)
			if err != nil {
				return err
			}
			return a.print(issued, func() error { return a.printProducer(issued) })
		}),
	}
	addRole(create, &what.Role, "the `role` that it publishes as: runtime (the default) or control")

	cmd := &cobra.Command{Use: "producer", Short: "Create, list and revoke producers' NATS credentials"}
	cmd.AddCommand(create, &cobra.Command{
		Use:   "list",
		Short: "List the tenant's NATS credentials",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printList(a, c.Producers(ctx), "There are no NATS credentials.", []string{"USER", "SUBJECT", "CREATED"}, func(p *api.Producer) []string {
				return []string{p.User, p.Subject, words.Timestamp(p.Created)}
			})
		}),
	}, &cobra.Command{
		Use:   "revoke USER",
		Short: "End a NATS user's credentials, and close its connections",
		Args:  cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			revoked, err := c.RevokeProducer(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(revoked, func() error {
				return a.printf("Revoked %s. With an external NATS, remove it from that server's configuration too.\n", text.Escape(revoked.User))
			})
		}),
	})
	return cmd
}

func (a *app) printProducer(issued *api.IssuedProducer) error {
	table := new(text.Table)
	table.Row("subject", issued.Subject)
	table.Row("user", issued.User)
	table.Row("password", issued.Password)
	if issued.Address != "" {
		table.Row("server", "nats://"+issued.Address)
	}
	if err := table.Print(a.out); err != nil {
		return err
	}
	fmt.Fprint(a.out, "\nThe password cannot be shown again. The embedded NATS accepts it now.\nAn external one needs this, which has all the tenant's producers:\n\n")
	for line := range strings.Lines(issued.ServerConfig) {
		fmt.Fprintln(a.out, text.Escape(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	return nil
}
