// Package promapi queries the HTTP API of Prometheus, Thanos, Mimir or
// VictoriaMetrics. It reads an answer series by series, so that a large one
// need not fit in memory.
package promapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	queryTimeout = 2 * time.Minute // Prometheus's own default
	longestGet   = 6000            // proxies commonly refuse a request line of over 8 KiB
)

// ErrTooLarge marks a query that was refused for its size. A smaller one may succeed.
var ErrTooLarge = errors.New("the query is too large")

// Client queries one server. It is safe for concurrent use.
type Client struct {
	base      *url.URL
	http      *http.Client
	maxAnswer int64
}

// New returns a client of the server at address, which may have a path prefix.
// httpConfigFile is empty, or holds Prometheus's HTTP client settings.
func New(address, httpConfigFile string) (*Client, error) {
	base, err := ParseURL(address)
	if err != nil {
		return nil, fmt.Errorf("the Prometheus address %w", err)
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api/v1")
	client, err := NewHTTPClient(httpConfigFile)
	if err != nil {
		return nil, err
	}
	return &Client{base: base, http: client, maxAnswer: 2 << 30}, nil
}

// String returns the server's address without credentials.
func (c *Client) String() string { return Redact(c.base) }

// Query evaluates a query at one time; the zero time means the server's present.
func (c *Client) Query(ctx context.Context, query string, at time.Time) (*Result, error) {
	var all []Series
	notes, err := c.Each(ctx, query, at, func(series *Series) {
		all = append(all, *series)
		*series = Series{}
	})
	if err != nil {
		return nil, err
	}
	return &Result{Series: all, Notes: notes}, nil
}

// Each is like Query, but hands each series to visit and keeps none. The series
// is valid only during that call, which may come before an error.
func (c *Client) Each(ctx context.Context, query string, at time.Time, visit func(*Series)) (Notes, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	response, err := c.send(ctx, instant(query, at))
	if err != nil {
		return Notes{}, fmt.Errorf("query %s: %w", c, WithoutURL(err))
	}
	defer response.Body.Close()
	notes, err := readAnswer(response, c.maxAnswer, visit)
	if err != nil {
		return Notes{}, fmt.Errorf("query %s: %w", c, err)
	}
	return notes, nil
}

// send prefers GET, which read-only proxies allow.
func (c *Client) send(ctx context.Context, form url.Values) (*http.Response, error) {
	target := c.base.JoinPath("api/v1/query")
	parameters := target.Query()
	maps.Copy(parameters, form)
	method, body := http.MethodPost, parameters.Encode()
	if len(body) <= longestGet {
		method, target.RawQuery, body = http.MethodGet, body, ""
	} else {
		body = form.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "gzip")
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return c.http.Do(request)
}

func instant(query string, at time.Time) url.Values {
	form := url.Values{"query": {query}}
	if !at.IsZero() {
		form.Set("time", strconv.FormatFloat(float64(at.UnixMilli())/1000, 'f', -1, 64))
	}
	return form
}
