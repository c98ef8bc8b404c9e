package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/internal/words"
)

// validation is the result of validate.
type validation struct {
	Valid    uint64 `json:"valid"`
	Rejected uint64 `json:"rejected"`
	// Rejections lists the first of them.
	Rejections []rejection `json:"rejections"`
}

type rejection struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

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
			result, err := validate(cmd.Context(), in)
			if err != nil {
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

func validate(ctx context.Context, in *input) (result validation, _ error) {
	defer in.close()
	reader := files.NewReader(in.options)
	for _, path := range in.paths {
		for item := range reader.File(path) {
			if err := ctx.Err(); err != nil {
				return result, err
			}
			if item.Err == nil {
				result.Valid++
				continue
			}
			in.refused(item)
			if result.Rejected++; result.Rejected <= mostReports {
				result.Rejections = append(result.Rejections, rejection{item.Path, item.Line, item.Err.Error()})
			}
		}
	}
	return result, nil
}
