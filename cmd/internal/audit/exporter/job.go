package exporter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/cmd/internal/atomicfile"
	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

const stateVersion = 1

// state is what a job remembers, in a hidden file among its exports, so that
// they can be moved away and another server can take the job over.
type state struct {
	Version int       `json:"version"`
	Last    *finished `json:"last"`
	// Placing is whole, and was about to get its name.
	Placing *finished `json:"placing,omitzero"`
	// Failure is why the latest attempt failed, if it did.
	Failure string `json:"failure,omitzero"`

	// recovered is set if Last was found in place after a crash, and is not stored yet.
	recovered bool
}

type finished struct {
	Name       string    `json:"name"`
	At         time.Time `json:"at"`
	Size       uint64    `json:"size"`
	Checkpoint string    `json:"checkpoint"`
}

type job struct{ config.Export }

func (j job) statePath() string { return filepath.Join(j.Dir, "."+j.Name+".json") }

// load returns the state, and settles an export that a crash left being placed.
func (j job) load() (state, error) {
	s := state{Version: stateVersion}
	content, err := os.ReadFile(j.statePath())
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	if err := json.Unmarshal(content, &s); err != nil || s.Version != stateVersion {
		return state{}, fmt.Errorf("%s is damaged, or from a newer Backtrail: restore it, or remove it to export everything again", j.statePath())
	}
	if s.Placing != nil {
		if _, err := os.Lstat(filepath.Join(j.Dir, s.Placing.Name)); err == nil {
			s.Last, s.Failure, s.recovered = s.Placing, "", true
		} else if !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
		s.Placing = nil
	}
	return s, nil
}

func (j job) store(s state) error {
	content, err := json.Marshal(s, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(j.statePath(), append(content, '\n'), true)
}

// next returns when the job is due. One that has never succeeded is due at once.
func (j job) next(s state) time.Time {
	if s.Last == nil {
		return time.Time{}
	}
	offset := time.Duration(j.At)
	return s.Last.At.Add(-offset).Truncate(j.Every).Add(offset + j.Every) // Go counts time from a Monday
}

// runIfDue exports all that came after the last export. The draft's lock keeps other processes out meanwhile.
func (j job) runIfDue(ctx context.Context, c *client.Client) (done *finished, err error) {
	draft, err := atomicfile.Begin(filepath.Join(j.Dir, j.Name))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	s, err := j.load()
	if err == nil && s.recovered {
		err = j.store(s) // before the export can be moved away
	}
	if err != nil || time.Now().Before(j.next(s)) {
		return nil, err
	}
	if err := j.export(ctx, c, draft, &s); err != nil {
		if s.Failure = err.Error(); ctx.Err() == nil {
			_ = j.store(s) // on a full disk the schedule's own memory has to do
		}
		return nil, err
	}
	return s.Last, nil
}

func (j job) export(ctx context.Context, c *client.Client, draft *atomicfile.Draft, s *state) error {
	request := api.ExportRequest{Format: j.Format, WithoutPayloads: j.NoPayloads}
	if s.Last != nil {
		request.After = s.Last.Checkpoint
	}
	// A crash here leaves a draft, which the next run clears.
	exported, err := download(ctx, c, request, draft.Path(), nil)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%012d-%012d%s", j.Name, exported.From, exported.To, extensionOf(j.Format))
	path := filepath.Join(j.Dir, name)
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already, and is not overwritten", path)
	}
	// After a crash from here on, whether the name exists tells whether the export counts.
	s.Placing = &finished{Name: name, At: time.Now().UTC(), Size: exported.Size, Checkpoint: exported.Checkpoint}
	if err := j.store(*s); err != nil {
		return err
	}
	if err := draft.Place(path); err != nil {
		return err
	}
	s.Last, s.Placing, s.Failure = s.Placing, nil, ""
	return j.store(*s)
}
