package broker

import (
	"errors"
	"math"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func TestAFullDiskIsAnsweredAndOutlasted(t *testing.T) {
	b, err := Start(Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Stop()
	conn, err := nats.Connect(b.URL(), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	until := func(what string, done func() bool) {
		for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("timed out waiting for " + what)
			}
		}
	}

	b.room.Store(math.MaxUint64)
	b.server.Load().Errorf("Critical write error: %v", syscall.ENOSPC)
	until("a refusal", func() bool {
		answer, err := conn.Request("audit.acme.control.gate", nil, time.Second)
		return err == nil && string(answer.Data) == fullAnswer
	})
	if !errors.Is(b.Err(), errDiskFull) {
		t.Errorf("the broker reports %v", b.Err())
	}
	b.room.Store(1)
	until("a restart at the same address", func() bool { return b.Err() == nil && conn.Stats().Reconnects == 1 })
}

func TestErrReportsThatJetStreamIsOff(t *testing.T) {
	b, err := Start(Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Stop()
	if !b.server.Load().JetStreamConfig().SyncAlways || b.Err() != nil {
		t.Fatalf("a new broker has %+v, %v", b.server.Load().JetStreamConfig(), b.Err())
	}
	if err := b.server.Load().ShutdownJetStream(); err != nil {
		t.Fatal(err)
	}
	if b.Err() == nil {
		t.Error("the broker still claims to be well")
	}
}
