package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/backtrail/backtrail/ingest"
	"github.com/backtrail/backtrail/internal/embedded/broker"
	"github.com/backtrail/backtrail/internal/testrig"
	"github.com/backtrail/backtrail/internal/testrig/pipeline"
)

// The stream's index is written now and then, so after a crash it knows nothing of the lost messages.
func TestAStreamThatLostItsEndIsNoticed(t *testing.T) {
	for _, later := range []int{0, 30} {
		t.Run(fmt.Sprint(later, " messages come before the ingester"), func(t *testing.T) {
			dir, dsn := t.TempDir(), testrig.ClickHouse(t)
			server := testrig.Broker(t, broker.Options{Dir: dir})
			p := pipeline.Open(t, server.URL(), dsn)
			for i := range 20 {
				send(t, p, "audit.a.control.test", facts(i, i+1))
			}
			ended, end := context.WithCancel(t.Context())
			end()
			p.Stream.KeepWatermark(ended, func(err error) { t.Error(err) })
			p.NATS.Close()
			server.Stop()

			block := must(filepath.Glob(filepath.Join(dir, "jetstream", "*", "streams", "BACKTRAIL", "msgs", "1.blk")))[0]
			if err := errors.Join(os.Truncate(block, must(os.Stat(block)).Size()*3/4), os.Remove(filepath.Join(filepath.Dir(block), "index.db"))); err != nil {
				t.Fatal(err)
			}
			p = pipeline.Open(t, testrig.Broker(t, broker.Options{Dir: dir}).URL(), dsn)
			left := must(p.Intake.Extent(t.Context())).Messages
			for i := range later {
				send(t, p, "audit.a.control.test", facts(100+i, 101+i))
			}
			p.Stream.KeepWatermark(ended, func(err error) { t.Error(err) })
			p.Ingest(t, ingest.Options{})
			if err := p.Intake.Drain(t.Context()); !errors.As(err, new(*ingest.BreakError)) || !strings.Contains(err.Error(), "up to 20") {
				t.Fatalf("%d of 20 messages are left, and draining ends with %v", left, err)
			}
			must(p.Intake.OpenEpoch(t.Context(), "dana", "a file was cut"))
			if size := p.View(t, "a").Size(); left >= 20 || size < left+uint64(later) || p.View(t, "default").Size() != 1 {
				t.Errorf("%d messages were left, and %d are stored", left, size)
			}
		})
	}
}

func TestAStreamThatAcknowledgesBeforeItSyncsIsRefused(t *testing.T) {
	p := pipeline.Open(t, testrig.NATS(t), testrig.ClickHouse(t))
	must(must(jetstream.New(p.NATS)).CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "HASTY", Subjects: []string{"hasty"}, Discard: jetstream.DiscardNew, PersistMode: jetstream.AsyncPersistMode,
	}))
	if _, err := ingest.OpenStream(t.Context(), p.NATS, ingest.StreamOptions{Name: "HASTY"}); err == nil || !strings.Contains(err.Error(), "persist_mode") {
		t.Errorf("got %v", err)
	}
}
