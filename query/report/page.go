package report

import (
	"embed"
	"fmt"
	"html/template"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/backtrail/backtrail/internal/words"
)

//go:embed report.html report.css
var files embed.FS

var page = template.Must(template.New("report.html").Funcs(template.FuncMap{
	"number":  number,
	"outcome": words.OutcomeOf,
	// text is for all that a producer recorded. The template then escapes it as HTML.
	"text": func(recorded any) string { return words.Clip(fmt.Sprint(recorded), 400) },
	"time": func(t time.Time) string { return t.UTC().Format(time.DateTime) },
}).ParseFS(files, "report.html", "report.css"))

func number(count uint64) string { return humanize.Comma(int64(count)) }
