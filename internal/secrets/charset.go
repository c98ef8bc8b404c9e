package secrets

const (
	digitList = "0123456789"
	upperList = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerList = "abcdefghijklmnopqrstuvwxyz"
	alnumList = digitList + upperList + lowerList
)

var (
	digits       = setOf(digitList)
	uppers       = setOf(upperList)
	lowers       = setOf(lowerList)
	letters      = setOf(upperList + lowerList)
	alnums       = setOf(alnumList)
	hexDigits    = setOf(digitList + "abcdefABCDEF")
	upperAlnums  = setOf(upperList + digitList)
	envNameChars = setOf(upperList + digitList + "_")
	wordChars    = setOf(alnumList + "_")
	tokenChars   = setOf(alnumList + "_-")
	dottedChars  = setOf(alnumList + "_-.")
	base64Chars  = setOf(alnumList + "+/=")
	// encodedChars are those of both of base64's alphabets.
	encodedChars = setOf(alnumList + "+/_-")
	blanks       = setOf(" \t")
	quotes       = setOf("\"'`")
)

// charset is a set of bytes.
type charset [256]bool

func setOf(members string) *charset {
	var set charset
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

// allBut returns the bytes other than these, the space and control characters.
func allBut(excluded string) *charset {
	set := setOf(excluded)
	for c := range set {
		set[c] = !set[c] && c > ' '
	}
	return set
}

// end returns where the run of members that starts at from ends.
func (c *charset) end(s string, from int) int {
	for from < len(s) && c[s[from]] {
		from++
	}
	return from
}

// start returns where the run of members that ends at to starts, looking back at most limit bytes.
func (c *charset) start(s string, to, limit int) int {
	for floor := max(0, to-limit); to > floor && c[s[to-1]]; {
		to--
	}
	return to
}

func (c *charset) all(s string) bool { return c.end(s, 0) == len(s) }

func (c *charset) any(s string) bool {
	for i := range len(s) {
		if c[s[i]] {
			return true
		}
	}
	return false
}

// at reports whether s has a member at i, which may be out of range.
func (c *charset) at(s string, i int) bool { return 0 <= i && i < len(s) && c[s[i]] }

// byteAt returns 0 out of range.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}
