package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke the tokens of the HTTP API"}
	cmd.AddCommand(a.tokenCreateCommand(), &cobra.Command{
		Use:   "list",
		Short: "List the tenant's tokens",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printList(a, c.Tokens(ctx), "There are no tokens.", []string{"ID", "NAME", "SCOPES", "STATE"}, func(t *api.Token) []string {
				return []string{t.ID, t.Name, scopesOf(t), stateOf(t)}
			})
		}),
	}, &cobra.Command{
		Use:   "revoke ID",
		Short: "End a token for good, by its id or the token itself",
		Args:  cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			revoked, err := c.RevokeToken(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(revoked, func() error { return a.printf("Revoked the token %s.\n", text.Escape(revoked.ID)) })
		}),
	})
	return cmd
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var what api.TokenRequest
	var scopes []string
	cmd := &cobra.Command{
		Use:   "create --scope SCOPE,...",
		Short: "Create a token for the tenant",
		Long: `Create a token for the tenant. It is printed once, and cannot be shown again.

  publish    send events, as one role and producer
  read       read everything but content and input
  payloads   with read or export: content and input too
  export     take copies of the ledger
  review     record reviews, and accept patterns
  admin      manage the tenant, its tokens included`,
		Example: "  backtrail token create --scope publish --role control --producer gate\n  backtrail token create --scope read,payloads --name dana --expires 8h",
		Args:    cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			for _, scope := range scopes {
				what.Scopes = append(what.Scopes, api.Scope(strings.ToLower(strings.TrimSpace(scope))))
			}
			issued, err := c.CreateToken(ctx, what)
			if err != nil {
				return err
			}
			a.warnOfToken(what)
			return a.print(issued, func() error {
				a.notef("%s", text.Escape("Token "+issued.ID+" of the tenant "+issued.Tenant+": "+scopesOf(&issued.Token)+"; "+stateOf(&issued.Token)+". It cannot be shown again."))
				return a.printf("%s\n", text.Escape(issued.Secret))
			})
		}),
	}
	cmd.Flags().StringSliceVar(&scopes, "scope", nil, "what it may do: publish, read, payloads, export, review, admin")
	_ = cmd.MarkFlagRequired("scope")
	addRole(cmd, &what.Role, "the `role` that it publishes as: runtime (the default) or control")
	cmd.Flags().StringVar(&what.Producer, "producer", "", "the `producer` that it publishes as (default the token's name)")
	cmd.Flags().StringVar(&what.Name, "name", "", "who or what it is for")
	addExpiry(cmd, &what.Expires, "`when` it ends: a date, or 8h or 30d from now (default 90d)")
	return cmd
}

// warnOfToken tells of what a request asked for in vain.
func (a *app) warnOfToken(asked api.TokenRequest) {
	has := func(scope api.Scope) bool { return slices.Contains(asked.Scopes, scope) }
	if has(api.ScopePayloads) && !has(api.ScopeRead) && !has(api.ScopeExport) {
		a.notef("warning: the scope payloads allows nothing without read or export")
	}
	if !has(api.ScopePublish) && (asked.Role != "" || asked.Producer != "") {
		a.notef("warning: --role and --producer do nothing without the scope publish")
	}
}

func scopesOf(t *api.Token) string {
	words := make([]string, len(t.Scopes))
	for i, scope := range t.Scopes {
		if words[i] = string(scope); scope == api.ScopePublish {
			words[i] += " as " + string(t.Role) + "." + t.Producer
		}
	}
	return strings.Join(words, ", ")
}

func stateOf(t *api.Token) string {
	switch {
	case t.Revoked:
		return "revoked"
	case t.Expires.After(time.Now()):
		return "expires " + words.Timestamp(t.Expires)
	}
	return "expired " + words.Timestamp(t.Expires)
}
