package dcgm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/promapi"
)

// A refill goes back as far as refillSamples reach, in pieces of about
// pieceSamples, if each series is scraped every usualScrape.
const (
	refillSamples = 10_000_000
	pieceSamples  = 1_000_000
	usualScrape   = 15 * time.Second
	longestRefill = 24 * time.Hour
	longestPiece  = 2 * time.Hour
	shortestPiece = 10 * time.Second
	stayShrunk    = time.Hour
)

// Prometheus reads the DCGM series that a Prometheus-compatible store holds. It
// asks for raw samples, since an instant query would date a sample of five
// minutes ago as new.
type Prometheus struct {
	client   *promapi.Client
	matchers string

	readUntil time.Time     // zero before the first answer
	reach     time.Duration // of a refill; 0 until the series have been counted
	planned   querySize
	size      querySize // smaller than planned for a while after the store has refused a query
	shrunk    time.Time
}

// querySize is the most that one query asks for.
type querySize struct {
	span  time.Duration
	names int
}

// NewPrometheus returns a source of the series that match a selector, which may
// be empty. Its first poll refills the window.
func NewPrometheus(client *promapi.Client, selector string) (*Prometheus, error) {
	matchers, err := promapi.ParseSelector(selector)
	if err != nil {
		return nil, err
	}
	return &Prometheus{client: client, matchers: matchers}, nil
}

// Poll implements Source. A partial answer is no error, but marks the source as down.
func (s *Prometheus) Poll(ctx context.Context, snapshot *fleet.Snapshot, window *Window, now time.Time) error {
	round := &prometheusRound{Prometheus: s, window: window, locator: &locator{snapshot: snapshot}, now: now}
	err := round.read(ctx)
	problem := err
	if err == nil {
		problem = round.problem(snapshot)
	}
	_ = window.finishLive(ctx, now, []Scrape{{Exporter: s.client.String(), Err: problem}}, problem)
	return err
}

// prometheusRound is one poll.
type prometheusRound struct {
	*Prometheus
	window  *Window
	locator *locator
	now     time.Time

	fresh   bool  // a piece held a present reading
	empty   error // why the latest did not
	partial bool
	warning string
}

func (r *prometheusRound) read(ctx context.Context) error {
	if err := r.checkClock(ctx); err != nil {
		return err
	}
	if err := r.plan(ctx); err != nil {
		return err
	}
	if r.now.Sub(r.shrunk).Abs() > stayShrunk {
		r.size = r.planned
	}
	// Samples can arrive late, so each poll reads the end of the previous one again.
	from := r.readUntil.Add(-fleet.StaleAfter)
	if earliest := r.now.Add(-r.reach); from.Before(earliest) {
		from = earliest
	}
	// Of the more distant past, only the fields that make up the history matter.
	if present := r.now.Add(-fleet.StaleAfter); present.Sub(from) > fleet.StaleAfter {
		if err := r.readSpan(ctx, seriesNames(field.hasPast), from, present); err != nil {
			return err
		}
		from = present
	}
	return r.readSpan(ctx, seriesNames(func(field) bool { return true }), from, r.now)
}

// checkClock stops a clock that has jumped back from reading the past as the
// present, unless the store's clock agrees with it.
func (r *prometheusRound) checkClock(ctx context.Context) error {
	if r.readUntil.Sub(r.now) <= clockSlack {
		return nil
	}
	result, err := r.client.Query(ctx, "vector(time())", time.Time{})
	if err != nil {
		return err
	}
	for _, series := range result.Series {
		for _, sample := range series.Samples {
			if lag := time.Unix(int64(sample.Value), 0).Sub(r.now); lag > fleet.StaleAfter {
				return fmt.Errorf("this machine's clock has jumped back, and is %s behind that of %s", lag.Round(time.Second), r.client)
			}
		}
	}
	r.readUntil = r.now
	return nil
}

