package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/cmd/internal/audit/exporter"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) verifyCommand() *cobra.Command {
	var against []string
	var offline bundleFlags
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that nothing recorded has been changed, removed or hidden",
		Long: `Hash the stored events again, and check the result against the signed checkpoints.
Then check that the columns, look-up table and verdicts that queries read agree with
those events. The exit status is 1 if anything is wrong.

With --bundle, check an exported bundle instead. That needs no server and no network.`,
		Example: "  backtrail verify\n  backtrail verify --against today.checkpoint\n  backtrail verify --bundle tuesday --key backtrail.pub --against monday",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if offline.dir != "" {
				return a.verifyBundle(cmd.Context(), offline, against)
			}
			return a.verifyStore(cmd.Context(), against)
		},
	}
	cmd.Flags().StringArrayVar(&against, "against", nil, "a `file` from \"backtrail checkpoint\" that the ledger must extend, or an earlier bundle; may be repeated, except with --bundle")
	addBundle(cmd, &offline)
	return cmd
}

func (a *app) verifyStore(ctx context.Context, against []string) error {
	var request api.VerifyRequest
	for _, path := range against {
		signed, _, err := exporter.ReadCheckpoint(path, os.Stdin)
		if err != nil {
			return err
		}
		request.Against = append(request.Against, string(signed))
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	done := sayIfSlow("Reading the whole ledger, and replaying every operation.")
	result, err := c.Verify(ctx, request)
	done()
	if err != nil {
		return err
	}
	return failUnless(result.OK, a.print(result, func() error { return text.Verification(a.out, result) }))
}

func (a *app) repairCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "repair",
		Short: "Rebuild the columns, look-up rows, hashes and verdicts that verify finds wrong",
		Long: `Rebuild what is derived from the recorded bytes, where it is wrong, and verify again.
It changes nothing while the recorded bytes themselves are damaged.`,
		Args: cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			done := sayIfSlow("Reading the whole ledger: once to check, and twice more if there is something to repair.")
			repair, err := c.Repair(ctx)
			done()
			if err != nil {
				return err
			}
			return failUnless(repair.OK, a.print(repair, func() error { return text.Repair(a.out, repair) }))
		}),
	}
}

// failUnless returns a printing error, or else [errCheckFailed] unless ok. A closed pipe does not make a failed check pass.
func failUnless(ok bool, printing error) error {
	if ok {
		return printing
	}
	return errors.Join(errCheckFailed, printing)
}

// sayIfSlow tells a person what they are waiting for, unless done is called soon.
func sayIfSlow(what string) (done func() bool) {
	return time.AfterFunc(3*time.Second, func() { fmt.Fprintln(os.Stderr, what) }).Stop
}
