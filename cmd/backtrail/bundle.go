package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/cmd/internal/audit/exporter"
	"github.com/backtrail/backtrail/internal/bundle"
	"github.com/backtrail/backtrail/internal/words"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/export"
)

// bundleFlags make a command read a bundle instead of a server.
type bundleFlags struct{ dir, key string }

func addBundle(cmd *cobra.Command, f *bundleFlags) {
	cmd.Flags().StringVar(&f.dir, "bundle", "", "read the bundle in this `folder`, with no server")
	cmd.Flags().StringVar(&f.key, "key", "", "the public `key` that must have signed the bundle, or a file that has it")
	addCheck(cmd, func([]string) error {
		if f.key != "" && f.dir == "" {
			return errors.New("--key is for a bundle: give --bundle too")
		}
		return refuseEmpty(cmd, "bundle", "key")
	})
}

func (f bundleFlags) open(bar *eventBar) (files fs.FS, options bundle.Options, err error) {
	files, err = bundle.Folder(f.dir)
	if options.Progress = bar.show; err == nil && f.key != "" {
		options.Key, err = exporter.ReadKey(f.key)
	}
	return files, options, err
}

// verifyBundle checks a bundle, and that it follows a kept checkpoint if one is given.
func (a *app) verifyBundle(ctx context.Context, f bundleFlags, against []string) error {
	if len(against) > 1 {
		return errors.New("a bundle is held against one checkpoint: give --against once")
	}
	if f.key == "" {
		return errors.New(`--bundle needs --key: get the public key from its owner, who has it from "backtrail key list", and not from the bundle`)
	}
	bar := newEventBar("Verifying")
	files, options, err := f.open(bar)
	if err == nil && len(against) > 0 {
		options.Against, options.Earlier, err = exporter.ReadKept(against[0], os.Stdin)
	}
	if err != nil {
		return err
	}
	report, err := bundle.Verify(ctx, files, options)
	if bar.clear(); err != nil {
		return err
	}
	return failUnless(report.OK, a.print(report, func() error { return a.printBundleReport(report) }))
}

func (a *app) printBundleReport(r *bundle.Report) error {
	if !r.OK {
		return a.printf("%s %s\n", text.Bad.Paint("FAILED:"), text.Escape(strings.Join(r.Problems, "; ")))
	}
	table := new(text.Table)
	table.Row("tenant", r.Tenant)
	table.Row("events", fmt.Sprintf("%s, and %s that they rest on", words.Number(r.Counts.Events), words.Number(r.Counts.Context)))
	table.Row("checkpoint", "of "+words.Count(r.Size, "position"))
	if !r.Complete {
		table.Row("filter", r.Filter.String())
	}
	if r.Continues {
		table.Row("chain", "it starts exactly where the kept checkpoint ends")
	}
	for _, caveat := range r.Caveats {
		table.TonedRow(text.Warning, "note", caveat)
	}
	if err := a.printf("%s %s\n\n", text.Good.Paint("OK."), r.Claim); err != nil {
		return err
	}
	return table.Print(a.out)
}

// explainBundle is explain over a bundle, which it verifies first.
func (a *app) explainBundle(ctx context.Context, f bundleFlags, operations []string, pin api.Pin, format string) error {
	bar := newEventBar("Verifying")
	files, options, err := f.open(bar)
	if err != nil {
		return err
	}
	source, err := bundle.Open(ctx, files, options)
	bar.clear()
	if errors.As(err, new(*bundle.DamageError)) {
		a.notef("%s %s", text.Bad.Paint("The bundle fails verification, so nothing is explained:"), text.Escape(err.Error()))
		return errCheckFailed
	} else if err != nil {
		return err
	}
	defer source.Close()
	answers, warnings, err := export.Explain(ctx, source, pin, operations)
	if err != nil {
		return err
	}
	unknown, err := a.printExplanations(listOf(answers), format)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		a.notef("%s", text.Warning.Paint(text.Escape(warning)))
	}
	if unknown != "" {
		return fmt.Errorf("no event in the bundle names the operation %s", unknown)
	}
	return nil
}
