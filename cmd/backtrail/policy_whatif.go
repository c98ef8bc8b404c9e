package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/ingest/policyfile"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

func (a *app) policyWhatIfCommand() *cobra.Command {
	var which api.WhatIfRequest
	var query string
	var failOnChange, failOnGap bool
	candidate := new(schema.PolicyPublished)
	cmd := &cobra.Command{
		Use:   "whatif [PATH]",
		Short: "Run a candidate policy over every recorded decision, and report what flips",
		Long: `Run a candidate policy over every enforced decision on record, and report what it
would newly deny, what it would newly allow, and what it could not answer.

The candidate also sees what replay knows, such as the effective trust, as
context.backtrail in Cedar and input.backtrail in Rego.`,
		Example: "  backtrail policy whatif policy/ --since 30d --fail-on-change\n  backtrail policy whatif new-rule.cedar --base sec-42",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				candidate, err = policyfile.Load(args[0])
			} else if which.Base == "" {
				err = errors.New("give a candidate: a folder, a file or a bundle, or a published version with --base")
			}
			return err
		},
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			candidate.Query = query
			result, err := c.WhatIf(ctx, which, candidate)
			if err != nil {
				return err
			}
			if err := a.print(result, func() error { return text.WhatIf(a.out, result) }); err != nil {
				return err
			}
			switch {
			case (failOnChange || failOnGap) && result.Evaluated == 0:
				a.notef("The check fails, because no decision could be evaluated.")
				return errCheckFailed
			case failOnChange && result.Changed(), failOnGap && !result.Whole():
				return errCheckFailed
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&which.PolicyID, "policy", "", "only the decisions of the policy with this `id`")
	flags.StringVar(&which.Base, "base", "", "a published `version` that the candidate's files add to, or replace by name")
	flags.StringVar(&query, "query", "", "the Rego `query` to ask instead of each decision's own")
	flags.IntVar(&which.Examples, "examples", 3, "how many examples each group has, from 1 to 100")
	flags.BoolVar(&failOnChange, "fail-on-change", false, "exit with 1 if a decision flips, or none could be evaluated")
	flags.BoolVar(&failOnGap, "fail-on-gap", false, "exit with 1 if a decision was erased or could not be evaluated, a rule failed, or there was no decision")
	addRange(cmd, &which.Range)
	addPin(cmd, &which.Pin)
	return cmd
}
