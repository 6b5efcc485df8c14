package testenv

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
)

const (
	// patience is generous because it is only spent when a test fails.
	patience     = 2 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// Eventually calls check until it returns nil, and fails the test with the last
// error if two minutes pass first.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	Within(tb, patience, check)
}

// Within is Eventually with a limit of the caller's.
func Within(tb testing.TB, limit time.Duration, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(limit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			tb.Fatalf("after %s: %v", limit, err)
		}
		time.Sleep(pollInterval)
	}
}

// Get returns the body at a URL. A status outside 2xx is an error.
func Get(url string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	body, err := send(http.DefaultClient, req)
	return string(body), err
}

// statusError is an HTTP answer outside 2xx.
type statusError struct {
	code    int
	request string
	body    []byte
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s: status %d: %s", e.request, e.code, e.body)
}

func send(client *http.Client, req *http.Request) ([]byte, error) {
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode/100 != 2 {
		err = &statusError{code: resp.StatusCode, request: req.Method + " " + req.URL.Path, body: body}
	}
	return body, err
}
