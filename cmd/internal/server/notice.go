package server

import (
	"slices"

	"github.com/backtrail/backtrail/query/api"
)

// notify adds a notice to the answer, once for each kind. Call it before the first write.
// The commands, the pages, Grafana and the report show every notice.
func (c *call) notify(kind, message string) {
	if slices.ContainsFunc(c.notices, func(n api.Notice) bool { return n.Kind == kind }) {
		return
	}
	notice := api.Notice{Kind: kind, Message: message}
	c.notices = append(c.notices, notice)
	c.writer.Header().Add(api.NoticeHeader, notice.Header())
}
