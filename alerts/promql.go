package alerts

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/gputally/gputally/internal/metrics"
)

// labels is a list of label names.
type labels []string

// What an alert can be about. A store of one cluster has no cluster label, and
// grouping or matching by an absent label does no harm.
var (
	cluster  = labels{"cluster"}
	node     = labels{"cluster", "node"}
	card     = append(labels{"cluster"}, metrics.CardLabels...)
	workload = append(labels{"cluster"}, metrics.WorkloadLabels...)
	project  = labels{"cluster", "project"}
)

func (l labels) String() string { return strings.Join(l, ", ") }

// expr is a PromQL expression.
type expr string

// is matches a label against one value, or any of several plain words.
func is[Value ~string](label string, values ...Value) string {
	if len(values) == 1 {
		return fmt.Sprintf("%s=%q", label, values[0])
	}
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return fmt.Sprintf("%s=~%q", label, strings.Join(words, "|"))
}

// series selects a metric, from the catalogue or of Prometheus's own, from every replica.
func series[Metric *metrics.Metric | string](metric Metric, matchers ...string) expr {
	if len(matchers) == 0 {
		return expr(fmt.Sprint(metric))
	}
	return expr(fmt.Sprintf("%v{%s}", metric, strings.Join(matchers, ", ")))
}

// current selects a metric from the one replica that speaks for each cluster.
func current(metric *metrics.Metric, matchers ...string) expr {
	return series(metric, matchers...).ofOneReplica()
}

func (e expr) ofOneReplica() expr { return expr(metrics.OneReplica(string(e))) }

// within gives the latest value in the past d of each series of a selector.
func (e expr) within(d time.Duration) expr { return e.overTime("last", d) }

func (e expr) overTime(aggregation string, d time.Duration) expr {
	return expr(fmt.Sprintf("%s_over_time(%s[%s])", aggregation, e, model.Duration(d)))
}

func (e expr) max(by labels) expr   { return e.aggregate("max", by) }
func (e expr) sum(by labels) expr   { return e.aggregate("sum", by) }
func (e expr) count(by labels) expr { return e.aggregate("count", by) }

func (e expr) aggregate(operator string, by labels) expr {
	return expr(fmt.Sprintf("%s by(%s) %s", operator, by, e.parenthesized()))
}

func (e expr) above(n float64) expr   { return e.operand() + " > " + expr(formatNumber(n)) }
func (e expr) atLeast(n float64) expr { return e.operand() + " >= " + expr(formatNumber(n)) }
func (e expr) equals(n float64) expr  { return e.operand() + " == " + expr(formatNumber(n)) }

func (e expr) or(other expr) expr                { return e.binary("or", other) }
func (e expr) and(on labels, other expr) expr    { return e.with("and", on, other) }
func (e expr) unless(on labels, other expr) expr { return e.with("unless", on, other) }

// timesEach multiplies each series of many by the one series of e that matches it.
func (e expr) timesEach(on labels, many expr) expr {
	return e.parenthesized().binary(fmt.Sprintf("* on(%s) group_right()", on), many)
}

func (e expr) with(operator string, on labels, other expr) expr {
	return e.binary(fmt.Sprintf("%s on(%s)", operator, on), other)
}

// binary puts the operator on a line of its own, so that a long rule can be read.
func (e expr) binary(operator string, other expr) expr {
	return e.operand() + "\n" + expr(operator) + "\n" + other.operand()
}

// operand is e, in parentheses if it is the result of binary.
func (e expr) operand() expr {
	for _, line := range strings.Split(string(e), "\n")[1:] {
		if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, ")") {
			return e.parenthesized()
		}
	}
	return e
}

func (e expr) parenthesized() expr {
	if !strings.Contains(string(e), "\n") {
		return "(" + e + ")"
	}
	return expr("(\n  " + strings.ReplaceAll(string(e), "\n", "\n  ") + "\n)")
}
