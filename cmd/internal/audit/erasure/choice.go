package erasure

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/backtrail/backtrail/cmd/internal/stack/config"
	"github.com/backtrail/backtrail/internal/ledger/order"
	"github.com/backtrail/backtrail/internal/store"
	"github.com/backtrail/backtrail/internal/store/phrase"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// choice is a valid request's way of choosing events.
type choice struct {
	by     order.Selector
	whole  bool
	values []string
	// phrases are the texts, or the principals, which also narrow the scan.
	phrases []*phrase.Phrase
	ages    ages
}

func newChoice(request api.EraseRequest, retention config.Retention, now time.Time) (*choice, error) {
	c, ways := &choice{whole: request.Whole, ages: ages{retention, now}}, 0
	for by, values := range map[order.Selector][]string{
		order.ByEvent: request.Events, order.BySession: request.Sessions, order.ByPrincipal: request.Principals, order.ByText: request.Texts,
	} {
		if len(values) > 0 {
			c.by, c.values, ways = by, values, ways+1
		}
	}
	if request.Expired {
		c.by, ways = order.ByRetention, ways+1
	}
	switch {
	case ways != 1:
		return nil, RequestError("choose the events in exactly one way: by event, session, principal or text, or those that have expired")
	case slices.ContainsFunc(c.values, blank):
		return nil, RequestError(fmt.Sprintf("the %s to erase is empty", c.by))
	case request.Expired && c.ages.shortest() == 0:
		return nil, RequestError("nothing expires, because retention is off: set retention.default, or an age for a data class")
	case request.Expired && request.Whole:
		return nil, RequestError("retention keeps envelopes, so expired events cannot be erased whole")
	}
	if c.by == order.ByText || c.by == order.ByPrincipal {
		for _, value := range c.values {
			text, err := phrase.New(value)
			if err != nil {
				return nil, RequestError(err.Error())
			}
			c.phrases = append(c.phrases, text)
		}
	}
	if c.by == order.ByText && c.hasText([]byte(request.Reason)) {
		return nil, RequestError("the reason holds the text to erase, and would put it back into the ledger: word it another way")
	}
	if request.DryRun {
		return c, nil
	}
	return c, checkReason(request.Reason)
}

func (c *choice) hasText(content []byte) bool {
	return slices.ContainsFunc(c.phrases, func(text *phrase.Phrase) bool { return text.In(content) })
}

// candidates is a condition in SQL that leaves out most rows, and a test that has the last word.
type candidates struct {
	where  string
	args   []any
	chosen func(*schema.Record) bool
}

func (c *choice) candidates(ctx context.Context, view *store.View) (candidates, error) {
	// Bytes in quarantine may be no JSON, so neither keys nor patterns are sure to find them.
	const quarantine = "quarantine != ''"
	switch c.by {
	case order.ByRetention:
		return c.ages.candidates(), nil
	case order.ByText:
		return candidates{
			where: c.patterns() + " OR " + quarantine + " OR producer IN named", args: c.patternArgs(),
			chosen: func(record *schema.Record) bool { return c.hasText(record.Raw) || c.hasText([]byte(record.Producer)) },
		}.withProducers(ctx, view, c)
	}
	var scopes []*scope
	var keys []uint64
	for _, value := range c.values {
		asked := map[order.Selector]order.Scope{order.ByEvent: {Event: value}, order.BySession: {Session: value}, order.ByPrincipal: {Principal: value}}[c.by]
		s, err := openScope(ctx, view, asked)
		if err != nil {
			return candidates{}, err
		}
		scopes, keys = append(scopes, s), append(keys, s.keys()...)
	}
	found := candidates{
		where: "position IN (SELECT position FROM lookup WHERE key IN wanted) OR " + quarantine, args: []any{store.Numbers("wanted", keys)},
		chosen: func(record *schema.Record) bool {
			return (record.Role != schema.System || c.by == order.ByEvent) && slices.ContainsFunc(scopes, func(s *scope) bool { return s.covers(record) })
		},
	}
	if c.by == order.ByPrincipal {
		found.where, found.args = c.patterns()+" OR "+quarantine, c.patternArgs()
	}
	return found, nil
}

// mostPatterns keeps a query's text under its cap. With more, every row is read.
const mostPatterns = 8

func (c *choice) patterns() string {
	if len(c.phrases) > mostPatterns {
		return "true"
	}
	return strings.Join(slices.Repeat([]string{"match(raw, ?)"}, len(c.phrases)), " OR ")
}

func (c *choice) patternArgs() (args []any) {
	for i := 0; i < len(c.phrases) && len(c.phrases) <= mostPatterns; i++ {
		args = append(args, c.phrases[i].Pattern())
	}
	return args
}

// withProducers adds the set of the producers whose name holds the text, so that the receipt can own up to them.
func (found candidates) withProducers(ctx context.Context, view *store.View, c *choice) (candidates, error) {
	var named []string
	err := view.Query(ctx, func(row store.Scanner) error {
		var producer string
		err := row.Scan(&producer)
		if c.hasText([]byte(producer)) {
			named = append(named, producer)
		}
		return err
	}, "SELECT DISTINCT producer FROM events")
	found.args = append(found.args, store.Strings("named", named))
	return found, err
}
