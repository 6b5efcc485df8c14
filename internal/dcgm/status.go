package dcgm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

// logEvery spaces out warnings that every round would repeat.
const logEvery = 10 * time.Minute

// Scrape is the outcome of the latest attempt to read one exporter.
type Scrape struct {
	Node     string // empty where the exporter is not tied to one
	Exporter string // namespace/pod, a file, or an address without its credentials
	Err      error
}

// Served is what a node's telemetry holds.
type Served struct {
	// Fields lists those with a reading, each under its name up to exporter 4.8
	// however it was spelled.
	Fields    []string
	PodLabels bool // a pod other than the exporter's own has been named
}

// status is how reading has gone.
type status struct {
	lastSuccess time.Time
	problem     string // of the latest round
	malformed   int64
	scrapes     []Scrape

	malformedLogged, failuresLogged time.Time
}

func (s *status) read(now time.Time) *fleet.SourceStatus {
	problem := s.problem
	if problem == "" && now.Sub(s.lastSuccess).Abs() > fleet.StaleAfter {
		problem = "no telemetry has been read in the last 2 minutes"
	}
	return &fleet.SourceStatus{
		Source:      fleet.SourceDCGM,
		Up:          problem == "",
		LastSuccess: s.lastSuccess,
		Malformed:   s.malformed,
		Problem:     problem,
	}
}

// due reports whether it is time to repeat a warning, and if so notes it.
func due(logged *time.Time, now time.Time) bool {
	if now.Sub(*logged).Abs() < logEvery {
		return false
	}
	*logged = now
	return true
}

func (w *Window) countMalformed(b *batch) {
	w.status.malformed += b.malformed
	if b.malformed > 0 && due(&w.status.malformedLogged, b.now) {
		w.logger.Warn("Skipped malformed lines of telemetry", "count", b.malformed, "first", b.firstMalformed)
	}
}

// finishRound records how a poll went. A problem marks the whole source as down.
func (w *Window) finishRound(now time.Time, scrapes []Scrape, problem error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	s := &w.status
	wasDown := s.problem != ""
	s.scrapes = scrapes
	if problem != nil {
		s.problem = problem.Error()
		if due(&s.failuresLogged, now) || !wasDown {
			w.logger.Warn("Cannot read telemetry", "err", problem)
		}
		return
	}
	s.problem, s.lastSuccess = "", now
	if wasDown {
		w.logger.Info("Telemetry can be read again")
	}
	if failed := failures(scrapes); len(failed) > 0 && due(&s.failuresLogged, now) {
		w.logger.Warn("Cannot read some exporters", "count", len(failed), "first", failed[0].Exporter, "err", failed[0].Err)
	}
}

func failures(scrapes []Scrape) []Scrape {
	var failed []Scrape
	for _, scrape := range scrapes {
		if scrape.Err != nil {
			failed = append(failed, scrape)
		}
	}
	return failed
}

// Scrapes returns the outcome for each exporter of the latest poll.
func (w *Window) Scrapes() []Scrape {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.status.scrapes)
}

// Served returns, by node, what the latest readings hold.
func (w *Window) Served() map[string]Served {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	all := make(map[string]Served, len(w.nodes))
	for name, n := range w.nodes {
		var served Served
		for f := range fieldCount {
			if slices.ContainsFunc(n.cards, func(c *card) bool { return c.serves(f) }) {
				served.Fields = append(served.Fields, fields[f].name)
			}
		}
		for _, c := range n.cards {
			c.eachUnit(func(u *usage) {
				served.PodLabels = served.PodLabels || slices.ContainsFunc(u.holders, func(h holder) bool { return !namesExporter(h.pod) })
			})
		}
		all[name] = served
	}
	return all
}

func (c *card) serves(f field) bool {
	var at instant
	switch {
	case f == xid:
		at = c.xids.latest.at
	case f >= usageFields:
		at = c.sample(f).at
	default:
		c.eachUnit(func(u *usage) { at = max(at, u.samples[f].at) })
	}
	return c.seen-at <= staleAfter
}

// noteProblem marks the source as down for a reason that the caller reports.
func (w *Window) noteProblem(scrapes []Scrape, problem error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.status.scrapes, w.status.problem = scrapes, problem.Error()
}

// allFailed returns an error if there were exporters and none could be read.
func allFailed(scrapes []Scrape) error {
	switch failed := failures(scrapes); {
	case len(failed) == 0 || len(failed) < len(scrapes):
		return nil
	case len(failed) == 1:
		return fmt.Errorf("%s: %w", failed[0].Exporter, failed[0].Err)
	default:
		return fmt.Errorf("none of %d exporters can be read; %s: %w", len(failed), failed[0].Exporter, failed[0].Err)
	}
}

// finishLive is finishRound for a source that a shutdown can interrupt, which is
// no news about the source. It returns the poll's error.
func (w *Window) finishLive(ctx context.Context, now time.Time, scrapes []Scrape, problem error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	w.finishRound(now, scrapes, problem)
	return problem
}
