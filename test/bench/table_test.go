package bench

import (
	"fmt"
	"math"
	"os"
	"testing"
	"text/tabwriter"
)

// table prints figures beside their goals. A goal that is missed fails the benchmark.
type table struct {
	out    *tabwriter.Writer
	missed bool
}

// newTable prints when the benchmark ends, after the servers started since have stopped.
func newTable(b *testing.B, ours, theirs string) *table {
	b.Helper()
	t := &table{out: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	fmt.Fprintf(t.out, "\n\t%s\t%s\tratio\tgoal\t\n", ours, theirs)
	b.Cleanup(func() {
		_ = t.out.Flush()
		if t.missed {
			b.Fail()
		}
	})
	b.ReportMetric(0, "ns/op")
	return t
}

// note adds figures that have no goal. NaN is one that was not measured.
func (t *table) note(name string, ours, theirs float64) {
	fmt.Fprintf(t.out, "%s\t%s\t%s\t%s\t\t\n", name, figure(ours), figure(theirs), figure(ours/theirs))
}

// compare adds figures whose ratio has a limit.
func (t *table) compare(name string, ours, theirs, limit float64) {
	fmt.Fprintf(t.out, "%s\t%s\t%s\t%s\t≤ %s\t%s\n", name, figure(ours), figure(theirs), figure(ours/theirs), figure(limit), t.verdict(ours/theirs, limit))
}

// bound adds a figure that has a limit of its own.
func (t *table) bound(name string, ours, limit float64) {
	fmt.Fprintf(t.out, "%s\t%s\t\t\t≤ %s\t%s\n", name, figure(ours), figure(limit), t.verdict(ours, limit))
}

func (t *table) verdict(value, limit float64) string {
	switch {
	case math.IsNaN(value):
		return "not measured"
	case value > limit:
		t.missed = true
		return "MISSED"
	default:
		return "holds"
	}
}

func figure(value float64) string {
	switch {
	case math.IsNaN(value):
		return "-"
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	default:
		return fmt.Sprintf("%.3g", value)
	}
}
