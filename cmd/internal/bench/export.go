package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/query/api"
)

// export has the commands export each tenant as a bundle, and verify it.
func (r *run) export(ctx context.Context) error {
	if err := r.serve(ctx, allRoles); err != nil { // so that its peak of memory is this stage's
		return err
	}
	var events uint64
	var exporting, verifying cost
	dir := filepath.Join(r.Dir, "bundle")
	for tenant := range r.Tenants {
		var exported api.Exported
		err := r.weigh(&exporting, &exported, "export", "--tenant", tenantName(tenant), "--out", dir, "--overwrite")
		if err == nil {
			err = r.weigh(&verifying, &struct{}{}, "verify", "--bundle", dir, "--key", exported.Key)
		}
		if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
			return err
		}
		events += exported.Events
	}
	r.report("export", float64(events)/exporting.time.Seconds(), "events/s")
	r.report("verify_bundle", float64(events)/verifying.time.Seconds(), "events/s")
	r.report("export_and_verify", float64(events)/(exporting.time+verifying.time).Seconds(), "events/s")
	r.reportMemory("export_server_memory")
	if exporting.megabytes > 0 {
		r.report("export_command_memory", exporting.megabytes, "MB")
		r.report("verify_bundle_memory", verifying.megabytes, "MB")
	}
	return nil
}

// cost is the time that some commands took together, and the most memory that one of them held.
type cost struct {
	time      time.Duration
	megabytes float64
}

// weigh runs a command, which must succeed, and reads its answer.
func (r *run) weigh(total *cost, answer any, args ...string) error {
	cmd, err := r.command("data", args...)
	if err != nil {
		return err
	}
	var output bytes.Buffer
	cmd.Stdout = &output
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		// The peak that a finished process reports would include this one's.
		total.megabytes = max(total.megabytes, peakMegabytes(cmd.Process.Pid))
		select {
		case <-time.After(20 * time.Millisecond):
		case err := <-ended:
			if total.time += time.Since(started); err != nil {
				return fmt.Errorf("%s: %w %s", args[0], err, &output)
			}
			return json.Unmarshal(output.Bytes(), answer)
		}
	}
}
