package secrets

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// shortestEncoded is the length of the shortest remembered value in base64.
	shortestEncoded = (shortestRemembered*4 + 2) / 3
	// wrappedAt is the least width at which base64 and hexadecimal are broken into lines.
	wrappedAt = 60
)

// sextets has the value of each digit, in both of base64's alphabets.
var sextets = func() (values [256]byte) {
	for i, c := range upperList + lowerList + digitList + "+/" {
		values[c] = byte(i)
	}
	values['-'], values['_'] = values['+'], values['/']
	return values
}()

// radix is base64 or hexadecimal.
type radix struct {
	suffix string
	// bits is what a digit holds, and group the least number of digits that make whole bytes.
	bits, group int
	values      *[256]byte
}

var (
	base64Radix = radix{"_base64", 6, 4, &sextets}
	hexRadix    = radix{"_hex", 4, 2, func() *[256]byte {
		var values [256]byte
		for c := range values {
			values[c] = nibble(byte(c)) & 0xf
		}
		return &values
	}()}
)

// encoded adds the secrets in what a run decodes to. Only the digits that hold a secret are
// replaced. It returns the end of the run, which may go on over more lines.
func (sc *scan) encoded(start, end int) int {
	s := sc.s
	run, shifts, end := unwrapped(s, start, end)
	found := sc.inDigits(run, base64Radix)
	for i := 0; i < len(run); i++ {
		to := hexDigits.end(run, i)
		if to-i >= 2*shortestRemembered {
			found = append(found, shifted(sc.inDigits(run[i:to], hexRadix), i)...)
		}
		i = to
	}
	for _, secret := range found {
		secret.start, secret.end = start+written(shifts, secret.start), start+written(shifts, secret.end-1)+1
		for padding := 0; secret.encoding == base64Radix.suffix && padding < 2 && byteAt(s, secret.end) == '='; padding++ {
			secret.end++
		}
		sc.found = append(sc.found, secret)
	}
	return end
}

// unwrapped joins a run to those that start the next lines, as long as each line is full.
func unwrapped(s string, start, end int) (run string, shifts []shift, _ int) {
	var joined strings.Builder
	line := start
	for end-line >= wrappedAt {
		next := end
		if byteAt(s, next) == '\r' {
			next++
		}
		if byteAt(s, next) != '\n' || !encodedChars.at(s, next+1) {
			break
		}
		joined.WriteString(s[line:end])
		line, end = next+1, encodedChars.end(s, next+1)
		shifts = append(shifts, shift{joined.Len(), line - start - joined.Len()})
	}
	if line == start {
		return s[start:end], nil, end
	}
	return joined.String() + s[line:end], shifts, end
}

// inDigits tries each alignment, since a run may start with part of a path or a name.
func (f finder) inDigits(run string, r radix) (found []span) {
	var scratch [96]byte
	for skipped := 0; skipped < r.group && (len(run)-skipped)*r.bits >= 8*shortestRemembered; skipped++ {
		plain, longestASCII := r.decode(scratch[:0], run[skipped:])
		if longestASCII < shortestRemembered && !utf8.Valid(plain) {
			continue // nearly every name, path and image
		}
		for at := 0; at < len(plain); at++ {
			end := textEnd(plain, at)
			if end-at >= shortestRemembered {
				for _, secret := range decoded(f.within(end-at, len(plain)).text(string(plain[at:end])), r.suffix) {
					secret.start = skipped + (at+secret.start)*8/r.bits
					secret.end = skipped + ((at+secret.end)*8+r.bits-1)/r.bits
					found = append(found, secret)
				}
			}
			at = end
		}
	}
	return found
}

// within returns the finder for a stretch of decoded text. A stretch amid binary data is chance, and no secret file.
func (f finder) within(stretch, whole int) finder {
	if stretch < whole || stretch < 2*shortestRemembered {
		f.source = mixed
	}
	return f.deeper()
}

// printable is 1 for the ASCII characters of text, and 0 for other bytes.
var printable = func() (is [256]byte) {
	for c := ' '; c <= '~'; c++ {
		is[c] = 1
	}
	is['\n'], is['\r'], is['\t'] = 1, 1, 1
	return is
}()

// decode appends a run's bytes to out, and measures their longest stretch of printable ASCII.
func (r radix) decode(out []byte, run string) (plain []byte, longestASCII int) {
	out = slices.Grow(out, len(run)*r.bits/8)
	held, bits, stretch := uint(0), 0, 0
	for i := range len(run) {
		held, bits = held<<(r.bits&7)|uint(r.values[run[i]]), bits+r.bits
		if bits >= 8 {
			bits -= 8
			c := byte(held >> (bits & 7))
			out, stretch = append(out, c), (stretch+1)*int(printable[c])
			longestASCII = max(longestASCII, stretch)
		}
	}
	return out, longestASCII
}

// textEnd returns where the text that starts at i gives way to binary data.
func textEnd(data []byte, i int) int {
	for i < len(data) {
		switch c := data[i]; {
		case printable[c] == 1:
			i++
		case c < 0xc2:
			return i
		default:
			_, size := utf8.DecodeRune(data[i:])
			if size == 1 {
				return i
			}
			i += size
		}
	}
	return i
}
