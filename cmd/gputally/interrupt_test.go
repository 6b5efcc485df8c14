package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gputally/gputally/internal/testenv"
)

// command returns a run of gputally that is killed if it outlasts a minute.
func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	// A test that runs in the background ignores Ctrl-C, and so would its child.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, os.Interrupt)
	t.Cleanup(func() { signal.Stop(caught) })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, name, args...)
}

// interrupt starts a command, presses Ctrl-C once when waiting returns, and says how the command ended.
func interrupt(t *testing.T, cmd *exec.Cmd, waiting func()) syscall.WaitStatus {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	waiting()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // the status tells
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status
}

// asked returns the URL of a handler, and a function that waits for its next request.
func asked(t *testing.T, handler http.HandlerFunc) (url string, await func()) {
	t.Helper()
	requests := make(chan struct{}, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- struct{}{}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() {
		select {
		case <-requests:
		case <-time.After(time.Minute):
			t.Fatal("no request came")
		}
	}
}

func TestCtrlCEndsAWaitForStandardInput(t *testing.T) {
	cmd := command(t, "report", "--cluster.file=-")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	// More than a pipe holds, so the write returns only once the command reads.
	status := interrupt(t, cmd, func() { _, _ = stdin.Write(bytes.Repeat([]byte("\n"), 1<<20)) })
	if status.Signal() != syscall.SIGINT {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}

func TestCtrlCEndsAWaitForTheAPIServer(t *testing.T) {
	url, await := asked(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	cmd := command(t, "doctor", "--kubeconfig="+testenv.WriteFile(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config,
current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, url)))
	if interrupt(t, cmd, await).Signal() != syscall.SIGINT {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}

func TestCtrlCCutsAWatchShort(t *testing.T) {
	url, await := asked(t, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/fleet/dcgm.prom") })
	cmd := command(t, "report", "--cluster.file=testdata/fleet/cluster.yaml", "--dcgm.url="+url, "--watch=1h", "--dcgm.interval=100ms")
	var report strings.Builder
	cmd.Stdout = &report
	// The second request is the first of the watch.
	if interrupt(t, cmd, func() { await(); await() }) != 0 || !strings.Contains(report.String(), "QUIET NOW") {
		t.Errorf("it ended with %v, and printed:\n%s", cmd.ProcessState, &report)
	}
}
