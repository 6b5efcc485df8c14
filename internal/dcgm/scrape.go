package dcgm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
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
	request.Header.Set("User-Agent", promapi.UserAgent)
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

// scrape reads the exporters of one node, or a single one. The window gets their
// pages together, since each may have fields that another lacks.
func scrape(ctx context.Context, targets []target, timeout time.Duration, r round) []Scrape {
	scrapes, batches := make([]Scrape, len(targets)), make([]*batch, len(targets))
	for i, t := range targets {
		batches[i] = newBatch(&locator{snapshot: r.snapshot}, r.now)
		scrapes[i] = Scrape{Node: t.node, Exporter: t.name, Err: t.fetch(ctx, cmp.Or(timeout, defaultTimeout), batches[i])}
		switch err := scrapes[i].Err; {
		case errors.Is(err, errTooLarge):
			clear(batches[i].cards)
		case err != nil:
			// What arrived before the connection broke can still show work.
			batches[i].distrustQuiet(r.window.options)
		}
	}
	r.window.add(batches...)
	for i := range scrapes {
		scrapes[i].Err = cmp.Or(scrapes[i].Err, batches[i].problem())
		batches[i].release()
	}
	return scrapes
}

func (t *target) fetch(ctx context.Context, timeout time.Duration, into *batch) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := t.open(ctx)
	if err == nil {
		err = t.read(into, body)
		_ = body.Close()
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no whole page within %s: %w", timeout, err)
	}
	return err
}

// fanOut makes count calls side by side, starting them in order, and joins what they return.
func fanOut(count int, call func(i int) []Scrape) []Scrape {
	results := make([][]Scrape, count)
	var running sync.WaitGroup
	brisk, atOnce := make(chan struct{}, mostBrisk), make(chan struct{}, mostAtOnce)
	for i := range count {
		atOnce <- struct{}{}
		brisk <- struct{}{}
		running.Go(func() {
			overdue := time.AfterFunc(patience, func() { <-brisk })
			results[i] = call(i)
			if overdue.Stop() {
				<-brisk
			}
			<-atOnce
		})
	}
	running.Wait()
	return slices.Concat(results...)
}
