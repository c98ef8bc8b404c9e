// Package client calls Backtrail's HTTP API.
//
// A refusal is an [*api.Error]. A list is an iterator, whose last item is an
// error unless the list is whole.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/query/api"
)

// Options says who is calling.
type Options struct {
	Token string
	// Tenant is the token's own if empty.
	Tenant string
	// HTTP is [http.DefaultClient] if nil.
	HTTP *http.Client
	// Unassessed, if set, is called before an answer that leaves out events
	// which the assessor has yet to take in.
	Unassessed func(ctx context.Context, events uint64)
	// Notice, if set, is called for each notice of an answer or a refusal, before that is returned.
	Notice func(ctx context.Context, notice api.Notice)
}

// Client is safe for concurrent use.
type Client struct {
	base    *url.URL
	options Options
}

// New returns a client of the server at an http:// or https:// URL.
func New(server string, options Options) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(server))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("the server %q is not a URL: write it as http://host:port or https://host:port", server)
	}
	options.Token = strings.TrimSpace(options.Token)
	options.HTTP = cmp.Or(options.HTTP, http.DefaultClient)
	return &Client{base: base, options: options}, nil
}

// request is one call. It can be sent again.
type request struct {
	method, path string
	// query is a struct with `query` tags, or nil.
	query any
	// body is sent as it is if it is a []byte, and otherwise as JSON unless it is nil.
	body   any
	header http.Header
}

func get(path string, query any) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, body: body}
}

// one returns the answer to a request.
func one[Answer any](ctx context.Context, c *Client, r request) (*Answer, error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	answer := new(Answer)
	if err := json.UnmarshalRead(body, answer); err != nil {
		return nil, c.unreadable(ctx, err)
	}
	return answer, nil
}

// open returns the body of a successful answer. It waits out a rate limit a few times.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		response, err := c.send(ctx, r)
		if err != nil {
			return nil, err
		}
		for _, header := range response.Header.Values(api.NoticeHeader) {
			if c.options.Notice != nil {
				c.options.Notice(ctx, api.ParseNotice(header))
			}
		}
		if response.StatusCode/100 == 2 {
			if events, _ := strconv.ParseUint(response.Header.Get(api.UnassessedHeader), 10, 64); events > 0 && c.options.Unassessed != nil {
				c.options.Unassessed(ctx, events)
			}
			return response.Body, nil
		}
		refusal := c.refusalOf(response)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusTooManyRequests || attempt == attempts {
			return nil, refusal
		}
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		select {
		case <-time.After(time.Duration(min(max(seconds, 1), 10)) * time.Second):
		case <-ctx.Done():
			return nil, refusal
		}
	}
}

func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	header := http.Header{}
	body, raw := r.body.([]byte)
	if !raw && r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, fmt.Errorf("write the request: %w", err)
		}
		header.Set("Content-Type", "application/json")
	}
	maps.Copy(header, r.header)
	if c.options.Token != "" {
		header.Set("Authorization", "Bearer "+c.options.Token)
	}
	if c.options.Tenant != "" {
		header.Set(api.TenantHeader, c.options.Tenant)
	}
	target := c.base.JoinPath(r.path)
	target.RawQuery = queryOf(r.query).Encode()
	message, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	message.Header = header
	response, err := c.options.HTTP.Do(message)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer from the Backtrail at %s: %w", c.base.Redacted(), failure.Err)
	}
	return response, err
}

func (c *Client) refusalOf(response *http.Response) *api.Error {
	const longest = 64 << 10
	refusal := new(api.Error)
	if err := json.UnmarshalRead(io.LimitReader(response.Body, longest), refusal); err != nil || refusal.Detail == "" {
		refusal.Detail = fmt.Sprintf("%s answered %s, and not as Backtrail would: check the server's URL", c.base.Redacted(), response.Status)
	}
	refusal.Status = response.StatusCode
	return refusal
}

func (c *Client) unreadable(ctx context.Context, err error) error {
	return fmt.Errorf("the answer from %s is incomplete or not Backtrail's: %w", c.base.Redacted(), cmp.Or(ctx.Err(), err))
}
