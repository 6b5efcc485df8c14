package dashboards

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// expr is a PromQL expression that is safe to use as an operand. Its methods
// take labels as lists such as "cluster, node".
type expr string

func exprf(format string, args ...any) expr { return expr(fmt.Sprintf(format, args...)) }

func list(labels ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(labels), func(l string) bool { return l == "" }), ", ")
}

func split(labels string) []string { return strings.Split(labels, ", ") }

func (e expr) aggregate(operator string, by []string) expr {
	if len(by) == 0 {
		return e.call(operator)
	}
	return exprf("%s by(%s) (%s)", operator, list(by...), e)
}

func (e expr) sum(by ...string) expr   { return e.aggregate("sum", by) }
func (e expr) max(by ...string) expr   { return e.aggregate("max", by) }
func (e expr) min(by ...string) expr   { return e.aggregate("min", by) }
func (e expr) avg(by ...string) expr   { return e.aggregate("avg", by) }
func (e expr) count(by ...string) expr { return e.aggregate("count", by) }
func (e expr) group(by ...string) expr { return e.aggregate("group", by) }

func (e expr) call(function string) expr { return exprf("%s(%s)", function, e) }

// op applies an arithmetic operator or a comparison.
func (e expr) op(operator string, operand any) expr {
	return exprf("(%s %s %v)", e, operator, operand)
}

func (e expr) match(operator string, other expr, on []string) expr {
	return exprf("(%s %s on(%s) %s)", e, operator, list(on...), other)
}

func (e expr) and(other expr, on ...string) expr    { return e.match("and", other, on) }
func (e expr) unless(other expr, on ...string) expr { return e.match("unless", other, on) }

// orElse adds the series of other that match none of e's.
func (e expr) orElse(other expr, on ...string) expr { return e.match("or", other, on) }

// plus adds the series of other whose labels differ from all of e's. e may be empty.
func (e expr) plus(other expr) expr {
	if e == "" {
		return other
	}
	return e.op("or", other)
}

// times multiplies each series by the one of other that it matches, and takes labels from that.
func (e expr) times(other expr, on string, labels ...string) expr {
	return exprf("(%s * on(%s) group_left(%s) %s)", e, on, list(labels...), other)
}

// largest keeps the series with the highest value in each group.
func (e expr) largest(by string) expr { return exprf("topk by(%s) (1, %s)", by, e) }

// replace sets a label on the series whose source label matches the pattern.
func (e expr) replace(label, replacement, source, pattern string) expr {
	return exprf("label_replace(%s, %q, %q, %q, %q)", e, label, replacement, source, pattern)
}

func (e expr) set(label, value string) expr { return e.replace(label, value, "", "") }

func (e expr) copy(label, source string) expr { return e.join(label, "", source) }

func (e expr) join(label, separator string, sources ...string) expr {
	return exprf(`label_join(%s, %q, %q, "%s")`, e, label, separator, strings.Join(split(list(sources...)), `", "`))
}

// spell turns each value into a label, so that it can be part of a text. The value becomes 1.
func (e expr) spell(label string) expr { return exprf("count_values without() (%q, %s)", label, e) }

// compose sets a label to a template in which {name} stands for the label of that name.
func (e expr) compose(label, template string) expr {
	const separator = "\x1f"
	var sources []string
	replacement := regexp.MustCompile(`\{\w+\}`).ReplaceAllStringFunc(template, func(field string) string {
		name := strings.Trim(field, "{}")
		if !slices.Contains(sources, name) {
			sources = append(sources, name)
		}
		return fmt.Sprintf("${%d}", slices.Index(sources, name)+1)
	})
	pattern := "(?s)(.*)" + strings.Repeat(separator+"(.*)", len(sources)-1)
	return e.join(label, separator, sources...).replace(label, replacement, label, pattern)
}

// percent rounds a ratio to whole percents.
func (e expr) percent() expr { return e.op("*", 100).call("round") }

// rounded rounds to one decimal.
func (e expr) rounded() expr { return exprf("round(%s, 0.1)", e) }

// atEnd gives, at every step of a graph, what e is at the last.
// A range of a whole second would hold two moments on Prometheus 2.
func (e expr) atEnd() expr { return exprf("last_over_time(%s[999ms:1s] @ end())", e) }

// integral integrates e over the dashboard's time range, in seconds. Time without data adds nothing.
func (e expr) integral() expr {
	return exprf("(sum_over_time(%s[$__range:$__interval]) * $__interval_ms / 1000)", e)
}

// ago turns a timestamp into the seconds since.
func (e expr) ago() expr { return exprf("(time() - %s)", e) }

func quantile(q float64, buckets expr) expr {
	return exprf("histogram_quantile(%v, %s)", q, buckets.sum("le"))
}
