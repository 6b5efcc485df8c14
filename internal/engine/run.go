package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gputally/gputally/internal/dcgm"
	"github.com/gputally/gputally/internal/fleet"
)

const (
	// shortestStep bounds the work that a busy cluster can cause. With the time
	// that a step takes, a change shows within 5 seconds.
	shortestStep = 4400 * time.Millisecond
	// longestStep keeps ages, counters and staleness moving while nothing changes.
	longestStep = 15 * time.Second
	// firstReadingsWait is how long the first page waits for telemetry. Without
	// that wait every restart would show the fleet as unknown for a moment. Only
	// a large refill from Prometheus takes more than seconds.
	firstReadingsWait = 2 * time.Minute
	// syncCheck is how often a cluster that has not been read yet is looked at.
	syncCheck = 100 * time.Millisecond
)

// Schedule says when Run does what.
type Schedule struct {
	Now       func() time.Time
	Telemetry dcgm.Source // nil for none
	Interval  time.Duration
	AfterStep func() // may be nil
}

// Run polls telemetry and recomputes the page on every change, until ctx ends.
func (e *Engine) Run(ctx context.Context, s Schedule) {
	var latest atomic.Pointer[fleet.Snapshot]
	for latest.Store(e.Snapshot()); latest.Load() == nil; latest.Store(e.Snapshot()) {
		e.publish(nil)
		if !sleep(ctx, syncCheck, nil) {
			return
		}
	}

	polled := make(chan struct{}, 1)
	if s.Telemetry != nil {
		var poller sync.WaitGroup
		defer poller.Wait()
		poller.Go(func() { e.poll(ctx, s, &latest, polled) })
		e.publish(nil)
		sleep(ctx, firstReadingsWait, polled)
	}

	for ctx.Err() == nil {
		rested := time.After(shortestStep)
		snapshot := e.Snapshot()
		latest.Store(&fleet.Snapshot{Nodes: snapshot.Nodes}) // all that a poll needs
		e.publish(e.Compute(snapshot, s.Now()))
		if s.AfterStep != nil {
			s.AfterStep()
		}

		select {
		case <-rested:
			e.awaitChange(ctx, polled)
		case <-ctx.Done():
		}
	}
}

func (e *Engine) poll(ctx context.Context, s Schedule, latest *atomic.Pointer[fleet.Snapshot], polled chan<- struct{}) {
	ticker := time.NewTicker(s.Interval)
	defer ticker.Stop()
	for {
		// The source logs what goes wrong, and the window's status shows it.
		if err := s.Telemetry.Poll(ctx, latest.Load(), e.Window, s.Now()); err != nil {
			e.Logger.Debug("Telemetry is incomplete", "err", err)
		}
		select {
		case polled <- struct{}{}:
		default:
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) awaitChange(ctx context.Context, polled <-chan struct{}) {
	select {
	case <-polled:
	case <-e.Store.Changed():
	case <-e.Prices.Reloaded():
	case <-time.After(longestStep - shortestStep):
	case <-ctx.Done():
	}
}

// sleep waits for a time or until it is woken, and reports whether ctx is still live.
func sleep(ctx context.Context, most time.Duration, wake <-chan struct{}) bool {
	select {
	case <-wake:
	case <-time.After(most):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
