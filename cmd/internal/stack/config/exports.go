package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// Export is a job that exports, on a schedule, all that is new in a tenant's ledger.
type Export struct {
	// Name is the job's name, of letters, digits, - and _. It is required. An export is named
	// NAME-FROM-TO, with its format's extension.
	Name string `key:"name"`
	// Dir is the folder to write in. It is required.
	Dir string `key:"dir"`
	// Tenant is the tenant to export, by default that of the setting tenant.
	Tenant string `key:"tenant"`
	// Format is any format of "export" but prov. The default is bundle.
	Format api.ExportFormat `key:"format"`
	// Every is the interval, counted from midnight UTC of a Monday. The default is 24h.
	Every time.Duration `key:"every"`
	// At is a time of day in UTC, such as 02:30, which shifts the intervals.
	At TimeOfDay `key:"at"`
	// NoPayloads leaves out content and input, as --no-payloads does.
	NoPayloads bool `key:"no_payloads"`
}

// A TimeOfDay is the time since midnight UTC, written like 02:30.
type TimeOfDay time.Duration

func parseTimeOfDay(text string) (TimeOfDay, error) {
	clock, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time of day; write one in UTC such as 02:30", text)
	}
	return TimeOfDay(time.Duration(clock.Hour())*time.Hour + time.Duration(clock.Minute())*time.Minute), nil
}

// tidyExports fills in the jobs' defaults and checks them. A relative folder is taken from base.
func (c *Config) tidyExports(base string) error {
	for i := range c.Exports {
		job := &c.Exports[i]
		err := job.tidy(c.Tenant, base)
		if err == nil && slices.ContainsFunc(c.Exports[:i], func(other Export) bool { return strings.EqualFold(other.Name, job.Name) }) {
			err = fmt.Errorf("another job has the name %s", job.Name)
		}
		if err != nil {
			return fmt.Errorf("job %d of exports: %w", i+1, err)
		}
	}
	return nil
}

func (e *Export) tidy(tenant, base string) (err error) {
	e.Tenant, e.Every = cmp.Or(e.Tenant, tenant), cmp.Or(e.Every, 24*time.Hour)
	e.Format = cmp.Or(api.ExportFormat(strings.ToLower(string(e.Format))), api.FormatBundle)
	switch {
	case e.Name == "" || e.Dir == "":
		return errors.New("it needs a name and a dir")
	case !slices.Contains(api.ExportFormats(), e.Format):
		return fmt.Errorf("there is no format %q; choose among %v", e.Format, api.ExportFormats())
	case e.Format == api.FormatPROV:
		return errors.New("prov is for a session, an operation or a short period, and cannot be scheduled")
	case e.Every < time.Second:
		return fmt.Errorf("every is %s; use a second or more", e.Every)
	}
	e.Dir, err = tidyPath(e.Dir, base)
	return cmp.Or(err, schema.CheckName("name", e.Name), schema.CheckName("tenant", e.Tenant))
}