// plan sizes the refill by the number of series, once.
func (r *prometheusRound) plan(ctx context.Context) error {
	if r.reach > 0 {
		return nil
	}
	count := 1.0
	result, err := r.client.Query(ctx, "count("+r.selector(seriesNames(field.hasPast))+")", r.now)
	switch {
	case errors.Is(err, promapi.ErrTooLarge):
		count = refillSamples
	case err != nil:
		return err
	case len(result.Series) > 0 && len(result.Series[0].Samples) > 0 && result.Series[0].Samples[0].Value > 1:
		count = result.Series[0].Samples[0].Value
	}
	spanOf := func(samples float64) time.Duration { return time.Duration(samples/count) * usualScrape }
	r.planned = querySize{min(max(spanOf(pieceSamples), 2*fleet.StaleAfter), longestPiece), len(spellings)}
	r.reach = fleet.StaleAfter
	if options := r.window.options; options.Window > 0 {
		r.reach = max(min(spanOf(refillSamples), longestRefill), time.Duration(options.memory()))
	}
	return nil
}

// readSpan reads the samples after from and up to until, oldest piece first.
func (r *prometheusRound) readSpan(ctx context.Context, names []string, from, until time.Time) error {
	for from.Before(until) {
		end := from.Add(min(r.size.span, until.Sub(from)))
		err := r.readPiece(ctx, names, from, end)
		if errors.Is(err, promapi.ErrTooLarge) && r.shrink(end.Sub(from), len(names)) {
			continue
		}
		if err != nil {
			return err
		}
		if from = end; end.After(r.readUntil) {
			r.readUntil = end
		}
	}
	return nil
}

// shrink makes queries smaller than one that was refused, if they can be.
func (r *prometheusRound) shrink(span time.Duration, names int) bool {
	names, r.shrunk = min(names, r.size.names), r.now
	switch {
	case span > 2*fleet.StaleAfter || names == 1 && span > shortestPiece:
		r.size.span = span / 2
	case names > 1:
		r.size.names = names / 2
	default:
		r.size = r.planned
		return false
	}
	return true
}

func (r *prometheusRound) readPiece(ctx context.Context, names []string, from, until time.Time) error {
	read, partial := newBatch(r.locator, r.now), false
	known := map[labels]*series{}
	for some := range slices.Chunk(names, r.size.names) {
		query := fmt.Sprintf("%s[%dms]", r.selector(some), until.Sub(from).Milliseconds()+1)
		notes, err := r.client.Each(ctx, query, until, func(series *promapi.Series) { addSeries(read, series, known) })
		if err != nil {
			return err
		}
		if notes.Partial {
			partial, r.partial, r.warning = true, true, strings.Join(notes.Warnings, "; ")
		}
	}
	if partial {
		read.distrustQuiet(r.window.options)
	}
	read.lag = r.now.Sub(until)
	r.window.add(read)
	r.empty = read.problem()
	r.fresh = r.fresh || r.empty == nil
	return nil
}

func (r *prometheusRound) problem(snapshot *fleet.Snapshot) error {
	switch {
	case r.partial:
		return fmt.Errorf("%s gave a partial answer, which can show work but not rest: %.300q", r.client, r.warning)
	case !r.fresh && (snapshot == nil || slices.ContainsFunc(snapshot.Nodes, (*fleet.Node).HasGPUs)):
		return fmt.Errorf("%s: %w; check that it scrapes dcgm-exporter, and --prometheus.selector", r.client, r.empty)
	}
	return nil
}

func (s *Prometheus) selector(names []string) string {
	return "{" + strings.TrimSuffix(`__name__=~"`+strings.Join(names, "|")+`",`+s.matchers, ",") + "}"
}

func seriesNames(wanted func(field) bool) []string {
	var names []string
	for name, meaning := range spellings {
		if wanted(meaning.field) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func addSeries(into *batch, answer *promapi.Series, known map[labels]*series) {
	meaning, wanted := spellings[answer.Labels["__name__"]]
	if !wanted || len(answer.Samples) == 0 {
		return
	}
	var read labels
	for name, value := range answer.Labels {
		read.set(name, value, false)
	}
	from, ok := known[read]
	if !ok {
		from = into.newSeries(&read, "")
		known[read] = from
	}
	if from == nil {
		return
	}
	samples := answer.Samples
	if !meaning.field.hasPast() {
		samples = samples[len(samples)-1:]
	}
	for _, sample := range samples {
		into.add(from, meaning, sample.Value, instantOfMillis(sample.Time.UnixMilli()))
	}
}
