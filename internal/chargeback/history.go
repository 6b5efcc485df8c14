package chargeback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/metrics"
	"github.com/gputally/gputally/internal/promapi"
)

// history is a Prometheus, with what is asked of it.
type history struct {
	client *promapi.Client
	Request
}

// bill takes each moment of a cluster from the exporter whose readings go back
// furthest, among those that could read Kubernetes.
func (h history) bill(ctx context.Context, period Period) (part, error) {
	const margin = 3 * longestInterval // shows the interval of the scrapes at the edges
	exporters, err := h.exporters(ctx, Period{period.From.Add(-margin), period.To.Add(margin)})
	if err != nil {
		return part{}, err
	}
	var runs []run
	for _, e := range exporters {
		runs = append(runs, e.runs()...)
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.scrapes[0].observedSince, b.scrapes[0].observedSince) })
	p := part{usage: map[Key]Usage{}, spans: map[string]*clusterSpans{}}
	for _, r := range runs {
		if inside := r.within(period); !inside.isEmpty() {
			if err := h.billRun(ctx, r.during(inside), &p); err != nil {
				return part{}, err
			}
		}
	}
	return p, nil
}

// billRun bills what no better run has.
func (h history) billRun(ctx context.Context, r run, p *part) error {
	cluster := r.exporter.labels[string(ByCluster)]
	if p.spans[cluster] == nil {
		p.spans[cluster] = &clusterSpans{}
	}
	spans := p.spans[cluster]
	if r.scrapes[0].down {
		spans.down = append(spans.down, r.Period)
		return nil
	}
	for _, open := range r.without(spans.billed) {
		found, err := h.integrate(ctx, r.during(open), p.usage)
		if err != nil {
			return err
		}
		if found {
			spans.billed, p.demo = append(spans.billed, open), p.demo || r.exporter.demo
		} else {
			spans.empty = append(spans.empty, open)
		}
	}
	return nil
}

// exporters returns every exporter that was scraped in a period, in a stable order.
func (h history) exporters(ctx context.Context, period Period) ([]*exporter, error) {
	// Only one of the three has a source label.
	selector := fmt.Sprintf(`{__name__=~"%s|%s|%s",source=~"%s|",%s}`,
		metrics.ObservedSince, metrics.SourceUp, metrics.DemoInfo, fleet.SourceKubernetes, h.Selector)
	all, err := h.samples(ctx, selector, period)
	if err != nil {
		return nil, err
	}
	byID, down := map[string]*exporter{}, map[string]map[int64]bool{}
	for _, series := range all {
		name := series.Labels["__name__"]
		delete(series.Labels, "__name__")
		delete(series.Labels, "source")
		id := matchersOf(series.Labels, nil)
		if byID[id] == nil {
			byID[id], down[id] = &exporter{labels: series.Labels}, map[int64]bool{}
		}
		e := byID[id]
		e.demo = e.demo || name == metrics.DemoInfo.Name
		for _, sample := range series.Samples {
			switch {
			case name == metrics.SourceUp.Name && sample.Value == 0:
				down[id][sample.Time.UnixMilli()] = true
			case name == metrics.ObservedSince.Name && (len(e.scrapes) == 0 || sample.Time.After(e.scrapes[len(e.scrapes)-1].at)):
				e.scrapes = append(e.scrapes, scrape{at: sample.Time, observedSince: sample.Value})
			}
		}
	}
	var exporters []*exporter
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		e := byID[id]
		for i := range e.scrapes {
			e.scrapes[i].down = down[id][e.scrapes[i].at.UnixMilli()]
		}
		exporters = append(exporters, e)
	}
	return exporters, nil
}

// samples returns the raw samples of a period. A series may come in several pieces, the oldest first.
func (h history) samples(ctx context.Context, selector string, period Period) ([]promapi.Series, error) {
	series, err := h.query(ctx, fmt.Sprintf("%s[%dms]", selector, period.Duration().Milliseconds()), period.To)
	if !errors.Is(err, promapi.ErrTooLarge) || period.Duration() < longestInterval {
		return series, err
	}
	middle := period.From.Add(period.Duration() / 2).Truncate(time.Millisecond)
	older, err := h.samples(ctx, selector, Period{period.From, middle})
	if err != nil {
		return nil, err
	}
	newer, err := h.samples(ctx, selector, Period{middle, period.To})
	return append(older, newer...), err
}

func (h history) query(ctx context.Context, query string, at time.Time) ([]promapi.Series, error) {
	result, err := h.client.Query(ctx, query, at)
	if err != nil {
		return nil, err
	}
	if result.Partial {
		return nil, fmt.Errorf("%s gave a partial answer, from which the bill would be too low; try again when all its stores answer: %.300q",
			h.client, strings.Join(result.Warnings, "; "))
	}
	return result.Series, nil
}

// matchersOf returns matchers for labels, but for those that a metric has of its own.
func matchersOf(labels map[string]string, own []string) string {
	var matchers strings.Builder
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if slices.Contains(own, name) {
			continue
		}
		format := "%s=%q,"
		if !model.LegacyValidation.IsValidLabelName(name) {
			format = "%q=%q,"
		}
		fmt.Fprintf(&matchers, format, name, labels[name])
	}
	return matchers.String()
}
