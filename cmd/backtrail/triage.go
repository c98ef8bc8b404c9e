package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/replay"
)

// notesByDefault is how many sessions are described, unless --limit says otherwise.
const notesByDefault = 10

func (a *app) triageCommand() *cobra.Command {
	var which api.TriageRequest
	cmd := &cobra.Command{
		Use:   "triage",
		Short: "Say which agent sessions to read first, and why",
		Long: `Rank agent sessions by the evidence that something they read took them over, that they
leaked a secret, or that they broke a rule of high severity. A session has the score,
from 0 to 100, of its highest operation. From ` + strconv.Itoa(replay.ReviewScore) + ` it deserves a look, and is listed
until "backtrail review" records what it turned out to be.`,
		Example: "  backtrail triage --since 24h\n  backtrail triage --all --json",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
		if a.config.JSON || which.All {
			return a.triageList(ctx, c, which)
		}
		if !cmd.Flags().Changed("limit") {
			which.Limit = notesByDefault
		}
		first, err := a.triageNotes(ctx, c, which)
		if err == nil && first != nil {
			a.suggestAfterTriage(first)
		}
		return err
	})
	addRange(cmd, &which.Range)
	cmd.Flags().BoolVar(&which.All, "all", false, "list every session, reviewed or not, one on a line")
	cmd.Flags().IntVar(&which.Limit, "limit", 0, fmt.Sprintf(
		"list at most this many, or all if 0 (default %d, or all with --all or --json)", notesByDefault))
	return cmd
}

func (a *app) triageList(ctx context.Context, c *client.Client, which api.TriageRequest) error {
	header := []string{"SCORE", "SESSION", "TIME", "OPERATION", "CALL", "OUTCOME", "GAPS", "REVIEW"}
	return printList(a, c.Triage(ctx, which), "No session has an operation to score.", header, func(s *api.TriagedSession) []string {
		return []string{
			strconv.Itoa(s.Score), string(s.SessionID), words.Timestamp(s.Time), s.OperationID, text.Clip(string(s.Operation), 40),
			words.OutcomeOf(s.Executed, s.Blocked, s.OutcomeUnknown).Phrase(), strconv.FormatUint(s.WithGaps, 10), text.ReviewState(s),
		}
	})
}

// triageNotes prints a note on each session, and then the counts. It returns the first session, or nil.
func (a *app) triageNotes(ctx context.Context, c *client.Client, which api.TriageRequest) (first *api.TriagedSession, _ error) {
	listed, withheld := 0, false
	for session, err := range c.Triage(ctx, which) {
		if err == nil {
			err = text.TriageNote(a.out, session)
		}
		if err != nil {
			return nil, err
		}
		first, listed, withheld = cmp.Or(first, session), listed+1, withheld || session.PayloadsWithheld
	}
	summary, err := c.TriageSummary(ctx, which.Range)
	if err != nil {
		return nil, err
	}
	if withheld {
		a.noteWithheld()
	}
	if summary.Sessions == 0 {
		_ = a.printf("%s", a.emptyTenant()) // its error is kept for the last flush
	}
	return first, text.TriageSummary(a.out, summary, listed)
}

func (a *app) suggestAfterTriage(s *api.TriagedSession) {
	next := []string{a.suggestionAbout("explain", s.OperationID)}
	if s.SessionID != "" {
		next = append(next, a.suggestionAbout("session", string(s.SessionID)))
	}
	a.suggestNext(next...)
}
