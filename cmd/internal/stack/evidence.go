package stack

import (
	"cmp"
	"context"
	"syscall"
	"time"

	"github.com/backtrail/backtrail/cmd/internal/audit/erasure"
	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/cmd/internal/audit/verify"
)

func (s *Stack) notary(context.Context) (_ func(context.Context), err error) {
	s.Notary, err = notary.New(notary.Options{
		KeysDir: s.KeysDir, CheckpointsDir: cmp.Or(s.Config.Checkpoints.Dir, s.Dir.Checkpoints()),
		Store: s.Store, Intake: s.Intake, NATS: s.NATS, Ingester: s.Ingester, Log: s.Log,
	})
	return func(ctx context.Context) { s.Notary.Run(ctx, max(s.Config.Checkpoints.Interval, time.Second)) }, err
}

// finishEvidence leaves nothing unsigned that a stopping stack has stored, and
// nothing in the stream that it has dropped for having been erased.
func (s *Stack) finishEvidence(ctx context.Context) {
	if err := s.Eraser.ClearResent(ctx); err != nil {
		s.Log.Warn("erased events were sent again, and stay in the stream until it is trimmed", "cause", err)
	}
	if err := s.Notary.SignChanged(ctx); err != nil {
		s.Log.Warn("the newest events get their checkpoint at the next start", "cause", err)
	}
}

func (s *Stack) verifier(context.Context) (func(context.Context), error) {
	s.Verifier = verify.New(verify.Options{
		Store: s.Store, Notary: s.Notary, Assessor: s.Assessor, Ingester: s.Ingester, Intake: s.Intake, Log: s.Log,
	})
	if s.Config.Verify.Interval <= 0 {
		return nil, nil
	}
	return func(ctx context.Context) { s.Verifier.Run(ctx, s.Config.Verify.Interval) }, nil
}

func (s *Stack) sweeper(context.Context) (func(context.Context), error) {
	options := erasure.Options{Store: s.Store, Intake: s.Intake, Ingester: s.Ingester, Assessor: s.Assessor, Retention: s.Config.Retention, Log: s.Log}
	if s.Engine != nil {
		options.Sync = func() { syscall.Sync() }
	}
	s.Eraser = erasure.New(options)
	return func(ctx context.Context) { s.Eraser.Run(ctx, s.options.Serve) }, nil
}

func (s *Stack) retention(context.Context) (func(context.Context), error) {
	return s.Eraser.RunRetention, nil
}
