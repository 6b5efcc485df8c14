package scene

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// family is a metric of Kueue's. The names and labels are those of Kueue v0.19
// (pkg/metrics/metrics.go); the values are made up.
type family struct {
	kind   kind
	name   string
	size   float64  // a gauge's value, a counter's rise per minute, a histogram's typical time
	labels []string // each a name with its values, as in "status=active|inadmissible"
}

type kind int

const (
	constant kind = iota
	gauge
	counter
	histogram
)

func kueueFamilies() []family {
	const (
		queue    = "cluster_queue=speech|ranking"
		cohort   = "cohort=applied"
		priority = "priority_class=high|"
		flavor   = "flavor=a100"
		resource = "resource=nvidia.com/gpu|cpu"
		result   = "result=success|inadmissible"
		reason   = "reason=Preempted|PodsReadyTimeout"
		cause    = "underlying_cause="
	)
	of := func(k kind, name string, size float64, labels ...string) family { return family{k, name, size, labels} }
	return []family{
		of(counter, "admission_attempts_total", 6, result),
		of(histogram, "admission_attempt_duration_seconds", 0.02, result),
		of(constant, "cluster_queue_status", 1, queue, "status=active"),
		of(constant, "cluster_queue_status", 0, queue, "status=pending|terminating"),
		of(gauge, "pending_workloads", 2, queue, "status=active|inadmissible"),
		of(gauge, "admitted_active_workloads", 3, queue),
		of(gauge, "reserving_active_workloads", 4, queue),
		of(gauge, "finished_workloads", 9, queue),
		of(gauge, "admission_cycle_preemption_skips", 1, queue),
		of(counter, "admitted_workloads_total", 0.5, queue, priority),
		of(counter, "quota_reserved_workloads_total", 0.6, queue, priority),
		of(counter, "finished_workloads_total", 0.4, queue, priority),
		of(counter, "replaced_workload_slices_total", 0.1, queue),
		of(counter, "preempted_workloads_total", 0.1, "preempting_"+queue, "reason=InClusterQueue|InCohortReclamation"),
		of(counter, "evicted_workloads_total", 0.1, queue, reason, cause, priority),
		of(counter, "evicted_workloads_once_total", 0.05, queue, reason, cause, priority),
		of(histogram, "admission_wait_time_seconds", 200, queue, priority),
		of(histogram, "quota_reserved_wait_time_seconds", 180, queue, priority),
		of(histogram, "admission_checks_wait_time_seconds", 10, queue, priority),
		of(histogram, "ready_wait_time_seconds", 260, queue, priority),
		of(histogram, "admitted_until_ready_wait_time_seconds", 45, queue, priority),
		of(histogram, "pods_ready_to_evicted_time_seconds", 900, queue, reason, cause),
		of(constant, "cluster_queue_nominal_quota", 12, cohort, queue, flavor, resource),
		of(constant, "cluster_queue_borrowing_limit", 4, cohort, "cluster_queue=speech", flavor, resource),
		of(constant, "cluster_queue_borrowing_limit", math.Inf(1), cohort, "cluster_queue=ranking", flavor, resource),
		of(constant, "cluster_queue_lending_limit", math.Inf(1), cohort, "cluster_queue=speech", flavor, resource),
		of(constant, "cluster_queue_lending_limit", 6, cohort, "cluster_queue=ranking", flavor, resource),
		of(constant, "cluster_queue_resource_reservation", 11, cohort, queue, flavor, resource),
		of(gauge, "cluster_queue_resource_usage", 7, cohort, queue, flavor, resource),
		of(gauge, "cluster_queue_weighted_share", 150, cohort, queue),
		of(gauge, "cohort_subtree_admitted_active_workloads", 6, cohort),
		of(counter, "cohort_subtree_admitted_workloads_total", 1, cohort, priority),
		of(constant, "cohort_subtree_quota", 24, cohort, flavor, resource),
		of(constant, "cohort_subtree_resource_reservations", 22, cohort, flavor, resource),
		of(gauge, "cohort_weighted_share", 80, cohort),
	}
}

// kueueSeries is what a Kueue leader exports, and a follower that must not count.
func kueueSeries(from, to time.Time) string {
	var text strings.Builder
	write := func(name, labels string, value func(minutes float64) float64) {
		for at := from; !at.After(to); at = at.Add(Step) {
			fmt.Fprintf(&text, "kueue_%s{%s} %v %d\n", name, labels, value(at.Sub(from).Minutes()), at.Unix())
		}
	}
	write("build_info", `git_version="v0.19.2"`, func(float64) float64 { return 1 })
	write("cluster_queue_nominal_quota", `replica_role="follower",cluster_queue="speech",flavor="a100",resource="nvidia.com/gpu"`, func(float64) float64 { return 99 })
	for _, f := range kueueFamilies() {
		for i, labels := range combinations(f.labels) {
			f.write(write, labels, float64(2*i+len(f.name)))
		}
	}
	return text.String()
}

// write gives one series a slow wave around the family's size.
func (f family) write(series func(name, labels string, value func(float64) float64), labels string, phase float64) {
	wave := func(minutes float64) float64 { return 1 + math.Sin(minutes/6+phase)/2 }
	rising := func(minutes, phase float64) float64 { return minutes + 3 - 3*math.Cos(minutes/6+phase) }
	switch f.kind {
	case constant:
		series(f.name, labels, func(float64) float64 { return f.size })
	case gauge:
		series(f.name, labels, func(minutes float64) float64 { return math.Round(f.size * wave(minutes)) })
	case counter:
		series(f.name, labels, func(minutes float64) float64 { return f.size * rising(minutes, phase) })
	case histogram:
		bounds := []float64{f.size / 2, f.size, 2 * f.size, 4 * f.size, math.Inf(1)}
		for i, bound := range bounds {
			series(f.name+"_bucket", fmt.Sprintf(`%s,le="%v"`, labels, bound), func(minutes float64) (total float64) {
				for j, weight := range []float64{30, 40, 22, 8, 0}[:i+1] {
					total += weight * rising(minutes, float64(j+len(f.name)))
				}
				return total
			})
		}
	}
}

func combinations(labels []string) []string {
	sets := []string{`replica_role="leader"`}
	for _, label := range labels {
		name, values, _ := strings.Cut(label, "=")
		var next []string
		for _, set := range sets {
			for value := range strings.SplitSeq(values, "|") {
				next = append(next, fmt.Sprintf("%s,%s=%q", set, name, value))
			}
		}
		sets = next
	}
	return sets
}
