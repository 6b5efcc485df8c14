package dcgm

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gputally/gputally/internal/fleet"
)

const interval = 15 * time.Second

var start = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// rig is a window under a fake clock.
type rig struct {
	*Window
	t   *testing.T
	now time.Time
}

func newRig(t *testing.T, window time.Duration) *rig {
	return &rig{Window: NewWindow(Options{Window: window, Threshold: 0.01}, slog.New(slog.DiscardHandler)), t: t, now: start}
}

// lines expands a shorthand: `GPU_UTIL 60` is that field of card 0, and
// `GPU_UTIL{pod="a"} 60` adds labels, which overrule the card's.
func lines(short ...string) string {
	var page strings.Builder
	for _, line := range short {
		name, labels, labelled := strings.Cut(line, "{")
		labels, value, _ := strings.Cut(labels, "} ")
		if labelled {
			labels += ","
		} else {
			name, value, _ = strings.Cut(line, " ")
		}
		if _, ok := spellings["DCGM_FI_PROF_"+name]; ok {
			name = "PROF_" + name
		} else {
			name = "DEV_" + name
		}
		fmt.Fprintf(&page, "DCGM_FI_%s{%sgpu=\"0\",UUID=\"GPU-0\",modelName=\"Tesla T4\"} %s\n", name, labels, value)
	}
	return page.String()
}

// add serves a page of node n now.
func (r *rig) add(short ...string) { r.AddPage("n", []byte(lines(short...)), r.now, nil) }

// serve serves the same page at each interval after now, for a while.
func (r *rig) serve(while time.Duration, short ...string) {
	r.repeat(while, func() { r.add(short...) })
}

func (r *rig) repeat(while time.Duration, round func()) {
	for range while / interval {
		r.wait(interval)
		round()
	}
}

func (r *rig) wait(while time.Duration) { r.now = r.now.Add(while) }

func (r *rig) cards(node string) []*fleet.Reading { return r.Telemetry(r.now).Nodes[node] }

// card returns the only card of node n.
func (r *rig) card() *fleet.Reading {
	r.t.Helper()
	cards := r.cards("n")
	if len(cards) != 1 {
		r.t.Fatalf("at %s the node has %d cards, want 1", r.now.Sub(start), len(cards))
	}
	return cards[0]
}

// state judges a unit that has long been held, as the ledger does.
func (r *rig) state(u *fleet.Usage) string {
	from := r.now.Add(-r.options.Window)
	switch h := u.History; {
	case u.Busy || r.options.Window > 0 && h.LastBusy.After(from):
		return "active"
	case r.options.Window == 0 && u.Quiet(), r.options.Window > 0 && !h.CoveredSince.IsZero() && !h.CoveredSince.After(from):
		return "idle"
	}
	return "unknown"
}

// nodeState is the state of a node's first card.
func (r *rig) nodeState(node string) string {
	if cards := r.cards(node); len(cards) > 0 {
		return r.state(&cards[0].Usage)
	}
	return "unknown"
}

func (r *rig) expect(want string) {
	r.t.Helper()
	if got := r.nodeState("n"); got != want {
		r.t.Fatalf("at %s the card is %s, want %s", r.now.Sub(start), got, want)
	}
}

func (r *rig) status() *fleet.SourceStatus { return r.Telemetry(r.now).Status }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func errorHas(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
