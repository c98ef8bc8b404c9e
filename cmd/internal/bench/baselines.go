package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

func (r *run) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := r.db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// barePipe publishes to a synced stream, consumes it and inserts the bytes. It does nothing else.
func (r *run) barePipe(ctx context.Context) (err error) {
	const drop = "DROP TABLE IF EXISTS default.bare"
	if err := r.exec(ctx, drop, "CREATE TABLE default.bare (raw String) ENGINE = MergeTree ORDER BY tuple()"); err != nil {
		return err
	}
	_ = r.server.js.DeleteStream(ctx, "BARE") // an interrupted run may have left it
	stream, err := r.server.js.CreateStream(ctx, jetstream.StreamConfig{Name: "BARE", Subjects: []string{"bare.>"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.server.js.DeleteStream(ctx, "BARE"), r.exec(ctx, drop)) }()

	own := newLoad(r.Shape)
	messages, started := own.take(r.burst()), time.Now()
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := r.server.publish(running, "bare.", messages)
		return err
	})
	group.Go(func() error { return r.insertBare(running, stream, own.taken) })
	if err := group.Wait(); err != nil {
		return err
	}
	r.report("bare_pipe", float64(own.taken)/time.Since(started).Seconds(), "events/s")
	return nil
}

func (r *run) insertBare(ctx context.Context, stream jetstream.Stream, events int) error {
	const batchEvents = 20_000 // as the ingester's
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(32 << 20))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for events > 0 {
		batch, err := r.db.PrepareBatch(ctx, "INSERT INTO default.bare SETTINGS async_insert = 0")
		if err != nil {
			return err
		}
		for column, taken := batch.Column(0), 0; events > 0 && taken < batchEvents; {
			m, err := messages.Next(jetstream.NextContext(ctx))
			if err != nil {
				return errors.Join(err, batch.Abort())
			}
			for line := range bytes.Lines(m.Data()) {
				err = errors.Join(err, column.AppendRow(line))
				events, taken = events-1, taken+1
			}
			if err != nil {
				return errors.Join(err, batch.Abort())
			}
		}
		if err := batch.Send(); err != nil {
			return err
		}
	}
	return nil
}

// recursiveQuery times what one would write without Backtrail: a recursive CTE
// over a table of the same nodes, sorted by id. It finds the ancestors' ids only.
func (r *run) recursiveQuery(ctx context.Context) (times durations, err error) {
	const drop = "DROP TABLE IF EXISTS default.nodes"
	err = r.exec(ctx, drop, `CREATE TABLE default.nodes ENGINE = MergeTree ORDER BY id AS
		SELECT JSONExtractString(raw, 'id') AS id, JSONExtract(raw, 'derived_from', 'Array(String)') AS parents FROM events WHERE event = 'provenance'`)
	if err := errors.Join(err, r.quiet(ctx)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.exec(ctx, drop)) }()
	for _, session := range r.sampleSessions(3, false) {
		err := times.add(func() error {
			found, err := r.number(ctx, `WITH RECURSIVE lineage AS (
				SELECT id, parents FROM default.nodes WHERE id = ?
				UNION ALL
				SELECT nodes.id, nodes.parents FROM default.nodes AS nodes JOIN (SELECT arrayJoin(parents) AS parent FROM lineage) AS wanted ON nodes.id = wanted.parent
			) SELECT count() FROM lineage`, r.name(session, r.explainedTurn(), anAction))
			if want := r.lineageNodes(); err == nil && found != want {
				return fmt.Errorf("the recursive query found %d nodes, not %d", found, want)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return times, nil
}
