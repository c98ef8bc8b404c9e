package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// File locks belong to open files, so one process can play several.

func brief(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*retryInterval)
	t.Cleanup(cancel)
	return ctx
}

func serveTemporarily(t *testing.T, d *Dir, url string) *Owner {
	t.Helper()
	_, owner, err := d.Join(t.Context(), io.Discard)
	if owner == nil {
		t.Fatalf("did not become the owner: %v", err)
	}
	must(t, owner.Announce(Server{URL: url}))
	return owner
}

func TestSecondServerIsRefusedInOneSentence(t *testing.T) {
	d := open(t)
	owner, err := d.Own(t.Context(), io.Discard)
	must(t, err)
	server := Server{URL: "http://127.0.0.1:1", Token: "secret-token", NATSURL: "nats://127.0.0.1:2"}
	must(t, owner.Announce(server))

	_, err = d.Own(t.Context(), io.Discard)
	if !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), server.URL) || strings.Contains(err.Error(), server.Token) {
		t.Errorf("got %v", err)
	}
	guest, _, err := d.Join(t.Context(), io.Discard)
	if guest == nil || guest.Server != server {
		t.Fatalf("got %v, %v", guest, err)
	}
	must(t, errors.Join(guest.Leave(), owner.Release(), owner.Release()))
}

func TestServerWaitsForACommand(t *testing.T) {
	d := open(t)
	command := serveTemporarily(t, d, "command")
	if _, err := d.Own(brief(t), io.Discard); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want a wait", err)
	}
	must(t, command.Release())
	owner, err := d.Own(t.Context(), io.Discard)
	must(t, err)
	must(t, owner.Release())
}

func TestKilledOwnersFileIsNotBelieved(t *testing.T) {
	d := open(t)
	killed := serveTemporarily(t, d, "dead")
	must(t, errors.Join(killed.serving.Close(), killed.owner.Close()))

	_, starting, err := d.Join(t.Context(), io.Discard)
	if starting == nil {
		t.Fatalf("did not become the owner: %v", err)
	}
	if guest, _, err := d.Join(brief(t), io.Discard); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, %v while the new owner was starting; want a wait", guest, err)
	}
	must(t, starting.Release())
}

func TestOwnerLingersForItsGuest(t *testing.T) {
	d := open(t)
	owner := serveTemporarily(t, d, "first")
	guest, _, err := d.Join(t.Context(), io.Discard)
	must(t, err)
	if err := owner.Linger(brief(t), io.Discard); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want a wait", err)
	}
	must(t, guest.Leave())
	must(t, owner.Linger(t.Context(), io.Discard))
	must(t, owner.Release())
}

func TestRacingCommandsAlwaysHaveOneLiveServer(t *testing.T) {
	d := open(t)
	var running atomic.Pointer[string]
	command := func(name string) error {
		guest, owner, err := d.Join(t.Context(), io.Discard)
		if err != nil {
			return err
		}
		if guest != nil {
			defer guest.Leave() //nolint:errcheck // a lock left held would hang the test
			for until := time.Now().Add(time.Millisecond); time.Now().Before(until); {
				if now := running.Load(); now == nil || *now != guest.Server.URL {
					return fmt.Errorf("%s stopped under its guest", guest.Server.URL)
				}
			}
			return nil
		}
		if !running.CompareAndSwap(nil, &name) {
			return errors.Join(errors.New("two owners"), owner.Release())
		}
		err = errors.Join(owner.Announce(Server{URL: name}), owner.Linger(t.Context(), io.Discard))
		running.Store(nil)
		return errors.Join(err, owner.Release())
	}
	var shells sync.WaitGroup
	for shell := range 6 {
		shells.Go(func() {
			for i := range 25 {
				if err := command(fmt.Sprint(shell, "-", i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	shells.Wait()
}
