package chargeback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gputally/gputally/internal/ledger"
	"github.com/gputally/gputally/internal/metrics"
	"github.com/gputally/gputally/internal/promapi"
)

// Without honor_labels, Prometheus puts this before a label that the target has too.
const exportedPrefix = "exported_"

// integrand is a gauge whose integral goes into a bill.
type integrand struct {
	metric  *metrics.Metric
	dollars bool // or else GPU-hours
	held    bool // whether held units are billed from it
}

// integrands returns the books, and for a bill by workload also what workloads hold.
func (h history) integrands() []integrand {
	if !slices.Contains(h.By, ByWorkload) {
		return []integrand{{metrics.GPUs, false, true}, {metrics.CostPerHour, true, true}}
	}
	return []integrand{
		{metrics.GPUs, false, false}, {metrics.CostPerHour, true, false},
		{metrics.WorkloadGPUs, false, true}, {metrics.WorkloadCostPerHour, true, true},
	}
}

// integrate adds a run to usage, and reports whether it had any series of the fleet.
func (h history) integrate(ctx context.Context, r run, usage map[Key]Usage) (found bool, err error) {
	for _, in := range h.integrands() {
		err := h.sum(ctx, in.metric, r.pieces(), func(labels map[string]string, integral float64) {
			found = true
			if used, billed := in.usageOf(labels, integral); billed && integral > 0 {
				key := h.keyOf(r.exporter, labels)
				usage[key] = usage[key].plus(used)
			}
		})
		if err != nil {
			return false, err
		}
	}
	return found, nil
}

// sum gives visit the integrals of a gauge over each run, in hours. A run that
// is too much for the server is taken in halves.
func (h history) sum(ctx context.Context, metric *metrics.Metric, runs []run, visit func(map[string]string, float64)) error {
	for _, r := range runs {
		err := h.sumRun(ctx, metric, r, visit)
		if errors.Is(err, promapi.ErrTooLarge) && len(r.scrapes) > 1 {
			err = h.sum(ctx, metric, r.halves(), visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h history) sumRun(ctx context.Context, metric *metrics.Metric, r run, visit func(map[string]string, float64)) error {
	// The range's ends fall between scrapes, where it matters not whether they are open.
	first, last := r.scrapes[0].at, r.scrapes[len(r.scrapes)-1].at
	slack := max(min(r.interval/4, time.Second).Truncate(time.Millisecond), time.Millisecond)
	query := fmt.Sprintf("sum by(%s) (sum_over_time(%s{%s}[%dms]))",
		strings.Join(h.groupLabels(metric), ","), metric, matchersOf(r.exporter.labels, metric.Labels), (last.Sub(first) + 2*slack).Milliseconds())
	all, err := h.query(ctx, query, last.Add(slack))
	if err != nil {
		return err
	}
	for _, series := range all {
		for _, sample := range series.Samples {
			if math.IsNaN(sample.Value) || math.IsInf(sample.Value, 0) {
				return fmt.Errorf("%s is not a number at some time %s; bill the periods before and after it", metric, r.Period)
			}
			visit(series.Labels, sample.Value/float64(len(r.scrapes))*r.Duration().Hours())
		}
	}
	return nil
}

func (h history) groupLabels(metric *metrics.Metric) []string {
	var labels []string
	for _, name := range metric.Labels {
		if name == "state" || name == "claim" || slices.Contains(h.By, Dimension(name)) {
			labels = append(labels, name, exportedPrefix+name)
		}
	}
	return labels
}

func (h history) keyOf(e *exporter, labels map[string]string) Key {
	return keyOf(func(d Dimension) string {
		if d == ByCluster && slices.Contains(h.By, d) {
			return e.labels[string(d)]
		}
		return ownLabel(labels, string(d))
	})
}

func ownLabel(labels map[string]string, name string) string {
	return cmp.Or(labels[exportedPrefix+name], labels[name])
}

// usageOf books an integral under its state. Unavailable units, and free ones that nobody reserves, are not billed.
func (in integrand) usageOf(labels map[string]string, integral float64) (used Usage, billed bool) {
	amount := Amount{GPUHours: integral}
	if in.dollars {
		amount = Amount{Dollars: integral}
	}
	switch ledger.State(ownLabel(labels, "state")) {
	case ledger.Active:
		return Usage{Active: amount}, in.held
	case ledger.Idle:
		return Usage{Idle: amount}, in.held
	case ledger.Unknown:
		return Usage{Unknown: amount}, in.held
	case ledger.Free:
		return Usage{Reserved: amount}, slices.Contains(ledger.BilledClaims, ledger.Claim(ownLabel(labels, "claim")))
	default:
		return Usage{}, false
	}
}
