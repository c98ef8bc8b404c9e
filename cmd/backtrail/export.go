package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/cmd/internal/audit/exporter"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
)

func (a *app) exportCommand() *cobra.Command {
	var f exporter.Manual
	var formats []string
	for _, format := range api.ExportFormats() {
		formats = append(formats, string(format))
	}
	cmd := &cobra.Command{
		Use:   "export --out PATH",
		Short: "Copy events out, as a bundle that can be checked offline or as a file",
		Long: `Copy the ledger, or a part of it. A bundle is a folder with proofs, which an auditor
can check offline. The other formats are one file each.

With --after, each export starts where the last one ended, so together they hold every
event once, even those that arrived late. Nothing appears at --out until it is whole.`,
		Example: `  backtrail export --out monday
  backtrail export --out tuesday --after monday
  backtrail export --out incident --operation op-482
  backtrail export --format parquet --since 2026-03-01 --until 2026-04-01 --out march.parquet`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			return refuseEmpty(cmd, "out", "after", "session", "operation", "save-checkpoint")
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.export(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Format, "format", "", "one of "+strings.Join(formats, ", ")+" (default by the extension of --out, or else bundle)")
	flags.StringVarP(&f.Path, "out", "o", "", "the `path` to write")
	flags.BoolVar(&f.Overwrite, "overwrite", false, "replace what is at --out")
	flags.StringVar(&f.After, "after", "", "export all that came after this checkpoint `file`, or this bundle")
	flags.StringVar(&f.SaveCheckpoint, "save-checkpoint", "", "once the export is whole, write its checkpoint to this `file`, for the next --after")
	flags.StringVar(&f.Request.Session, "session", "", "only the agent session with this `id`")
	flags.StringArrayVar(&f.Request.Operations, "operation", nil, "only the operation with this `id`, and all that it rests on; may be repeated")
	flags.BoolVar(&f.Request.WithoutPayloads, "no-payloads", false, "leave out content and input")
	addPosition(cmd, "from", "start at this `position`", func(position uint64) { f.Request.From = position })
	addPosition(cmd, "to", "end before this `position`", func(position uint64) { f.Request.To = &position })
	addRange(cmd, &f.Request.Range)
	_ = cmd.MarkFlagRequired("out")
	complete(cmd, "format", formats...)
	return cmd
}

func addPosition(cmd *cobra.Command, name, usage string, set func(uint64)) {
	cmd.Flags().Func(name, usage, func(typed string) error {
		position, err := strconv.ParseUint(strings.ReplaceAll(typed, ",", ""), 10, 63)
		if err != nil {
			return errors.New("it takes a position in the ledger, counted from 0; for a time use --since or --until")
		}
		set(position)
		return nil
	})
}

func (a *app) export(ctx context.Context, f exporter.Manual) error {
	if err := f.Check(); err != nil {
		return err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	bar := newEventBar("Exporting")
	started := sayIfSlow("Waiting until all that was published is stored, signed and assessed.")
	defer started()
	f.Progress = func(done, total uint64) { started(); bar.show(done, total) }
	exported, err := f.Run(ctx, c)
	if bar.clear(); err != nil {
		return err
	}
	err = a.print(exported, func() error { return exportTable(exported, f.Path).Print(a.out) })
	if !exported.Payloads && !f.Request.WithoutPayloads {
		a.noteWithheld()
	}
	if exported.Format == api.FormatBundle && !a.config.JSON {
		a.notef("\nTo check it: %s", shellLine("backtrail", "verify", "--bundle", f.Path, "--key", exported.Key))
	}
	return err
}

func exportTable(e *api.Exported, path string) *text.Table {
	table := new(text.Table)
	table.Row("wrote", fmt.Sprintf("%s (%s)", path, e.Format))
	events := words.Number(e.Events)
	switch {
	case !e.Complete:
		events += ", chosen by a filter"
	case e.Events > 0:
		events += fmt.Sprintf(", every position from %d to %d", e.From, e.To-1)
	}
	table.Row("events", events)
	if e.Format == api.FormatOCSF || e.Format == api.FormatPROV {
		table.Row("records", words.Number(e.Records))
	}
	if !e.Payloads {
		table.Row("payloads", "left out")
	}
	if e.Quarantined > 0 {
		table.TonedRow(text.Warning, "quarantined", words.Number(e.Quarantined))
	}
	if e.Erased > 0 {
		table.TonedRow(text.Warning, "erased", words.Number(e.Erased)+", in part or whole")
	}
	if e.Gaps > 0 {
		table.TonedRow(text.Warning, "gaps", words.Count(e.Gaps, "record")+" that events may have been lost")
	}
	table.Row("checkpoint", "of "+words.Count(e.Size, "position"))
	return table
}
