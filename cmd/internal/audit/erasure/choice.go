package erasure

import (
	"context"
	"fmt"
	"slices"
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

// candidates is a condition that leaves out most rows, and a test that has the last word.
type candidates struct {
	where  store.Condition
	chosen func(*schema.Record) bool
}

func (c *choice) candidates(ctx context.Context, view *store.View) (candidates, error) {
	// Bytes in quarantine may be no JSON, so neither keys nor patterns are sure to find them.
	quarantined := store.IsQuarantined()
	switch c.by {
	case order.ByRetention:
		return c.ages.candidates(), nil
	case order.ByText:
		// Producers whose name holds the text are chosen so that the receipt can report them.
		producers, err := view.Producers(ctx)
		named := slices.DeleteFunc(producers, func(name string) bool { return !c.hasText([]byte(name)) })
		return candidates{
			where:  store.AnyOf(store.MayContain(c.phrases...), quarantined, store.FromProducers(named)),
			chosen: func(record *schema.Record) bool { return c.hasText(record.Raw) || c.hasText([]byte(record.Producer)) },
		}, err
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
		where: store.AnyOf(store.FoundBy(keys), quarantined),
		chosen: func(record *schema.Record) bool {
			return (record.Role != schema.System || c.by == order.ByEvent) && slices.ContainsFunc(scopes, func(s *scope) bool { return s.covers(record) })
		},
	}
	if c.by == order.ByPrincipal {
		found.where = store.AnyOf(store.MayContain(c.phrases...), quarantined)
	}
	return found, nil
}
