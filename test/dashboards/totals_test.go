package dashboards_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/ledger"
	"github.com/gputally/gputally/internal/report"
	"github.com/gputally/gputally/internal/terminal"
)

// figures are what `gputally report --output=json` says, added up over clusters.
// Each is named after its JSON field.
type figures map[string]float64

func reported(t *testing.T, ledgers []*ledger.Ledger, filter report.Filter) figures {
	t.Helper()
	total := figures{}
	for _, l := range ledgers {
		var text bytes.Buffer
		var summary struct {
			Fleet figures
			Books []struct {
				State string
				GPUs  float64
			}
		}
		if err := report.Write(&text, l, report.Options{Format: terminal.FormatJSON, Filter: filter}); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(text.Bytes(), &summary); err != nil {
			t.Fatal(err)
		}
		for name, value := range summary.Fleet {
			total[name] += value
		}
		for _, book := range summary.Books {
			total[book.State+"_gpus"] += book.GPUs
		}
		// Means are added up with their weights.
		measured := l.Total(func(a ledger.Account) bool { return allows(filter, a.Project, a.Pool) }).MeasuredGPUs
		total["measured_gpus"] += measured
		total["busy_gpus"] += measured * summary.Fleet["activity_ratio"]
		total["wait_seconds"] += summary.Fleet["waiting_workloads"] * summary.Fleet["mean_wait_seconds"]
		for _, w := range l.Workloads {
			if w.State == fleet.WorkloadRunning && allows(filter, w.Project, w.Pool) {
				total["running_workloads"]++
			}
		}
	}
	return total
}

func allows(f report.Filter, project, pool string) bool {
	return (f.Projects == nil || f.Projects[0] == project) && (f.Pools == nil || f.Pools[0] == pool)
}

func (f figures) held(noun string) float64 {
	return f["active_"+noun] + f["idle_"+noun] + f["unknown_"+noun]
}

func expect(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 0.001*max(1, math.Abs(want)/100)) {
		t.Errorf("%s = %v, and the report says %v", what, got, want)
	}
}

func checkKPIs(t *testing.T, v *viewer, want figures) {
	t.Helper()
	minutes := want["wait_seconds"] / want["waiting_workloads"] / 60
	wait := fmt.Sprintf("Mean wait %.0f min", math.Round(minutes))
	switch {
	case want["waiting_workloads"] == 0:
		wait = "No workload is waiting"
	case minutes >= 120:
		wait = fmt.Sprintf("Mean wait %v h", math.Round(minutes/6)/10)
	}
	for _, kpi := range []struct {
		title   string
		value   float64
		caption string
	}{
		{"Allocated", want.held("units") / want["units"],
			fmt.Sprintf("%v of %v units · %.0f%% of GPUs", want.held("units"), want["units"], 100*want.held("gpus")/want["gpus"])},
		{"Utilization", want["busy_gpus"] / want["measured_gpus"], fmt.Sprintf("Mean activity of %v GPUs", math.Round(10*want["measured_gpus"])/10)},
		{"Waiting workloads", want["waiting_workloads"], wait},
		{"Idle cost per hour", want["idle_cost_dollars_per_hour"], fmt.Sprintf("Idle workloads: %v · units: %v", want["idle_workloads"], want["idle_units"])},
	} {
		steps := v.run(v.panel(kpi.title).Targets[0])
		expect(t, kpi.title, float64(steps[len(steps)-1].Value), kpi.value)
		if got := strings.Join(labelOf(steps, "caption"), " and "); got != kpi.caption {
			t.Errorf("%s is captioned %q, want %q", kpi.title, got, kpi.caption)
		}
	}
}

// checkTotals compares every view that adds something up with the report.
func checkTotals(t *testing.T, view func(name string, more choices) *viewer, want figures, wholeFleet bool) {
	t.Helper()
	const cost, idleCost = "cost_dollars_per_hour", "idle_cost_dollars_per_hour"
	total := func(v *viewer, title, name string, want float64) {
		t.Helper()
		expect(t, v.UID+", "+title+", "+name, sum(v.now(title, name)), want)
	}
	rows := func(v *viewer, title string, want float64) {
		t.Helper()
		expect(t, v.UID+", rows of "+title, float64(len(v.rows(title))), want)
	}

	v := view("scheduling", nil)
	checkKPIs(t, v, want)
	for _, state := range []string{"Active", "Idle", "Unknown", "Free", "Unavailable"} {
		total(v, "GPUs over time", state, want[strings.ToLower(state)+"_gpus"])
	}
	rows(v, "Needs attention: waiting", want["waiting_workloads"])
	total(v, "Needs attention: idle", "$/h", want[idleCost])
	rows(v, "Running", want["running_workloads"])

	v = view("reclaim", nil)
	total(v, "Idle now", "Cost per hour", want[idleCost])
	total(v, "Idle now", "GPUs", want["idle_gpus"])
	total(v, "Idle-occupied units", "Units", want["idle_units"])
	total(v, "Idle-occupied units", "$/h", want[idleCost])
	rows(v, "Utilization review", want["running_workloads"]+want["idle_workloads"])
	rows(view("reclaim", choices{"result": "Unused"}), "Utilization review", want["idle_workloads"])

	v = view("cost", nil)
	total(v, "Cost per hour now", "Idle loss", want[idleCost])
	total(v, "Cost per hour now", "Total", want[cost])
	total(v, "Totals by project", "Units", want["units"])
	total(v, "Totals by project", "Idle $/h", want[idleCost])
	total(v, "Totals by project", "Total $/h", want[cost])
	total(v, "Pool ledger", "Units", want["idle_units"]+want["free_units"])
	v = view("cost", choices{"status": ".+"})
	total(v, "Pool ledger", "Units", want["units"])
	total(v, "Pool ledger", "$/h", want[cost])

	inventory := view("inventory", nil)
	total(inventory, "Clusters", "GPUs", want["gpus"])
	total(inventory, "Clusters", "Free units", want["free_units"])
	total(inventory, "Clusters", "Waiting workloads", want["waiting_workloads"])
	total(inventory, "Held units and MIG instances", "GPUs", want.held("gpus")+unheldMIG(inventory))
	if wholeFleet {
		total(v, "Idle loss by node", "$/h", want[idleCost])
		total(inventory, "Units by node", "Units", want["units"])
		rows(inventory, "Cards", want["gpus"])
		rows(view("health", nil), "Health by node and card", want["nodes"])
	}
}

func unheldMIG(inventory *viewer) (gpus float64) {
	for _, row := range inventory.rows("Held units and MIG instances") {
		if row.Metric["workload"] == "" {
			gpus += float64(row.Value)
		}
	}
	return gpus
}
