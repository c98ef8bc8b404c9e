package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"syscall"
)

// serverLog passes nats-server's warnings and errors on. The server reports a
// failure to start only as a fatal log line, so that is kept as an error.
type serverLog struct {
	log *slog.Logger
	// filled is told of a write that found the disk full, which also shows only in the log.
	filled chan<- struct{}

	mu      sync.Mutex
	running bool
	fatal   error
}

// started ends the start, and returns what made it fail.
func (l *serverLog) started() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = true
	return l.fatal
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running {
		l.Errorf(format, args...)
		return
	}
	l.fatal = fmt.Errorf(format, args...)
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			l.fatal = cause
		}
	}
}

func (l *serverLog) Errorf(format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	l.log.Error("embedded NATS", "detail", detail)
	if slices.ContainsFunc(args, func(arg any) bool { cause, _ := arg.(error); return errors.Is(cause, syscall.ENOSPC) }) {
		select {
		case l.filled <- struct{}{}:
		default:
		}
	}
}

func (l *serverLog) Warnf(format string, args ...any) {
	l.log.Warn("embedded NATS", "detail", fmt.Sprintf(format, args...))
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
