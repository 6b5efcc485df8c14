package chargeback

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gputally/gputally/internal/testenv"
	"github.com/gputally/gputally/internal/testenv/history"
)

// The exporter integrates its books by itself, so its counters are a second opinion on the bill.
func TestBillAgreesWithTheCounters(t *testing.T) {
	from := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
	to := from.Add(20 * time.Minute)
	var samples strings.Builder
	if _, err := history.Write(&samples, history.Options{Replicas: []history.Replica{{Labels: map[string]string{"instance": "a"}, From: from, To: to}}}); err != nil {
		t.Fatal(err)
	}
	prometheus := testenv.Prometheus(t, testenv.PrometheusConfig{Backfill: []string{testenv.WriteFile(t, "history", samples.String())}})

	for _, by := range []string{"project", "workload"} {
		var bill struct{ Total map[string]float64 }
		if err := json.Unmarshal([]byte(testenv.Run(t, testenv.Binary(t), "chargeback", "--prometheus.url="+prometheus.URL,
			"--from="+from.Format(time.RFC3339), "--to="+to.Format(time.RFC3339), "--by="+by, "--output=json")), &bill); err != nil {
			t.Fatal(err)
		}
		for column, matchers := range map[string]string{
			"active": `state="active"`, "idle": `state="idle"`, "unknown": `state="unknown"`, "reserved": `state="free",claim=~"dedicated|guarantee"`,
		} {
			for unit, query := range map[string]string{
				"_dollars":   "sum(last_over_time(gputally_cost_dollars_total{%s}[1h]))",
				"_gpu_hours": "sum(last_over_time(gputally_gpu_seconds_total{%s}[1h])) / 3600",
			} {
				want, err := prometheus.QueryAt(fmt.Sprintf(query, matchers), to)
				if err != nil || len(want) != 1 {
					t.Fatalf("%s: got %v, %v", query, want, err)
				}
				if got := bill.Total[column+unit]; got == 0 || math.Abs(got-float64(want[0].Value)) > 1e-5 {
					t.Errorf("by %s, %s is %g; the counters say %g", by, column+unit, got, want[0].Value)
				}
			}
		}
	}
}
