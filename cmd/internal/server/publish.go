package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/backtrail/backtrail/ingest/files"
	"github.com/backtrail/backtrail/internal/ledger/wire"
	"github.com/backtrail/backtrail/query/api"
)

func (s *Server) addPublish() {
	handle(s, route{
		Pattern: "POST /v1/events", ID: "publish", Summary: "Publish JSON Lines, one event or an array of them",
		Scope: api.ScopePublish, Lengthy: true, Accepts: []string{api.LinesType, "application/json"},
	}, s.publishEvents)
	handle(s, route{
		Pattern: "POST /v1/events/batch", ID: "publish-batch", Summary: "Publish parts that each have an origin, and an event on each line",
		Scope: api.ScopePublish, Lengthy: true, Accepts: []string{"multipart/mixed"},
	}, s.publishBatch)
}

type publishInput struct {
	api.PublishRequest
	Key    string `header:"Idempotency-Key" maxLength:"1024" doc:"With the same key, sending a body again doubles nothing, even events without an id."`
	Origin string `header:"Backtrail-Origin" maxLength:"128" doc:"The same, but whichever producer sends it."`
}

func (s *Server) publishEvents(ctx context.Context, c *call, in *publishInput) (*api.Published, error) {
	channel, err := c.channel(in.Sender)
	if err != nil {
		return nil, err
	}
	content, err := c.readBody()
	if err != nil {
		return nil, err
	}
	d := newDelivery(s.Intake, channel)
	if in.Key != "" {
		d.startPart(wire.NextOrigin("key of "+channel.Producer, []byte(in.Key)))
	} else {
		d.startPart(in.Origin)
	}
	for item := range files.NewReader(files.Options{SkipValidation: true}).Events(bytes.NewReader(content)) {
		if errors.As(item.Err, new(*files.ReadError)) {
			return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", item.Err)
		}
		if err := d.add(item.Line, item.Bytes, item.Err); err != nil {
			return nil, err
		}
	}
	return d.send(ctx, in.Wait)
}

func (s *Server) publishBatch(ctx context.Context, c *call, in *api.PublishRequest) (*api.Published, error) {
	channel, err := c.channel(in.Sender)
	if err != nil {
		return nil, err
	}
	_, parameters, _ := mime.ParseMediaType(c.Request.Header.Get("Content-Type"))
	if parameters["boundary"] == "" {
		return nil, refuse(http.StatusUnsupportedMediaType, "a batch is multipart/mixed: send plain events to /v1/events")
	}
	content, err := c.readBody()
	if err != nil {
		return nil, err
	}
	d := newDelivery(s.Intake, channel)
	for parts := multipart.NewReader(bytes.NewReader(content), parameters["boundary"]); ; {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body cut short
			return d.send(ctx, in.Wait)
		}
		if err == nil {
			err = addPart(d, part)
		}
		if err != nil {
			return nil, unreadable(err)
		}
	}
}

func addPart(d *delivery, part *multipart.Part) error {
	const longestOrigin = 128
	origin := part.Header.Get(api.OriginHeader)
	if len(origin) > longestOrigin {
		return fmt.Errorf("an origin is longer than %d bytes", longestOrigin)
	}
	lines, err := io.ReadAll(part)
	if err != nil {
		return err
	}
	d.startPart(origin)
	d.parts[len(d.parts)-1].classified = part.Header.Get(api.ClassifiedHeader) == "true"
	number := 0
	for line := range bytes.Lines(lines) {
		number++
		if line = wire.Trim(line); len(line) > 0 {
			if err := d.add(number, line, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// readBody returns the whole body, so that one over the limit is refused before
// any of it is published. A gzip file is unpacked even if no header says so.
func (c *call) readBody() ([]byte, error) {
	body, err := c.body()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(body)
	if err != nil {
		return nil, unreadable(err)
	}
	if !isGzip(content) {
		return content, nil
	}
	if body, err = c.gunzip(bytes.NewReader(content)); err != nil {
		return nil, err
	}
	if content, err = io.ReadAll(body); err != nil {
		return nil, unreadable(err)
	}
	if isGzip(content) {
		return nil, refuse(http.StatusBadRequest, "the body is gzipped more than once: send it gzipped once")
	}
	return content, nil
}

func isGzip(content []byte) bool { return bytes.HasPrefix(content, []byte("\x1f\x8b")) }

func unreadable(err error) error {
	if errors.As(err, new(*http.MaxBytesError)) || errors.As(err, new(*api.Error)) {
		return err
	}
	return refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
}
