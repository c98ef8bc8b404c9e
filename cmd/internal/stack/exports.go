package stack

import (
	"context"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/cmd/internal/audit/exporter"
	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/client"
)

// exports runs the scheduled jobs through the API, so that they are recorded like any other export.
func (s *Stack) exports(context.Context) (func(context.Context), error) {
	s.Exports = exporter.NewSchedule(s.Config.Exports, s.Log)
	host := exportHost{s, s.Local.URL}
	return func(ctx context.Context) {
		if err := host.forgetRemovedJobs(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("export jobs that were removed may still be reported", "cause", err)
		}
		s.Exports.Run(ctx, host)
	}, nil
}

type exportHost struct {
	stack *Stack
	url   string
}

func taskOf(job config.Export) string { return store.TaskExport + ":" + job.Name }

func (h exportHost) Connect(tenant string) (*client.Client, error) {
	return client.New(h.url, client.Options{Token: h.stack.OwnerToken, Tenant: tenant})
}

func (h exportHost) Ended(ctx context.Context, job config.Export, failed bool) {
	if err := h.stack.Store.RecordRun(ctx, job.Tenant, taskOf(job), failed); err != nil && ctx.Err() == nil {
		h.stack.Log.Warn("a run of an export job is missing from the metrics", "job", job.Name, "cause", err)
	}
}

// forgetRemovedJobs keeps a job that has left the config file from alerting for ever.
func (h exportHost) forgetRemovedJobs(ctx context.Context) error {
	settings := h.stack.Config
	all, err := h.stack.Store.AllRuns(ctx)
	for _, runs := range all {
		ours := len(settings.NATS.Tenants) == 0 || slices.Contains(settings.NATS.Tenants, runs.Tenant)
		kept := slices.ContainsFunc(settings.Exports, func(job config.Export) bool { return job.Tenant == runs.Tenant && taskOf(job) == runs.Task })
		if err == nil && ours && !kept && strings.HasPrefix(runs.Task, store.TaskExport+":") {
			err = h.stack.Store.ForgetRuns(ctx, runs.Tenant, runs.Task)
		}
	}
	return err
}
