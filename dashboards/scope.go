package dashboards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/metrics"
)

// The labels that tell things apart. Clusters may share every other name.
const (
	perNode     = "cluster, node"
	perCard     = "cluster, node, gpu"
	perPool     = "cluster, pool"
	perWorkload = "cluster, namespace, kind, workload, project, pool"
	perHolding  = perWorkload + ", node, gpu, holder_pod, mode, profile, mig_instance"
)

const (
	noData = "No data from gputally"
	noPool = "No GPU pool"
	none   = "None"
)

// chosen matches a label against the variable of the same name.
func chosen(label string) string { return label + "=~" + choice(label) }

// choice is a variable's value as a regular expression in a raw string, in which
// quotes are text too. Grafana's default escaping leaves double quotes as they are.
func choice(variable string) string { return "`${" + variable + ":regex}`" }

// is matches a label against fixed words.
func is[Word ~string](label string, words ...Word) string {
	if len(words) == 1 {
		return fmt.Sprintf("%s=%q", label, words[0])
	}
	alternatives := make([]string, len(words))
	for i, word := range words {
		alternatives[i] = string(word)
	}
	return fmt.Sprintf("%s=~%q", label, strings.Join(alternatives, "|"))
}

// inClusters selects series of the chosen clusters, from every replica.
func inClusters(name string, matchers ...string) string {
	return name + "{" + list(chosen("cluster"), list(matchers...)) + "}"
}

// scoped adds the chosen projects and pools to matchers, if the metric has those labels.
func scoped(m *metrics.Metric, matchers ...string) string {
	if slices.Contains(m.Labels, "project") {
		return list(chosen("project"), chosen("pool"), list(matchers...))
	}
	return list(matchers...)
}

// read gives a metric in the dashboard's scope, from one replica per cluster.
func read(m *metrics.Metric, matchers ...string) expr {
	return readUnscoped(m, scoped(m, matchers...))
}

// readUnscoped is read for all projects and pools.
func readUnscoped(m *metrics.Metric, matchers ...string) expr {
	return expr(metrics.OneReplica(inClusters(m.Name, matchers...)))
}

// readRate is read for the rate of a counter, or of a histogram's buckets.
func readRate(m *metrics.Metric, matchers ...string) expr {
	name := m.Name
	if m.Type == metrics.Histogram {
		name += "_bucket"
	}
	return expr(metrics.OneReplica("rate(" + inClusters(name, scoped(m, matchers...)) + "[$__rate_interval])"))
}

// onScopeNodes keeps what is on nodes where the chosen projects and pools hold
// something. Node series have neither label, so they match only when all are chosen.
func (e expr) onScopeNodes(holdings ...string) expr {
	everyNode := readUnscoped(metrics.NodeReady, chosen("project"), chosen("pool"))
	return e.and(everyNode.plus(read(metrics.HoldingGPUs, holdings...)), perNode)
}

// where filters by a label that the query has computed, which no selector can do.
func (e expr) where(label string) expr {
	return e.matchingPattern(label, choice(label))
}

// having keeps the series that have a label which the query has computed.
func (e expr) having(label string) expr { return e.matchingPattern(label, `".+"`) }

func (e expr) matchingPattern(label, quotedPattern string) expr {
	marked := exprf(`label_replace(%s, "matches", "yes", %q, %s)`, e, label, quotedPattern)
	return marked.and(expr("vector(1)").set("matches", "yes"), "matches")
}

// heartbeat has series while gputally has data for the chosen clusters.
func heartbeat() expr { return expr(inClusters(metrics.ObservedSince.Name)) }

// zero is 0 while gputally has data, and nothing otherwise.
func zero() expr { return heartbeat().group().op("*", 0) }

// total sums an amount. Amounts of 0 have no series, so none means 0, but only while gputally has data.
func (e expr) total() expr { return e.sum().orElse(zero()) }

// orNone gives a graph a line at 0, under the name None, while it has no other.
func (e expr) orNone(label string) expr { return e.orElse(zero().set(label, none)) }

// orUnknown is NaN, which shows as a word, while gputally has data and e has not.
func (e expr) orUnknown() expr { return e.orElse(zero().op("*", "NaN")) }

// orNoData gives a list one row that says so while gputally has no data. An
// empty list then means that there is nothing to list.
func (e expr) orNoData(label string) expr {
	return e.plus(heartbeat().call("absent").op("*", "NaN").set(label, noData))
}
