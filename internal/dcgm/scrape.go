package dcgm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/gputally/gputally/internal/promapi"
)

const (
	defaultTimeout = 10 * time.Second

	// A round keeps mostBrisk scrapes going. One that takes longer than patience
	// gives up its place and goes on among the mostAtOnce, so that exporters that
	// hang hold up the others only briefly.
	mostBrisk  = 32
	mostAtOnce = 1024
	patience   = 100 * time.Millisecond
)

// ScrapeOptions say how to reach exporters.
type ScrapeOptions struct {
	HTTPConfigFile string        // Prometheus's HTTP client settings, if they need TLS or a password
	Timeout        time.Duration // for one page; 10 s by default
}

// target is one exporter.
type target struct {
	page
	open func(context.Context) (io.ReadCloser, error)
}

func get(ctx context.Context, client *http.Client, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, promapi.WithoutURL(err)
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4")
	response, err := client.Do(request)
	if err != nil {
		return nil, promapi.WithoutURL(err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, promapi.StatusError(response.StatusCode)
	}
	return response.Body, nil
}

// scrape reads one exporter into the window.
func (t *target) scrape(ctx context.Context, timeout time.Duration, read *batch, window *Window) Scrape {
	timeout = cmp.Or(timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := t.open(ctx)
	if err == nil {
		err = t.read(read, body)
		_ = body.Close()
	}
	switch {
	case err == nil:
		err = window.add(read)
	case !errors.Is(err, errTooLarge):
		// What arrived before the connection broke can still show work.
		read.distrustQuiet(window.options)
		_ = window.add(read)
		if ctx.Err() != nil {
			err = fmt.Errorf("no whole page within %s: %w", timeout, err)
		}
	}
	return Scrape{Node: t.node, Exporter: t.name, Err: err}
}

// fanOut runs scrape for each of count targets, starting them in order.
func fanOut(count int, scrape func(i int)) {
	var running sync.WaitGroup
	brisk, atOnce := make(chan struct{}, mostBrisk), make(chan struct{}, mostAtOnce)
	for i := range count {
		atOnce <- struct{}{}
		brisk <- struct{}{}
		running.Go(func() {
			overdue := time.AfterFunc(patience, func() { <-brisk })
			scrape(i)
			if overdue.Stop() {
				<-brisk
			}
			<-atOnce
		})
	}
	running.Wait()
}
