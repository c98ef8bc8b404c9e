package wire

import "bytes"

// Trim returns the event that a line holds: the bytes that are stored and hashed.
func Trim(line []byte) []byte { return bytes.Trim(line, whiteSpace) }
