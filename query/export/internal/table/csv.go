package table

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/backtrail/backtrail/internal/words"
)

// CSVHeader returns the first line, which names the same columns as Parquet has.
func CSVHeader() []byte {
	return []byte("position,id,event,time,received,role,producer,session_id,operation_id,principal,on_behalf_of,decision,mode," +
		"capability,resource,policy_version,source_id,erased,payloads_withheld,quarantine,json,raw_base64\r\n")
}

// CSV returns one line of RFC 4180 for each row.
func CSV(rows []Row) []byte {
	var lines bytes.Buffer
	writer := csv.NewWriter(&lines)
	writer.UseCRLF = true
	for i := range rows {
		r := &rows[i]
		_ = writer.Write([]string{ // a buffer takes everything
			strconv.FormatUint(r.Position, 10), text(r.ID), text(r.Event), r.Time.Format(time.RFC3339Nano), r.Received.Format(time.RFC3339Nano),
			r.Role, text(r.Producer), text(r.SessionID), text(r.OperationID), text(r.Principal), text(r.OnBehalfOf), text(r.Decision), r.Mode,
			text(r.Capability), text(r.Resource), text(r.PolicyVersion), text(r.SourceID), r.Erased, strconv.FormatBool(r.Withheld),
			text(r.Quarantine), jsonCell.Replace(r.JSON), text(r.RawBase64),
		})
	}
	writer.Flush()
	return lines.Bytes()
}

// formula is how a cell starts that a spreadsheet would run.
const formula = `[ "]*[=+\-@＝＋－＠]`

var (
	// notText matches a formula, what would be read as a number, a date, a truth
	// value or an error, and the mark itself, so that it can be taken off again.
	notText = regexp.MustCompile(`^(?:` + formula + `|'|#|(?i:true|false)$|[ ($€£]*\.?\d[\d.,:/ %)-]*(?:[eE][+-]?\d+)?$)`)
	// Where the list separator is a semicolon, one starts a cell even within quotes.
	afterSemicolon = regexp.MustCompile(`;(` + formula + `)`)
	// In valid JSON a semicolon is always within a string, and the others never are.
	jsonCell = strings.NewReplacer(";", `\u003b`, "\n", " ", "\r", " ", "\t", " ")
)

// text returns a cell that a spreadsheet shows as text, on one line.
func text(cell string) string {
	if cell == "" {
		return ""
	}
	if cell = words.Escape(cell); strings.Contains(cell, ";") {
		cell = afterSemicolon.ReplaceAllString(cell, ";'$1")
	}
	if notText.MatchString(cell) {
		return "'" + cell
	}
	return cell
}
