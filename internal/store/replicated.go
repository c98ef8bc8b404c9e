package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// replicatedEngine is that of a database whose tables have replicas.
const replicatedEngine = "Replicated"

// quorum makes every replica that answers a read have all that was committed,
// and lets DDL go on while a replica is down. That one runs it when it is back.
var quorum = clickhouse.Settings{
	"insert_quorum": "auto", "insert_quorum_parallel": 0, "select_sequential_consistency": 1,
	"distributed_ddl_output_mode": "none_only_active",
}

var mergeTree = regexp.MustCompile(`\bENGINE = (\w*MergeTree)\b`)

// forDatabase returns a statement with the table engines that the database needs.
func (s *Store) forDatabase(statement string) string {
	if !s.replicated {
		return statement
	}
	return mergeTree.ReplaceAllString(statement, "ENGINE = Replicated$1")
}

// ClickHouse refuses with these codes while a quorum insert is under way, and has then done nothing.
const (
	unsatisfiedQuorumForPreviousWrite = 286
	replicaIsNotInQuorum              = 289
)

// retryOn repeats an attempt for up to a minute while ClickHouse refuses it with a code.
func retryOn(ctx context.Context, code int32, attempt func() error) error {
	deadline := time.Now().Add(time.Minute)
	for pause := 4 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := attempt()
		if refusal, ok := errors.AsType[*clickhouse.Exception](err); !ok || refusal.Code != code || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}
