package dashboards

import (
	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/metrics"
)

// staleSeconds is the age from which data is no longer explained by a slow scrape interval.
const staleSeconds = 120

// dataStatus is the banner at the top of every dashboard.
func dataStatus() panel {
	age := read(metrics.LastUpdate).min().ago().call("round")
	age = exprf("clamp_min(%s, 0)", age)
	seenBefore := exprf("last_over_time(%s[$__range])", heartbeat()).group("cluster")
	lostClusters := seenBefore.unless(heartbeat(), "cluster").and(heartbeat())
	notSM := read(metrics.GPUInfo, is("activity_source", fleet.ActivityGraphics, fleet.ActivityUtilization))

	perCardOff := read(metrics.NodeReady).unless(read(metrics.GPUInfo, `gpu="0"`), "cluster")

	return strip{
		title: "Data",
		about: "How far this page can be trusted. The age is the time since gputally last computed its series, in the cluster that is furthest behind. " +
			"While a source is down, its last known state is shown and telemetry ages into Unknown. " +
			"Without SM activity a card counts as busy whenever any kernel runs, so a hung job can read as active; `gputally doctor` says how to turn it on.",
		statements: []series{
			shown("Updated {{age}} s ago", age.op("<", staleSeconds).spell("age")),
			shown("Stale: updated {{age}} s ago", age.op(">=", staleSeconds).spell("age"), colored(red)),
			shown(noData, heartbeat().call("absent"), colored(red)),
			shown(noData+" in {{cluster}}", lostClusters, colored(red)),
			shown("Source down: {{source}} {{cluster}}", read(metrics.SourceUp).min("cluster, source").op("==", 0), colored(red)),
			shown("Cards without SM activity: {{cards}}", notSM.count().spell("cards"), colored(yellow)),
			shown("Per-card metrics are off {{cluster}}", perCardOff.group("cluster"), colored(grey)),
			shown("Demo: this data is made up", read(metrics.DemoInfo).group(), colored(blue)),
		},
	}
}
