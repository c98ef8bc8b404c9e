package main

import (
	"cmp"
	"context"
	"errors"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

func (a *app) reviewCommand() *cobra.Command {
	var what api.ReviewRequest
	var seen api.Pin
	cmd := &cobra.Command{
		Use:   "review [SESSION|OPERATION] --as incident|harmless|accepted",
		Short: "Record what you concluded about a session or an operation",
		Long: `Record what you concluded about a session or an operation. The review covers the findings
that it has now, and none that is raised later. No finding is deleted, and a later review
takes the place of this one.

With --match in place of an id, accept a known pattern of findings until --expires, in
future too. To end one early, repeat it with --expires now.`,
		Example: "  backtrail review s-17 --as incident --note 'key rotated'\n" +
			"  backtrail review op-482 --as harmless --code untrusted_destination\n" +
			"  backtrail review --as accepted --code untrusted_destination --match operation=fetch_page --expires 30d",
		Args: cobra.MaximumNArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if what.Target = cmp.Or(args...); what.Target == "" && len(what.Match) == 0 {
				return errors.New("name the session or the operation to review, or give a pattern with --match")
			}
			return nil
		},
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			if size, pinned := seen.PinnedSize(); pinned {
				what.AsOf = &size
			}
			if login, err := user.Current(); err == nil {
				what.AuthorName = login.Username
			}
			r, err := c.Review(ctx, what)
			if err != nil {
				return err
			}
			return a.print(r, func() error { return text.Recorded(a.out, r) })
		}),
	}
	addDisposition(cmd, &what.As, "your `conclusion`: incident, harmless or accepted")
	_ = cmd.MarkFlagRequired("as")
	flags := cmd.Flags()
	flags.StringVar(&what.Code, "code", "", "cover only the findings with this `code`")
	flags.StringVar(&what.Note, "note", "", "a `text` for the record")
	flags.StringArrayVar(&what.Match, "match", nil, "accept the findings of operations where `NAME=VALUE`, with * for any text (repeatable)")
	addExpiry(cmd, &what.Expires, "`when` the acceptance ends: a date, or 8h or 30d from now")
	addPin(cmd, &seen)
	flags.Lookup("as-of").Usage = "the `size` of the ledger that you saw, such as the as_of of an answer (default the present one)"
	cmd.AddCommand(a.reviewListCommand())
	return cmd
}

func (a *app) reviewListCommand() *cobra.Command {
	var which api.ReviewsRequest
	cmd := &cobra.Command{
		Use:   "list [SESSION|OPERATION]",
		Short: "List reviews and accepted patterns, newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			which.Target = cmp.Or(args...)
			header := []string{"TIME", "AS", "OF", "BY", "EXPIRES", "NOTE"}
			return printList(a, c.Reviews(ctx, which), "No reviews.", header, func(r *api.Review) []string {
				expires := "-"
				if !r.Expires.IsZero() {
					expires = words.Timestamp(r.Expires)
				}
				return []string{words.Timestamp(r.Time), string(r.As), text.ReviewSubject(r), text.Reviewer(r), expires, text.ReviewNote(r, 100)}
			})
		}),
	}
	addRange(cmd, &which.Range)
	addPin(cmd, &which.Pin)
	addDisposition(cmd, &which.As, "only those with this `conclusion`")
	cmd.Flags().BoolVar(&which.Patterns, "patterns", false, "only the accepted patterns that are in force")
	return cmd
}

// addDisposition adds --as.
func addDisposition(cmd *cobra.Command, as *schema.Disposition, usage string) {
	addChoice(cmd, as, "as", usage, "choose among incident, harmless and accepted", schema.Incident, schema.Harmless, schema.Accepted)
}
