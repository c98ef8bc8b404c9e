package datadir

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	tempPrefix = ".backtrail-tmp-"
	secretSize = 32
)

// Secret returns the 32 random bytes that path holds in hexadecimal, making
// them if the file is absent. A damaged file is an error and is never replaced.
func Secret(path string) ([]byte, error) {
	text, err := ReadOrCreate(path, func() ([]byte, error) {
		secret := make([]byte, secretSize)
		_, err := rand.Read(secret)
		return fmt.Appendf(nil, "%x\n", secret), err
	})
	if err != nil {
		return nil, err
	}
	secret, err := hex.DecodeString(string(bytes.TrimSpace(text)))
	if err != nil || len(secret) != secretSize {
		return nil, fmt.Errorf("%s is damaged: it should hold %d hexadecimal digits; restore it from a backup", path, 2*secretSize)
	}
	return secret, nil
}

// ReadOrCreate returns the content of path, first filling it from generate if
// it is absent. Processes that race to make it all get the same content.
func ReadOrCreate(path string, generate func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	if content, err = generate(); err != nil {
		return nil, err
	}
	// Unlike a rename, a link fails if someone else was first.
	if err := writeThrough(os.Link, path, content); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// WriteSecret replaces path with a file that only its owner can read, making
// folders as needed. A crash leaves either the old content or the new; on
// success the new is on disk.
func WriteSecret(path string, content []byte) error {
	return writeThrough(os.Rename, path, content)
}

// writeThrough writes a synced temporary file and has place give it its name.
func writeThrough(place func(from, to string) error, path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := makeFolder(dir); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, tempPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err := place(temp.Name(), path); err != nil {
		return err
	}
	return Sync(dir)
}

// makeFolder is os.MkdirAll whose new folders survive a power cut.
func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return Sync(parent)
}

// Sync makes a file, or a folder's list of names, survive a power cut.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
