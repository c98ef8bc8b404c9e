package main

import (
	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/internal/importer"
	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/internal/words"
)

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check files as import would, without storing anything",
		Long:  "Check files, folders or standard input (-) as import would. It needs no server.\nThe exit status is 1 if anything would be refused.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			in, err := a.openInput(paths)
			if err != nil {
				return err
			}
			result, err := importer.Validate(cmd.Context(), files.NewReader(in.options), in.paths, mostReports, in.refused)
			if in.close(); err != nil {
				return err
			}
			err = a.print(result, func() error {
				return a.printf("%s in %s; %s rejected.\n", words.Count(result.Valid, "valid event"), words.Count(len(in.paths), "file"), words.Number(result.Rejected))
			})
			if err == nil && result.Rejected > 0 {
				return errCheckFailed
			}
			return err
		},
	}
	addTools(cmd)
	return cmd
}
