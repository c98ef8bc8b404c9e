package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/backtrail/backtrail/cmd/backtrail/internal/text"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/query/graph"
)

func (a *app) boundariesCommand() *cobra.Command {
	var which api.BoundariesRequest
	var draw func(*graph.Graph) string
	cmd := &cobra.Command{
		Use:   "boundaries",
		Short: "Map the components, and where untrusted content crosses between them",
		Long: `Map your platform's components from the recorded lineage: which untrusted sources
reach which capabilities, where untrusted content crosses into something trusted,
what guards each crossing, and which privileged components share a failure domain.`,
		Example: "  backtrail boundaries --capability 'payments.*' --since 7d\n  backtrail boundaries --format svg > boundaries.svg",
		Args:    cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			b, err := c.Boundaries(ctx, which)
			if err != nil {
				return err
			}
			if b.Truncated {
				defer a.notef("Only the latest nodes are mapped: choose a shorter time, or raise --limit.")
			}
			switch {
			case draw != nil:
				_, err = io.WriteString(a.out, draw(graph.Boundaries(b)))
				return err
			case len(b.Components) == 0 && !a.config.JSON:
				a.notef("No lineage was recorded that fits.")
				return nil
			}
			return a.print(b, func() error { return text.Boundaries(a.out, b) })
		}),
	}
	addRange(cmd, &which.Range)
	cmd.Flags().StringVar(&which.Capability, "capability", "", "map only what led to this `capability`; a trailing * matches any ending")
	cmd.Flags().IntVar(&which.Limit, "limit", 0, "start from at most this many nodes, the latest first (default 100000)")
	cmd.Flags().Func("format", "draw it in this `format`: dot, mermaid or svg", func(format string) error {
		if draw = drawings[strings.ToLower(format)]; draw == nil {
			return fmt.Errorf("there is no format %q: choose dot, mermaid or svg", format)
		}
		return nil
	})
	return cmd
}
