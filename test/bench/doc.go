// Package bench measures gputally against its goals, beside kube-state-metrics.
// Run it with `make bench`; docs/performance.md describes the method.
package bench
