package main

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/internal/bench"
)

func (a *app) benchCommand() *cobra.Command {
	var options bench.Options
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure Backtrail on this machine, beside two baselines",
		Long: `Fill a separate store with generated agent traffic through the real pipeline, and
measure ingest, queries, disk and memory. It never touches your data folder.

Ten million events take about 10 GB of disk while it runs. Leave the machine
otherwise idle.`,
		Example: "  backtrail bench --events 1000000\n  backtrail bench --dir /big/bench --only explain,impact",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Dir == "" {
				if options.Dir, err = os.MkdirTemp("", "backtrail-bench-"); err != nil {
					return err
				}
				defer func() { err = errors.Join(err, os.RemoveAll(options.Dir)) }()
			}
			bar := progressbar.NewOptions(options.Events,
				progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
				progressbar.OptionSetDescription("Filling the store"), progressbar.OptionThrottle(100*time.Millisecond))
			options.Library, options.Log = a.config.Engine.Library, os.Stderr
			options.Progress = func(stored int) { _ = bar.Set(stored) } // it fails only past its end
			options.Report = func(m bench.Measurement) error {
				_ = bar.Clear()
				return errors.Join(a.print(m, func() error { return a.printMeasurement(m) }), a.out.Flush())
			}
			return bench.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Events, "events", 10_000_000, "how many events to store before measuring")
	flags.IntVar(&options.Tenants, "tenants", 1, "how many tenants share them")
	flags.IntVar(&options.Turns, "turns", 18, "the length of each agent session, in turns of five events")
	flags.Uint64Var(&options.Seed, "seed", 1, "the seed from which the traffic is generated")
	flags.StringVar(&options.Dir, "dir", "", "keep the store in this `folder`, and go on from it next time (default a temporary one)")
	flags.BoolVar(&options.Unassessed, "unassessed", false, "run without the assessor, and skip the stages that need it; a large store then fills several times faster")
	flags.StringSliceVar(&options.Only, "only", nil, "measure only these `stages`: "+strings.Join(bench.Stages(), ", "))
	return cmd
}

func (a *app) printMeasurement(m bench.Measurement) error {
	digits := 2
	if m.Value >= 10 {
		digits = 0
	}
	return a.printf("%-40s %12s %s\n", m.Name, humanize.FormatFloat("#,###."+strings.Repeat("#", digits), m.Value), m.Unit)
}
