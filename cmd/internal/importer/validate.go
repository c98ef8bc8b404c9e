package importer

import (
	"context"

	"github.com/backtrail/backtrail/ingest/files"
)

// Validation counts the events that an import would store, and those that it would refuse.
type Validation struct {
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

// Validate reads files and stores nothing. It tells refused of every rejection, and lists at most limit.
func Validate(ctx context.Context, reader *files.Reader, paths []string, limit int, refused func(files.Item)) (result Validation, _ error) {
	for _, path := range paths {
		for item := range reader.File(path) {
			if err := ctx.Err(); err != nil {
				return result, err
			}
			if item.Err == nil {
				result.Valid++
				continue
			}
			refused(item)
			if result.Rejected++; len(result.Rejections) < limit {
				result.Rejections = append(result.Rejections, rejection{item.Path, item.Line, item.Err.Error()})
			}
		}
	}
	return result, nil
}
