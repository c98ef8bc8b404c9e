package web

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
	"github.com/backtrail/backtrail/schema"
)

func search(ctx context.Context, v *visit) (any, error) {
	span, err := v.span()
	if err != nil {
		return nil, err
	}
	return v.Search(ctx, api.SearchRequest{
		EventFilter: api.EventFilter{Text: strings.TrimSpace(v.query.Get("text")), Fields: v.all("field"), Events: v.all("event"), Range: span},
		Pin:         v.pin(), NewestFirst: v.query.Get("order") != "oldest", Limit: 50, Cursor: v.query.Get("cursor"),
	})
}

type shownEvent struct {
	*api.Event
	// Text is the event indented, or the bytes that are not one.
	Text     string
	Envelope *schema.Envelope
	Node     *schema.Provenance
}

func event(ctx context.Context, v *visit) (any, error) {
	events, err := client.Collect(v.Events(ctx, api.EventRequest{Position: v.query.Get("position"), ID: v.query.Get("id")}))
	var shown []shownEvent
	for _, e := range events {
		s := shownEvent{Event: e, Text: string(e.Raw)}
		if e.Event.Kind() == '{' {
			if parsed, err := schema.Parse(e.Event); err == nil {
				s.Envelope = parsed.Common()
				s.Node, _ = parsed.(*schema.Provenance)
			}
			indented := e.Event.Clone()
			_ = indented.Indent(jsontext.WithIndent("  ")) // if it fails, the text is as it came
			s.Text = string(indented)
		}
		shown = append(shown, s)
	}
	return shown, err
}
