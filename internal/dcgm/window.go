// Package dcgm reads NVIDIA's dcgm-exporter, from its pods, from fixed
// addresses, from saved pages or through Prometheus, and sums up the readings in
// a Window. It has no clock: every time is passed in.
//
// Every source turns what it reads into a batch of points, card by card, and the
// window replays each card's points in order of time. So a page, a /federate
// dump and hours of history from Prometheus all pass through the same rules.
package dcgm

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

// Source is a place that telemetry comes from.
type Source interface {
	// Poll reads the source once into the window. The window's status and log
	// tell what went wrong; an error says that nothing could be read at all.
	// Calls must not overlap.
	Poll(ctx context.Context, snapshot *fleet.Snapshot, window *Window, now time.Time) error
}

// Options define idleness.
type Options struct {
	Window    time.Duration // how long a unit must be quiet
	Threshold float64       // the activity from which it is busy
}

func (o Options) isBusy(value float64) bool { return value >= o.Threshold && value > 0 }

// memory is how long something that is no longer reported is remembered.
func (o Options) memory() instant { return max(instant(o.Window), staleAfter) + staleAfter }

// Window holds the latest reading of every card and a summary of its past. It is
// safe for concurrent use.
type Window struct {
	options Options
	logger  *slog.Logger

	mutex         sync.Mutex
	nodes         map[string]*node
	observedSince instant
	lastRound     time.Time
	lag           instant // of the latest batch: while the past is replayed, it is not yet to be forgotten
	status        status
}

// NewWindow returns an empty window.
func NewWindow(options Options, logger *slog.Logger) *Window {
	return &Window{options: options, logger: logger, nodes: map[string]*node{}}
}

// AddPage takes a page as it was served at a time. With an empty node, the
// labels of each series say which of the snapshot's nodes it belongs to. Pages
// added for the same time make up one reading.
func (w *Window) AddPage(node string, text []byte, at time.Time, snapshot *fleet.Snapshot) {
	read := newBatch(&locator{snapshot: snapshot}, at)
	if err := (&page{name: "the page of " + node, node: node, limits: fleetLimits}).read(read, bytes.NewReader(text)); err != nil {
		w.finishRound(at, nil, err)
		return
	}
	if w.add(read); read.problem() == nil {
		w.finishRound(at, nil, nil)
	}
}

// round is one poll of a source of pages.
type round struct {
	window   *Window
	snapshot *fleet.Snapshot
	now      time.Time
}

// startRound dates a poll after the previous one even if the clock stands still,
// so that its pages replace the earlier ones and are not merged with them.
func (w *Window) startRound(snapshot *fleet.Snapshot, now time.Time) round {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if behind := w.lastRound.Sub(now); behind >= 0 && behind < time.Second {
		now = w.lastRound.Add(time.Nanosecond)
	}
	w.lastRound = now
	return round{w, snapshot, now}
}

// add takes in batches at one stroke.
func (w *Window) add(batches ...*batch) {
	for _, b := range batches {
		b.tidy()
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, b := range batches {
		w.take(b)
	}
}

func (w *Window) take(b *batch) {
	w.countMalformed(b)
	w.lag = instant(b.lag)
	for _, read := range b.cards {
		n := w.nodes[read.node]
		if n == nil {
			n = &node{}
			w.nodes[strings.Clone(read.node)] = n
		}
		n.setClock(b.now)
		if c := n.card(read.cardKey); c != nil {
			c.take(read, w.options)
			w.observe(read.points[0].at)
		}
	}
}

func (w *Window) observe(at instant) {
	if w.observedSince == never || at < w.observedSince {
		w.observedSince = at
	}
}

// Telemetry returns the readings as of now, and forgets what has left the window.
func (w *Window) Telemetry(now time.Time) *fleet.Telemetry {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	at := instantOf(now)
	w.observe(at)
	telemetry := &fleet.Telemetry{
		Nodes:         make(map[string][]*fleet.Reading, len(w.nodes)),
		Window:        w.options.Window,
		ObservedSince: w.observedSince.time(),
		Status:        w.status.read(now),
	}
	for name, n := range w.nodes {
		if instantOf(n.clock)-at > staleAfter {
			n.rewind(now)
		}
		if n.forget(at - w.lag - w.options.memory()); len(n.cards) == 0 {
			delete(w.nodes, name)
		} else {
			telemetry.Nodes[name] = n.read(at, w.options)
		}
	}
	return telemetry
}
