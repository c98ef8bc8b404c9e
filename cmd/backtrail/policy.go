package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

func (a *app) policyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "policy", Short: "Record policies, see what was in force, and try a new one on past decisions"}
	cmd.AddCommand(a.policyPublishCommand(), a.policyActivateCommand(), a.policyHistoryCommand(),
		a.policyAtCommand(), a.policyDiffCommand(), a.policyWhatIfCommand())
	return cmd
}

const (
	everyPolicy = "only the policy with this `id`"
	onePolicy   = "the policy's `id` (default \"default\")"
)

func (a *app) policyHistoryCommand() *cobra.Command {
	var which api.PolicyHistoryRequest
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List publications, activations, canaries and rollbacks, with their incidents",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			header := []string{"TIME", "POLICY", "VERSION", "CHANGE", "BY", "NOTES"}
			return printList(a, c.PolicyHistory(ctx, which), "No policy was published or activated.", header, func(p *api.PolicyChange) []string {
				return []string{words.Timestamp(p.Time), p.PolicyID, p.Version, string(p.Change), authorOf(p), notesOn(p)}
			})
		}),
	}
	cmd.Flags().StringVar(&which.PolicyID, "policy", "", everyPolicy)
	addRange(cmd, &which.Range)
	addPin(cmd, &which.Pin)
	return cmd
}

func (a *app) policyAtCommand() *cobra.Command {
	var which api.PoliciesAtRequest
	cmd := &cobra.Command{
		Use:     "at TIME",
		Short:   "List the versions that were in force at a time",
		Example: "  backtrail policy at 2026-03-01T09:00:00Z\n  backtrail policy at now",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			which.Time, err = config.ParseTime(args[0], time.Now())
			return err
		},
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			none, header := "No policy was in force at "+words.Timestamp(which.Time)+".", []string{"POLICY", "VERSION", "STATE", "FROM", "UNTIL", "NOTES"}
			return printList(a, c.PoliciesAt(ctx, which), none, header, func(p *api.PolicyInForce) []string {
				until := ""
				if p.Until != nil {
					until = words.Timestamp(*p.Until)
				}
				return []string{p.PolicyID, p.Version, p.State, words.Timestamp(p.Time), until, notesOn(&p.PolicyChange)}
			})
		}),
	}
	cmd.Flags().StringVar(&which.PolicyID, "policy", "", everyPolicy)
	addPin(cmd, &which.Pin)
	return cmd
}

func authorOf(p *api.PolicyChange) string {
	if p.Principal != "" {
		return string(p.Principal)
	}
	return p.Producer
}

func notesOn(p *api.PolicyChange) string {
	if p.Change == api.ChangeErased {
		return fmt.Sprintf("a change to some policy, at position %d, has been erased", p.Position)
	}
	var notes []string
	add := func(holds bool, note string) {
		if holds {
			notes = append(notes, note)
		}
	}
	add(p.Replaces != "", "replaces "+string(p.Replaces))
	add(p.Replaces != "" && p.GraceSeconds > 0, fmt.Sprintf("grace %g s", p.GraceSeconds))
	add(p.Change == api.ChangePublished && p.ReleaseID != "", "release "+string(p.ReleaseID))
	add(p.IncidentID != "", "incident "+string(p.IncidentID))
	add(p.Digest == "" || p.WithoutText, "text not on record")
	add(p.Conflicting, "published with several texts")
	return strings.Join(notes, ", ")
}

func (a *app) policyDiffCommand() *cobra.Command {
	var which api.PolicyDiffRequest
	cmd := &cobra.Command{
		Use:     "diff VERSION VERSION",
		Short:   "Show what differs between two published versions",
		Example: "  backtrail policy diff sec-41 sec-42",
		Args:    cobra.ExactArgs(2),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, versions []string) error {
			which.From, which.To = versions[0], versions[1]
			diff, err := c.PolicyDiff(ctx, which)
			if err != nil {
				return err
			}
			return a.print(diff, func() error { return text.PolicyDiff(a.out, diff) })
		}),
	}
	cmd.Flags().StringVar(&which.PolicyID, "policy", "", onePolicy)
	addPin(cmd, &which.Pin)
	return cmd
}
