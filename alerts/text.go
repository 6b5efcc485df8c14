package alerts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/metrics"
	"github.com/gputally/gputally/internal/remedy"
)

// Pieces of annotations, in Prometheus's template language.
const (
	inCluster    = "{{ with $labels.cluster }} in cluster {{ . }}{{ end }}"
	theNode      = "{{ $labels.node }}" + inCluster
	theCard      = "GPU {{ $labels.gpu }} ({{ $labels.model }}) of " + theNode
	theWorkload  = "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }}" + inCluster
	eachWorkload = "{{ .Labels.kind }} {{ .Labels.namespace }}/{{ .Labels.workload }}"
	dollars      = `${{ printf "%.2f" $value }}/h`
	amount       = `{{ printf "%.5g" $value }}`
)

// lookup is a pipeline that queries a metric for the series that share some labels with the alert.
func lookup(metric *metrics.Metric, shared labels, matchers ...string) string {
	return query(current(metric, slices.Concat(placeholders(shared), matchers)...), shared)
}

// query is a pipeline that runs e, with the alert's labels in place of its %q.
// Quoting keeps a name from being read as PromQL.
func query(e expr, arguments labels) string {
	return fmt.Sprintf("printf `%s` $labels.%s | query", e, strings.Join(arguments, " $labels."))
}

// placeholders match each label against an argument of query.
func placeholders(names labels) []string {
	matchers := make([]string, len(names))
	for i, name := range names {
		matchers[i] = name + "=%q"
	}
	return matchers
}

func ifAny(pipeline, text string) string {
	return "{{ if " + pipeline + " }}" + text + "{{ end }}"
}

// each repeats text for each series of a pipeline, in the order of a label.
func each(pipeline, order, text string) string {
	return fmt.Sprintf("{{ range %s | sortByLabel %q }}%s{{ end }}", pipeline, order, text)
}

// adviceOn picks, inside each, the advice on the subject in a label.
func adviceOn[Subject ~string](label string, all []remedy.Advice[Subject], wanted func(Subject) bool) string {
	var branches []string
	for _, advice := range all {
		if wanted(advice.Subject) {
			branches = append(branches, fmt.Sprintf("if eq .Labels.%s %q }} %s", label, advice.Subject, advice.Text))
		}
	}
	return "{{ " + strings.Join(branches, "\n{{- else ") + "{{ end }}"
}

// explainCommand offers the command only for names that are safe to paste into a shell.
func explainCommand() string {
	command := remedy.Explain.Expand(func(field string) string { return "{{ $labels." + field + " }}" })
	plain := fmt.Sprintf("match `^(%s/){3}$` (printf `%%s/%%s/%%s/` $labels.namespace $labels.kind $labels.workload)", remedy.PlainName)
	return ifAny(plain, " For more: "+command)
}
