package exporter

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

// The pause after a failure doubles from the first to the longest.
const (
	firstPause   = 10 * time.Second
	longestPause = time.Hour
)

// Schedule is the export jobs of the config file. It is safe for concurrent use.
type Schedule struct {
	jobs []config.Export
	log  *slog.Logger
	// failures holds, by job, why its latest attempt in this process failed.
	failures sync.Map
}

// NewSchedule returns a schedule that is not yet running.
func NewSchedule(jobs []config.Export, log *slog.Logger) *Schedule {
	return &Schedule{jobs: jobs, log: log}
}

// Host is the server that a schedule runs in.
type Host interface {
	// Connect returns a client that may export a tenant.
	Connect(tenant string) (*client.Client, error)
	// Ended is told of each run of a job.
	Ended(ctx context.Context, job config.Export, failed bool)
}

// Run runs each job when it is due, until ctx ends.
func (s *Schedule) Run(ctx context.Context, host Host) {
	var running sync.WaitGroup
	for _, settings := range s.jobs {
		running.Go(func() {
			for pause := firstPause; ctx.Err() == nil; {
				wait, err := s.attempt(ctx, job{settings}, host)
				if err == nil {
					s.failures.Delete(settings.Name)
					pause = firstPause
				} else if ctx.Err() == nil {
					s.failures.Store(settings.Name, err.Error())
					host.Ended(ctx, settings, true)
					s.log.Error("a scheduled export failed, and will be tried again", "job", settings.Name, "cause", err)
					wait, pause = min(pause, settings.Every), min(2*pause, longestPause)
				}
				select {
				case <-time.After(wait):
				case <-ctx.Done():
				}
			}
		})
	}
	running.Wait()
}

// attempt runs a job if it is due, and returns how long to wait before looking again.
func (s *Schedule) attempt(ctx context.Context, j job, host Host) (time.Duration, error) {
	known, err := j.load()
	if wait := time.Until(j.next(known)); err != nil || wait > 0 && !known.recovered {
		return min(wait, time.Minute), err // a timer does not notice that the machine slept
	}
	c, err := host.Connect(j.Tenant)
	if err != nil {
		return 0, err
	}
	done, err := j.runIfDue(ctx, c)
	if done != nil {
		host.Ended(ctx, j.Export, false)
		s.log.Info("exported", "job", j.Name, "path", filepath.Join(j.Dir, done.Name))
	}
	return 0, err
}

// Status describes every job, from what is on disk.
func (s *Schedule) Status() []api.ExportJob {
	var all []api.ExportJob
	for _, settings := range s.jobs {
		j := job{settings}
		status := api.ExportJob{Name: j.Name, Tenant: j.Tenant, Format: j.Format, EverySeconds: j.Every.Seconds()}
		known, err := j.load()
		if err != nil {
			known.Failure = err.Error()
		}
		if failure, failed := s.failures.Load(j.Name); failed {
			known.Failure = cmp.Or(known.Failure, failure.(string))
		}
		if known.Last != nil {
			status.LastSuccess, status.Next = &known.Last.At, new(j.next(known))
			status.LastExport, status.Size = known.Last.Name, known.Last.Size
		}
		switch {
		case known.Failure != "":
			status.Problem = fmt.Sprintf("the export job %s failed: %s", j.Name, known.Failure)
		case known.Last != nil && time.Since(*status.Next) > max(j.Every, time.Minute):
			status.Problem = fmt.Sprintf(`the export job %s has been due since %s: only "backtrail serve" runs it`, j.Name, status.Next.Format(time.RFC3339))
		}
		all = append(all, status)
	}
	return all
}
