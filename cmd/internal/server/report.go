package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/backtrail/backtrail/cmd/internal/stack/version"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/report"
)

func (s *Server) addReport() {
	download(s, route{Pattern: "GET /v1/report", ID: "report", Summary: "Verify the ledger, and report on a period", Scope: api.ScopeRead, Lengthy: true},
		"text/html; charset=utf-8", s.report)
}

func (s *Server) report(ctx context.Context, c *call, period *api.Range, w io.Writer) error {
	basis := report.Basis{Period: *period, Now: time.Now(), Principal: c.Principal(), Version: version.String()}
	if !period.Until.IsZero() && !period.Until.After(period.Since) || period.Since.After(basis.Now) {
		return refuse(http.StatusBadRequest, "the period is empty, or has not begun")
	}
	// A ledger that cannot be signed is just what a report must tell of.
	signed, err := s.signSettled(ctx, c)
	if refusal, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refusal.Status != http.StatusConflict) {
		return err
	}
	basis.Checkpoint, basis.Key = string(signed.Note), signed.Key
	if _, err := c.noteOutdated(ctx, c.View); err != nil {
		return err
	}
	if basis.Verification, err = s.Verifier.Verify(ctx, c.Tenant); err != nil {
		return err
	}
	if err := c.awaitVerdicts(ctx); err != nil {
		return err
	}
	backlog, err := s.Intake.Backlog(ctx)
	if err != nil {
		return err
	}
	// What came during the verification is no gap. What waits behind a break is.
	if basis.Unassessed = c.Unassessed; backlog.Break != nil {
		basis.Unstored = backlog.Messages
	}
	basis.Notices, basis.Replayer = &c.notices, s.Replayers.For(c.View)
	var page bytes.Buffer
	if err := report.Write(ctx, &page, c.View, basis); err != nil {
		return err
	}
	_, err = page.WriteTo(w)
	return err
}
