package bundle

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
)

// maxLineBytes is above the largest message that NATS can carry, in base64.
const maxLineBytes = 96 << 20

// lines reads one of a bundle's files, and measures it.
type lines struct {
	name    string
	file    fs.File
	scanner *bufio.Scanner
	digest  *digest
	// count is how many lines were read, and offset how many bytes.
	count  uint64
	offset int64
}

func openLines(files fs.FS, name string) (*lines, error) {
	file, err := openFile(files, name)
	if err != nil {
		return nil, err
	}
	l := &lines{name: name, file: file, digest: newDigest()}
	l.scanner = bufio.NewScanner(io.TeeReader(file, l.digest))
	size := int64(256 << 10)
	if info, err := file.Stat(); err == nil {
		size = min(size, info.Size()+1)
	}
	l.scanner.Buffer(make([]byte, size), maxLineBytes)
	l.scanner.Split(wholeLines)
	return l, nil
}

var errCutShort = errors.New("cut short")

// wholeLines is [bufio.ScanLines] that drops no carriage return and wants the last line ended.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	if atEOF && len(data) > 0 {
		return 0, nil, errCutShort
	}
	return 0, nil, nil
}

// next returns a line that lasts until the next call, or [io.EOF].
func (l *lines) next() ([]byte, error) {
	if l.scanner.Scan() {
		line := l.scanner.Bytes()
		l.count, l.offset = l.count+1, l.offset+int64(len(line))+1
		if l.count == 1 && converted(line) {
			return nil, damaged("%s was changed: %s", l.name, convertedText)
		}
		return line, nil
	}
	switch err := l.scanner.Err(); {
	case err == nil:
		return nil, io.EOF
	case errors.Is(err, errCutShort):
		return nil, damaged("%s is cut short in line %d", l.name, l.count+1)
	case errors.Is(err, bufio.ErrTooLong):
		return nil, damaged("line %d of %s is longer than any event", l.count+1, l.name)
	default:
		return nil, err
	}
}

// needed is [lines.next] for a line that must be there.
func (l *lines) needed() ([]byte, error) {
	line, err := l.next()
	if errors.Is(err, io.EOF) {
		return nil, damaged("%s ends after %d lines, and should have more", l.name, l.count)
	}
	return line, err
}

// end returns nil if no line is left.
func (l *lines) end() error {
	switch _, err := l.next(); {
	case err == nil:
		return damaged("%s should end after %d lines, and has more", l.name, l.count-1)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
