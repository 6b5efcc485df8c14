package chargeback

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gputally/gputally/internal/metrics"
)

// The history is that of two clusters in June 2025. Times count from its start.
const (
	day   = 24 * time.Hour
	month = 30 * day
)

var june = time.Date(2025, time.June, 1, 0, 0, 0, 0, time.UTC)

type span struct{ from, to time.Duration }

func (s span) has(at time.Duration) bool { return at >= s.from && at < s.to }

var (
	priceChange = 12 * day
	eastOutage  = span{22 * day, 22*day + 12*time.Hour} // of Prometheus
	eastCutOff  = span{17 * day, 17*day + 6*time.Hour}  // one replica loses Kubernetes, and the other stands in
	westCutOff  = span{25 * day, 25*day + 6*time.Hour}  // the only replica does
	westStart   = 3 * day
	westRestart = span{5 * day, 5*day + 20*time.Minute}
)

// holding is some GPUs in one state.
type holding struct {
	project, pool, model, workload, state, claim string
	gpus, rate                                   float64
}

// truth is what a cluster really has at a time.
func truth(cluster string, at time.Duration) []holding {
	if cluster == "west" {
		return []holding{
			{"ads", "batch", "T4", "train", "active", "", 4, 0.526},
			{"=lab", "", "T4", "probe", "unknown", "", 0.25, 0.526},
			{"=lab", "lab", "T4", "", "free", "dedicated", 2, 0.526},
		}
	}
	rate, notebook := 6.88, "idle"
	if at >= priceChange {
		rate = 5
	}
	if at%(2*time.Hour) < 20*time.Minute {
		notebook = "active"
	}
	return []holding{
		{"ads", "batch", "H100", "train", "active", "", 8, rate},
		{"search", "dev", "H100", "notebook", notebook, "", 2, rate},
		{"search", "dev", "H100", "", "free", "guarantee", 4, rate},
		{"ads", "batch", "H100", "", "free", "deserved", 3, rate},
		{"", "", "H100", "", "free", "", 5, rate},
		{"", "", "H100", "", "unavailable", "", 8, rate},
	}
}

// billable reports whether an exporter knew the truth at a time.
func billable(cluster string, at time.Duration) bool {
	if cluster == "west" {
		return at >= westStart && !westRestart.has(at) && !westCutOff.has(at)
	}
	return !eastOutage.has(at)
}

// process is a stretch in the life of an exporter.
type process struct {
	cluster, instance string
	started           time.Duration
	scraped           span
	every             time.Duration
	cutOff            span
	trusted           span // outside this it is not the one to bill from, and is wrong on purpose
}

func processes() []process {
	always := span{-day, month + day}
	upgrade := 10*day + 12*time.Hour
	return []process{
		{"east", "a", -day, span{-time.Hour, upgrade}, 2 * time.Minute, span{}, always},
		{"east", "b", 10 * day, span{10 * day, eastOutage.from}, 2 * time.Minute, eastCutOff, span{upgrade, month}},
		{"east", "b", 10 * day, span{eastOutage.to, month + time.Hour}, 2 * time.Minute, span{}, always},
		{"east", "c", 15 * day, span{15 * day, 20 * day}, 2 * time.Minute, span{}, eastCutOff},
		{"west", "a", westStart, span{westStart, westRestart.from}, 5 * time.Minute, span{}, always},
		{"west", "a", westRestart.to, span{westRestart.to, 14*day + 7*time.Hour}, 5 * time.Minute, span{}, always},
		{"west", "a", westRestart.to, span{14*day + 7*time.Hour, 15 * day}, time.Minute, span{}, always},
		{"west", "a", westRestart.to, span{15 * day, month + time.Hour}, 5 * time.Minute, westCutOff, always},
	}
}

// openMetrics returns the history. Like any backfill it has no staleness
// markers, so a series that ends stays visible to queries for five minutes.
func openMetrics() string {
	series := map[string]*bytes.Buffer{}
	for _, p := range processes() {
		for at := p.scraped.from; at < p.scraped.to; at += p.every {
			for name, value := range p.page(at) {
				if series[name] == nil {
					series[name] = &bytes.Buffer{}
				}
				fmt.Fprintf(series[name], "%s %v %d\n", name, value, june.Add(at).Unix())
			}
		}
	}
	var all bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(series)) {
		all.Write(series[name].Bytes())
	}
	return all.String() + "# EOF\n"
}

func (p process) page(at time.Duration) map[string]float64 {
	target, namespace := fmt.Sprintf("cluster=%q,instance=%q", p.cluster, p.instance), "namespace"
	if p.cluster == "west" { // scraped without honor_labels
		target, namespace = target+`,namespace="monitoring"`, "exported_namespace"
	}
	page := map[string]float64{}
	add := func(metric *metrics.Metric, labels string, value float64) {
		page[metric.Name+"{"+target+labels+"}"] += value
	}
	add(metrics.ObservedSince, "", float64(june.Add(p.started).Unix()))
	up := 1.0
	if p.cutOff.has(at) {
		up = 0
	}
	add(metrics.SourceUp, `,source="kubernetes"`, up)
	for _, h := range truth(p.cluster, at) {
		if up == 0 || !p.trusted.has(at) {
			h.gpus *= 3
		}
		labels := fmt.Sprintf(",project=%q,pool=%q,model=%q,state=%q", h.project, h.pool, h.model, h.state)
		add(metrics.GPUs, labels+fmt.Sprintf(",claim=%q", h.claim), h.gpus)
		add(metrics.CostPerHour, labels+fmt.Sprintf(",claim=%q", h.claim), h.gpus*h.rate)
		if h.workload != "" {
			labels += fmt.Sprintf(`,%s="team",kind="Job",workload=%q`, namespace, h.workload)
			add(metrics.WorkloadGPUs, labels, h.gpus)
			add(metrics.WorkloadCostPerHour, labels, h.gpus*h.rate)
		}
	}
	return page
}
