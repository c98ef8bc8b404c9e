package store

import (
	"context"
	"time"
)

// The tasks whose runs are kept. A colon and a name may follow, as in "export:siem".
const (
	TaskVerify = "verify"
	TaskExport = "export"
)

// Runs is how one tenant's task has fared. A time is zero if there was no such run.
type Runs struct {
	Tenant, Task             string
	LastSuccess, LastFailure time.Time
}

// Failing reports whether the last run failed.
func (r Runs) Failing() bool { return r.LastFailure.After(r.LastSuccess) }

// RecordRun notes that a task has just ended.
func (s *Store) RecordRun(ctx context.Context, tenant, task string, failed bool) error {
	return s.insert(ctx, "runs (tenant, task, failed, ended)", []string{tenant}, []string{task}, []bool{failed}, []time.Time{time.Now()})
}

// ForgetRuns removes the runs of a task that no longer exists.
func (s *Store) ForgetRuns(ctx context.Context, tenant, task string) error {
	return s.conn.Exec(ctx, "ALTER TABLE runs DELETE WHERE tenant = ? AND task = ? SETTINGS mutations_sync = 1", tenant, task)
}

// Runs returns the tenant's tasks, in order of name.
func (v *View) Runs(ctx context.Context) ([]Runs, error) { return v.store.AllRuns(v.scope(ctx, false)) }

// AllRuns returns every tenant's tasks.
func (s *Store) AllRuns(ctx context.Context) (all []Runs, err error) {
	err = s.each(ctx, func(row scanner) error {
		var runs Runs
		var success, failure *time.Time
		err := row.Scan(&runs.Tenant, &runs.Task, &success, &failure)
		if success != nil {
			runs.LastSuccess = success.UTC()
		}
		if failure != nil {
			runs.LastFailure = failure.UTC()
		}
		all = append(all, runs)
		return err
	}, "SELECT tenant, task, maxOrNullIf(ended, NOT failed), maxOrNullIf(ended, failed) FROM runs GROUP BY tenant, task ORDER BY tenant, task")
	return all, err
}
