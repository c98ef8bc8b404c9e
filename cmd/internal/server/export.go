package server

import (
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/backtrail/backtrail/cmd/internal/audit/notary"
	"github.com/backtrail/backtrail/cmd/internal/stack/version"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/export"
)

func (s *Server) addExport() {
	responses := answers(api.ExportType, "The pieces of the files, and then an Exported.", &huma.Schema{Type: huma.TypeString, Format: "binary"})
	schemaOf[api.Exported](s)
	register(s, route{
		Pattern: "POST /v1/export", ID: "export", Summary: "Take a copy of the ledger, or of a part of it",
		Scope: api.ScopeExport, Lengthy: true, RecordsItself: true,
	}, responses, s.export)
}

func (s *Server) export(ctx context.Context, c *call, in *body[api.ExportRequest]) error {
	job, err := s.exportJob(ctx, c, in.Body)
	if err != nil {
		return err
	}
	parts := multipart.NewWriter(answer{c})
	c.respond(api.ExportType + "; boundary=" + parts.Boundary())
	exported, err := export.Run(ctx, *job, func(piece api.ExportPiece, content []byte) error {
		part, err := parts.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {fmt.Sprintf("attachment; filename=%q", piece.File)},
			api.ProgressHeader:    {fmt.Sprintf("%d/%d", piece.Done, piece.Total)},
		})
		if err == nil {
			_, err = part.Write(content)
		}
		return err
	})
	switch {
	case errors.As(err, new(export.RequestError)):
		return invalid(err)
	case err == nil:
		return endParts(parts, "application/json", exported)
	case c.answering && !c.callerGone:
		refusal := s.refusalOf(ctx, err)
		_ = endParts(parts, "application/problem+json", refusal) // the connection is broken off all the same
		return refusal
	}
	return err
}

func endParts(parts *multipart.Writer, mediaType string, outcome any) error {
	part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {mediaType}})
	if err != nil {
		return err
	}
	return errors.Join(writeJSON(part, outcome), parts.Close())
}

// exportJob records the export, and signs a checkpoint of all that was acknowledged before it.
func (s *Server) exportJob(ctx context.Context, c *call, request api.ExportRequest) (job *export.Job, err error) {
	if err := export.CheckRequest(request); err != nil {
		return nil, invalid(err)
	}
	// A file would outlive the notice.
	if c.Damaged {
		return nil, refuse(http.StatusConflict, `the store is damaged, and nothing is exported until it is restored or the loss is accepted: see "backtrail status"`)
	}
	job = &export.Job{
		Request: request, Replayers: s.Replayers, Payloads: c.Can(api.ScopePayloads) && !request.WithoutPayloads,
		Principal: c.Principal(), Version: version.String(),
	}
	if request.After != "" {
		after, err := s.Notary.Open(c.Tenant, []byte(request.After))
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "cannot continue after this checkpoint: %v", err)
		}
		job.After, job.Request.After = &after.Checkpoint, string(after.Note)
	}
	if err := c.record(ctx, access{Format: request.Format, Payloads: job.Payloads}); err != nil {
		return nil, err
	}
	signed, err := s.signSettled(ctx, c)
	if err != nil {
		return nil, err
	}
	job.View, job.Checkpoint, job.Note, job.Key = c.View, signed.Checkpoint, signed.Note, signed.Key
	if job.Sign, job.Rotations, err = s.Notary.ManifestSigner(); err == nil && export.NeedsVerdicts(request.Format) {
		if err = s.Assessor.Await(ctx, c.View); err == nil {
			_, err = c.noteOutdated(ctx, c.View)
		}
	}
	return job, err
}

// signSettled stores what the stream has, signs it, and moves the call's view to that checkpoint.
func (s *Server) signSettled(ctx context.Context, c *call) (signed notary.Signed, err error) {
	// After a break in the stream, what is stored can still be exported.
	if _, err := s.Notary.Settle(ctx); err != nil {
		return signed, err
	}
	if signed, err = s.Notary.Sign(ctx, c.Tenant); errors.As(err, new(*notary.RefusedError)) {
		return signed, refuse(http.StatusConflict, "%v", err)
	} else if err != nil {
		return signed, err
	}
	if c.View, err = s.Store.View(ctx, c.Tenant); err == nil {
		c.View, err = c.View.AsOf(signed.Size)
	}
	return signed, err
}

// noteExports adds the tenant's scheduled jobs to a status, and returns the runs that it has not spoken for.
func (s *Server) noteExports(status *api.Status, runs []store.Runs) []store.Runs {
	for _, job := range s.Exports.Status() {
		if job.Tenant != status.Tenant {
			continue
		}
		if status.Exports = append(status.Exports, job); job.Problem != "" {
			status.Problems = append(status.Problems, job.Problem)
			runs = slices.DeleteFunc(runs, func(r store.Runs) bool { return r.Task == store.TaskExport+":"+job.Name })
		}
	}
	return runs
}
