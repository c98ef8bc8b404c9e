package server

import (
	"context"
	"net/http"

	"github.com/backtrail/backtrail/ingest/toolset"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

func (s *Server) publishTools(ctx context.Context, c *call, in *api.Sender) (*api.ToolsPublication, error) {
	channel, err := c.channelOr(*in, api.Sender{Producer: "tools"})
	if err != nil {
		return nil, err
	}
	if channel.Role != schema.Control {
		return nil, refuse(http.StatusForbidden,
			`only the role control can class tools: make a token with "backtrail token create --scope publish --role control"`)
	}
	file, err := c.readBody()
	if err != nil {
		return nil, err
	}
	set, err := toolset.Parse("the tools file", file)
	if err != nil {
		return nil, invalid(err)
	}
	classes := set.Classes()
	outcome := &api.ToolsPublication{Version: classes.Version, Tools: len(classes.Tools), CommandsIgnored: set.HasCommands()}
	for _, tool := range classes.Tools {
		if tool.AtLeast {
			outcome.OnlyStricter = append(outcome.OnlyStricter, tool.Name)
		}
	}
	if err := s.awaitWhole(ctx); err != nil {
		return nil, err
	}
	view, err := s.Store.View(ctx, c.Tenant)
	if err != nil {
		return nil, err
	}
	if current, err := toolsVersion(ctx, view); err != nil || current == classes.Version {
		return outcome, err
	}
	event, err := classes.Event()
	if err != nil {
		return nil, invalid(err)
	}
	outcome.Stored, event.Principal = true, c.Principal()
	if err := s.deliverOne(ctx, channel, event); err != nil {
		return nil, err
	}
	// Once the assessor has seen it, every answer counts the verdicts that it outdates.
	if view, err = s.Store.View(ctx, c.Tenant); err != nil {
		return nil, err
	}
	return outcome, s.Assessor.Await(ctx, view)
}

// toolsVersion returns the version of the tools file that is in force, or "".
func toolsVersion(ctx context.Context, view *store.View) (version string, _ error) {
	found, err := view.Lookup(ctx, []schema.Key{schema.ToolsKey()})
	if err != nil || len(found[0]) == 0 {
		return "", err
	}
	if classes, unreadable := found[0][len(found[0])-1].ToolClasses(); unreadable == nil {
		version = classes.Version
	}
	return version, nil
}

// deliverOne checks an event that the server has written, and returns once it can be read.
func (s *Server) deliverOne(ctx context.Context, channel schema.Channel, event schema.Event) error {
	line, err := schema.Marshal(event)
	if err == nil {
		_, err = channel.Parse(line)
	}
	if err != nil {
		return invalid(err)
	}
	sent, err := s.deliver(ctx, channel, [][]byte{line}, true)
	if err == nil && sent.Rejected > 0 {
		return refuse(http.StatusRequestEntityTooLarge, "the event was not stored: %s", sent.Rejections[0].Reason)
	}
	return err
}
