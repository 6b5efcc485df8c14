package testenv

import (
	"slices"
	"strings"
	"testing"
)

// Exporter is a running gputally.
type Exporter struct {
	*Process

	Addr string // host:port, the same after a restart
	URL  string
}

// Serve starts gputally with args, such as "serve" or "demo" and their flags,
// and waits until it is healthy. It may not be ready yet.
func Serve(tb testing.TB, args ...string) *Exporter {
	tb.Helper()
	return ServeBinary(tb, Binary(tb), args...)
}

// ServeBinary is Serve for another build than the working tree's.
func ServeBinary(tb testing.TB, binary string, args ...string) *Exporter {
	tb.Helper()
	addr := FreeAddr(tb)
	process := Start(tb, binary, slices.Concat(args, []string{"--web.listen-address=" + addr})...)
	e := &Exporter{Process: process, Addr: addr, URL: "http://" + addr}
	e.AwaitURL(tb, e.URL+"/-/healthy")
	tb.Cleanup(func() {
		// A binary built with -race reports a race and carries on.
		if _, report, found := strings.Cut(e.Log(), "WARNING: DATA RACE"); found {
			tb.Errorf("data race in gputally:%s", report)
		}
	})
	return e
}

// AwaitReady waits until the exporter has read the whole cluster.
func (e *Exporter) AwaitReady(tb testing.TB) {
	tb.Helper()
	e.AwaitURL(tb, e.URL+"/-/ready")
}

// Metrics returns the /metrics page.
func (e *Exporter) Metrics(tb testing.TB) string {
	tb.Helper()
	page, err := Get(e.URL + "/metrics")
	must(tb, err)
	return page
}
