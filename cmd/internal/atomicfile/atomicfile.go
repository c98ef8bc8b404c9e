// Package atomicfile writes a file or a folder beside its place, and gives it its
// name only once it is whole and on disk.
//
// The work is done in a hidden folder, .<name>.partial. One that a killed
// process left behind is cleared by the next draft of the same name.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/backtrail/backtrail/internal/embedded/datadir"
)

// Draft is something that is being written. Only its owner may read it.
type Draft struct {
	work string
	lock *flock.Flock
}

// Begin starts a draft of path, and makes the folders above it. It fails if
// another process is writing the same path.
func Begin(path string) (*Draft, error) {
	d := &Draft{work: filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".partial")}
	if err := os.MkdirAll(d.work, 0o700); err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	d.lock = flock.New(filepath.Join(d.work, "lock"))
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another process is writing %s", path)
	}
	if err := errors.Join(d.restore(path), os.RemoveAll(d.Path()), os.RemoveAll(d.old())); err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

// Path is where to write. Nothing is there at first.
func (d *Draft) Path() string { return filepath.Join(d.work, "unfinished") }

func (d *Draft) old() string { return filepath.Join(d.work, "replaced") }

// restore puts back a folder that was moved away to be replaced, and then was not.
func (d *Draft) restore(path string) error {
	if exists(path) || !exists(d.old()) {
		return nil
	}
	return os.Rename(d.old(), path)
}

// Place gives the draft a name in the folder that it was begun in, and replaces
// what has that name. The caller has synced the files.
func (d *Draft) Place(path string) error {
	if err := datadir.Sync(d.Path()); err != nil {
		return err
	}
	// A rename replaces a file in one step, but not a folder.
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		if err := os.Rename(path, d.old()); err != nil {
			return err
		}
	}
	if err := os.Rename(d.Path(), path); err != nil {
		return errors.Join(err, d.restore(path))
	}
	return datadir.Sync(filepath.Dir(path))
}

// Close removes whatever was not placed.
func (d *Draft) Close() error { return errors.Join(os.RemoveAll(d.work), d.lock.Close()) }

// CheckFile returns nil if a file may be placed at path.
func CheckFile(path string, overwrite bool) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder: name the file to write", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file: name the file to write", path)
	case !overwrite:
		return Exists(path)
	}
	return nil
}

// Exists is the error for a path that is taken.
func Exists(path string) error {
	return fmt.Errorf("%s exists already: choose another name, or give --overwrite", path)
}

// WriteFile places a file with the given content at path.
func WriteFile(path string, content []byte, overwrite bool) (err error) {
	draft, err := Begin(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	if err := CheckFile(path, overwrite); err != nil {
		return err
	}
	if err := os.WriteFile(draft.Path(), content, 0o600); err != nil {
		return err
	}
	return draft.Place(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
