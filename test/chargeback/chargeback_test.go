// Package chargeback bills a month of history on a real Prometheus.
package chargeback

import (
	"encoding/csv"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gputally/gputally/internal/testenv"
)

// cells are the figures of a bill, each named by its line and its column.
type cells map[string]float64

// trueBill adds the truth up minute by minute, for lines with the given columns.
func trueBill(columns []string, period span, clusters ...string) cells {
	bill := cells{}
	for at := period.from; at < period.to; at += time.Minute {
		for _, cluster := range clusters {
			for _, h := range truth(cluster, at) {
				if billable(cluster, at) {
					bill.addMinute(columns, cluster, h)
				}
			}
		}
	}
	return bill
}

func (bill cells) addMinute(columns []string, cluster string, h holding) {
	if h.claim == "dedicated" || h.claim == "guarantee" {
		h.state = "reserved"
	}
	if h.state == "free" || h.state == "unavailable" {
		return
	}
	values := map[string]string{"cluster": cluster, "project": h.project, "pool": h.pool, "model": h.model, "workload": h.workload}
	if h.workload != "" {
		values["namespace"], values["kind"] = "team", "Job"
	}
	var line strings.Builder
	for _, column := range columns {
		line.WriteString(values[column] + "/")
	}
	for _, state := range []string{h.state, "total"} {
		bill[line.String()+state+"_gpu_hours"] += h.gpus / 60
		bill[line.String()+state+"_dollars"] += h.gpus * h.rate / 60
	}
}

func readBill(t *testing.T, text string, columns []string) cells {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !strings.HasPrefix(text, strings.Join(columns, ",")+",active_gpu_hours,") {
		t.Fatalf("%v in\n%s", err, text)
	}
	bill := cells{}
	for _, row := range rows[1:] {
		line := strings.ReplaceAll(strings.Join(row[:len(columns)], "/")+"/", "'=", "=")
		for i := len(columns); i < len(row); i++ {
			if value, _ := strconv.ParseFloat(row[i], 64); value != 0 {
				bill[line+rows[0][i]] = value
			}
		}
	}
	return bill
}

func TestMonth(t *testing.T) {
	history := []string{testenv.WriteFile(t, "history.om", openMetrics())}
	server := testenv.Prometheus(t, testenv.PrometheusConfig{Backfill: history})
	run := func(t *testing.T, args ...string) string {
		t.Helper()
		return testenv.Run(t, testenv.Binary(t), append([]string{"chargeback", "--prometheus.url=" + server.URL}, args...)...)
	}
	check := func(t *testing.T, columns string, period span, clusters []string, args ...string) {
		t.Helper()
		got := readBill(t, run(t, append(args, "--output=csv")...), strings.Split(columns, ","))
		if diff := cmp.Diff(trueBill(strings.Split(columns, ","), period, clusters...), got, cmpopts.EquateApprox(0.001, 0)); diff != "" {
			t.Errorf("the bill is off by more than 0.1%% (-true +got):\n%s", diff)
		}
	}
	whole, both := span{0, month}, []string{"east", "west"}

	for by, columns := range map[string]string{
		"project": "project", "pool,model": "pool,model", "cluster": "cluster", "workload": "cluster,project,namespace,kind,workload",
	} {
		t.Run("by "+by, func(t *testing.T) { check(t, columns, whole, both, "--month=2025-06", "--by="+by) })
	}
	t.Run("one cluster", func(t *testing.T) {
		check(t, "project", whole, []string{"west"}, "--month=2025-06", `--prometheus.selector=cluster="west"`)
	})
	t.Run("ends between scrapes, in another zone", func(t *testing.T) {
		check(t, "project", span{9*day + 61*time.Minute, 13*day - 2*time.Hour}, both,
			"--from=2025-06-10T01:01:00Z", "--to=2025-06-14", "--timezone=Europe/Paris")
	})
	t.Run("gaps", func(t *testing.T) { checkGaps(t, run(t, "--month=2025-06", "--output=json")) })
	t.Run("table", func(t *testing.T) {
		// One day in the east: 8 active, 4 reserved, and 2 that are idle for 20 of its 24 hours, at $6.88.
		const want = `$2,311.68 for 336.0 GPU-hours from 2025-06-01 00:00 UTC to 2025-06-02 00:00 UTC

Dollars
PROJECT    ACTIVE    IDLE  UNKNOWN  RESERVED     TOTAL
ads      1,320.96       -        -         -  1,320.96
search      55.04  275.20        -    660.48    990.72
Total    1,376.00  275.20        -    660.48  2,311.68

GPU-hours
PROJECT  ACTIVE  IDLE  UNKNOWN  RESERVED  TOTAL
ads       192.0     -        -         -  192.0
search      8.0  40.0        -      96.0  144.0
Total     200.0  40.0        -      96.0  336.0

There is data for the whole period.
`
		if diff := cmp.Diff(want, run(t, "--from=2025-06-01", "--to=2025-06-02")); diff != "" {
			t.Error(diff)
		}
		const warning = "! Not billed in cluster east: 12h, or 25.00% of the period: no data for 12h from 2025-06-23 00:00 UTC."
		if got := run(t, "--from=2025-06-22", "--to=2025-06-24"); !strings.Contains(got, warning) {
			t.Errorf("no warning in\n%s", got)
		}
	})
	t.Run("a server that takes only small queries", func(t *testing.T) {
		server = testenv.Prometheus(t, testenv.PrometheusConfig{Backfill: history, Flags: []string{"--query.max-samples=300"}})
		check(t, "project", span{16 * day, 19 * day}, both, "--from=2025-06-17", "--to=2025-06-20")
	})
}

func checkGaps(t *testing.T, text string) {
	t.Helper()
	type gap struct {
		From, To time.Time
		Reason   string
	}
	type coverage struct {
		Cluster string
		Ratio   float64 `json:"billed_ratio"`
		Gaps    []gap
	}
	var bill struct{ Coverage []coverage }
	if err := json.Unmarshal([]byte(text), &bill); err != nil {
		t.Fatal(err)
	}
	gapOf := func(s span, reason string) gap { return gap{june.Add(s.from), june.Add(s.to), reason} }
	want := []coverage{
		{"east", 29.5 / 30, []gap{gapOf(eastOutage, "no_data")}},
		{"west", (26.75 - 1.0/72) / 30, []gap{gapOf(span{0, westStart}, "no_data"), gapOf(westRestart, "no_data"), gapOf(westCutOff, "kubernetes_down")}},
	}
	if diff := cmp.Diff(want, bill.Coverage, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Error(diff)
	}
}
