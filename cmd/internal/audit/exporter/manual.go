package exporter

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/backtrail/backtrail/cmd/internal/atomicfile"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/query/export"
)

// Manual is an export that a person asked for with the flags of "backtrail export".
type Manual struct {
	Request api.ExportRequest
	Options
	// Format is as it was typed. After and SaveCheckpoint are paths. Each may be empty.
	Format, After, SaveCheckpoint string
}

// fileLike matches the names that nobody means for a folder.
var fileLike = regexp.MustCompile(`(?i)\.(json|ndjson|ocsf|prov|txt|log|tsv|xlsx?|xml|html?|pdf|zip|tar|t?gz|zst)$`)

// Check fills in the request, and refuses what it can before a server is started.
func (m *Manual) Check() (err error) {
	if m.Request.Format = api.ExportFormat(strings.ToLower(m.Format)); m.Format == "" {
		m.Request.Format = formatOf(m.Path)
	}
	switch {
	case m.Path == "-":
		return errors.New("an export is not written to standard output, where one that was cut short could look whole: name a path")
	case m.Format == "" && fileLike.MatchString(m.Path) && m.Request.Format == api.FormatBundle:
		return fmt.Errorf("%s would be a bundle, which is a folder: for one file end its name in .jsonl, .csv, .parquet, .ocsf.jsonl or .prov.json, or else give --format", m.Path)
	case m.SaveCheckpoint != "" && m.Request.To != nil:
		return errors.New("--save-checkpoint does not go with --to: the next export would miss the events from --to on")
	case m.SaveCheckpoint != "" && export.Filtered(m.Request):
		return errors.New("--save-checkpoint does not go with --since, --until, --session or --operation: the next export would miss the events that they leave out")
	case m.SaveCheckpoint != "":
		err = checkCheckpointPlace(m.SaveCheckpoint, m.Path)
	}
	if err == nil && m.After != "" {
		m.Request.After, err = readAfter(m.After)
	}
	if err == nil {
		err = export.CheckRequest(m.Request)
	}
	if err != nil {
		return err
	}
	return checkPlace(m.Path, m.Request.Format, m.Overwrite)
}

// Run writes an export that has been checked, and then its checkpoint.
func (m *Manual) Run(ctx context.Context, c *client.Client) (*api.Exported, error) {
	exported, err := Save(ctx, c, m.Request, m.Options)
	if err != nil || m.SaveCheckpoint == "" {
		return exported, err
	}
	if err := atomicfile.WriteFile(m.SaveCheckpoint, []byte(exported.Checkpoint), true); err != nil {
		return nil, fmt.Errorf("the export is whole, but its checkpoint was not saved: %w", err)
	}
	return exported, nil
}
