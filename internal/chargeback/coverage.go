package chargeback

import (
	"slices"
	"time"
)

// Coverage says which part of the period is billed in one cluster.
type Coverage struct {
	Cluster string // empty where the series have no cluster label
	Billed  time.Duration
	Gaps    []Gap // in order
}

// Gap is a time for which nothing is billed.
type Gap struct {
	Period
	Reason Reason
}

// Reason is why a gap is not billed.
type Reason string

// The reasons.
const (
	NoData         Reason = "no_data"
	KubernetesDown Reason = "kubernetes_down"
	NoFleetSeries  Reason = "no_fleet_series"
)

// clusterSpans are the times at which a cluster's exporters were scraped, by what came of it.
type clusterSpans struct {
	billed, down, empty []Period
}

func (s clusterSpans) and(more clusterSpans) clusterSpans {
	return clusterSpans{append(s.billed, more.billed...), append(s.down, more.down...), append(s.empty, more.empty...)}
}

func (s clusterSpans) coverage(cluster string, period Period) Coverage {
	c := Coverage{Cluster: cluster, Billed: period.Duration()}
	explained := slices.Clone(s.billed)
	for _, cause := range []struct {
		reason Reason
		spans  []Period
	}{{NoFleetSeries, s.empty}, {KubernetesDown, s.down}, {NoData, []Period{period}}} {
		for _, gap := range period.without(append(period.without(cause.spans), explained...)) {
			gap.From, gap.To = gap.From.In(period.From.Location()), gap.To.In(period.From.Location())
			c.Gaps = append(c.Gaps, Gap{gap, cause.reason})
			c.Billed -= gap.Duration()
		}
		explained = append(explained, cause.spans...)
	}
	slices.SortFunc(c.Gaps, func(a, b Gap) int { return a.From.Compare(b.From) })
	return c
}
