package exporter

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/backtrail/backtrail/cmd/internal/atomicfile"
	"github.com/backtrail/backtrail/internal/bundle"
	"github.com/backtrail/backtrail/internal/ledger"
	"github.com/backtrail/backtrail/query/api"
)

// extensions end the names of files. One that ends another comes after it.
var extensions = []struct {
	format api.ExportFormat
	suffix string
}{
	{api.FormatOCSF, ".ocsf.jsonl"}, {api.FormatPROV, ".prov.json"},
	{api.FormatJSONL, ".jsonl"}, {api.FormatCSV, ".csv"}, {api.FormatParquet, ".parquet"},
}

// formatOf returns the format that a path's extension stands for, or else the bundle.
func formatOf(path string) api.ExportFormat {
	for _, extension := range extensions {
		if strings.HasSuffix(strings.ToLower(path), extension.suffix) {
			return extension.format
		}
	}
	return api.FormatBundle
}

func extensionOf(format api.ExportFormat) string {
	for _, extension := range extensions {
		if extension.format == format {
			return extension.suffix
		}
	}
	return ""
}

// readText returns the start of a small file in UTF-8, however an editor or a shell saved it.
// The path "-" is stdin, unless that is nil.
func readText(path string, stdin io.Reader) ([]byte, error) {
	from := stdin
	if path != "-" || stdin == nil {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	decoded := transform.NewReader(from, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	return io.ReadAll(io.LimitReader(decoded, ledger.MaxCheckpointFile+1))
}

// checkpointPath returns path or, if that is a folder, the checkpoint of the bundle in it.
func checkpointPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, bundle.CheckpointFile)
	}
	return path
}

// ReadCheckpoint returns the signed note in a file or a bundle, and all that was read.
// The path "-" is stdin, unless that is nil.
func ReadCheckpoint(path string, stdin io.Reader) (note, content []byte, err error) {
	if content, err = readText(checkpointPath(path), stdin); err != nil {
		return nil, nil, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	if note, err = ledger.CheckpointFromFile(content); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return note, content, nil
}

// ReadKept returns a kept checkpoint and, if that is known, what the export behind it held.
func ReadKept(path string, stdin io.Reader) ([]byte, *bundle.Scope, error) {
	note, content, err := ReadCheckpoint(path, stdin)
	if err != nil {
		return nil, nil, err
	}
	earlier, err := scopeOf(path, content)
	return note, earlier, err
}

// scopeOf returns what the export behind a checkpoint held, or nil if nothing tells.
// path is as it was typed, and content is that of the checkpoint's file.
func scopeOf(path string, content []byte) (*bundle.Scope, error) {
	if file := checkpointPath(path); filepath.Base(file) == bundle.CheckpointFile {
		manifest, err := bundle.ReadManifest(os.DirFS(filepath.Dir(file)))
		if err == nil {
			return &manifest.Scope, nil
		} else if file != path {
			return nil, fmt.Errorf("cannot tell what the bundle %s holds: %w", path, err)
		}
	}
	var printed struct {
		From     uint64  `json:"from"`
		To       *uint64 `json:"to"`
		Complete bool    `json:"complete"`
	}
	_ = json.Unmarshal(content, &printed) // it has these only if it is what "export --json" printed
	if printed.To == nil {
		return nil, nil
	}
	return &bundle.Scope{From: printed.From, To: *printed.To, Complete: printed.Complete}, nil
}

// readAfter returns the signed note for an export to continue from. It refuses the
// checkpoint of an export that is known to have been filtered, or to have stopped short of it.
func readAfter(path string) (string, error) {
	note, earlier, err := ReadKept(path, nil)
	if err != nil {
		return "", err
	}
	c, err := ledger.ParseCheckpoint(note)
	switch {
	case err != nil || earlier == nil:
	case !earlier.Complete:
		err = fmt.Errorf("the export of %s was filtered, so --after would miss the events that it left out: continue from an export without a filter", path)
	case earlier.To < c.Size:
		err = fmt.Errorf("the export of %s stopped at position %d, and its checkpoint at %d, so --after would miss events: use --from %[2]d", path, earlier.To, c.Size)
	}
	return string(note), err
}

// checkCheckpointPlace returns nil if a checkpoint may be saved at path, beside
// an export at out. It replaces nothing but another checkpoint.
func checkCheckpointPlace(path, out string) error {
	if filepath.Clean(path) == filepath.Clean(out) {
		return errors.New("the export and its checkpoint need different paths")
	}
	if err := atomicfile.CheckFile(path, true); err != nil {
		return err
	}
	if _, _, err := ReadCheckpoint(path, nil); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists and is not a checkpoint, so it is not replaced with one: choose another name", path)
	}
	return nil
}

var publicKey = regexp.MustCompile(`backtrail/[\w-]+\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44}`)

// ReadKey returns the public key that was typed, or the first one in the file that was named.
func ReadKey(typed string) (string, error) {
	text, err := readText(typed, nil)
	if err != nil {
		if text = []byte(typed); !strings.Contains(typed, "+") {
			return "", fmt.Errorf("%w; nor is it a file that can be read", ledger.ErrNotPublicKey)
		}
	}
	key := string(publicKey.Find(text))
	_, err = ledger.KeyInstallation(key)
	return key, err
}
