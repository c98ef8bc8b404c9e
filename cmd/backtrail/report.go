package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/cmd/internal/atomicfile"
	"github.com/backtrail/backtrail/query/api"
)

func (a *app) reportCommand() *cobra.Command {
	var period api.Range
	var path string
	var overwrite bool
	cmd := &cobra.Command{
		Use:   "report --out FILE",
		Short: "Write a printable HTML report on a period",
		Long: `Verify the ledger, and write one HTML page on a period: how complete and intact the
record is, the metrics, the policies in force, high findings, approvals and erasures.
It holds no payloads. The exit status is 1 if the verification failed.`,
		Example: "  backtrail report --since 2026-01-01 --until 2026-04-01 --out q1.html",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if path == "" || path == "-" {
				return errors.New("--out must name the file to write")
			}
			return a.writeReport(cmd.Context(), period, path, overwrite)
		},
	}
	cmd.Flags().StringVarP(&path, "out", "o", "", "the `file` to write")
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace what is at --out")
	addRange(cmd, &period)
	return cmd
}

func (a *app) writeReport(ctx context.Context, period api.Range, path string, overwrite bool) error {
	if err := atomicfile.CheckFile(path, overwrite); err != nil {
		return err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	done := sayIfSlow("Verifying the whole ledger, for the report.")
	report, err := c.Report(ctx, period)
	if done(); err != nil {
		return err
	}
	if err := atomicfile.WriteFile(path, report.HTML, overwrite); err != nil {
		return err
	}
	written := struct {
		OK   bool   `json:"ok"`
		Path string `json:"path"`
	}{report.OK, path}
	return failUnless(report.OK, a.print(written, func() error {
		if !report.OK {
			return a.printf("Wrote %s. %s\n", text.Escape(path), text.Bad.Paint("The ledger FAILED verification, and the report says how."))
		}
		return a.printf("Wrote %s.\n", text.Escape(path))
	}))
}
