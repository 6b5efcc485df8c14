package testenv

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// FreeAddr returns a loopback host:port on which nothing listens.
func FreeAddr(tb testing.TB) string {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	must(tb, err)
	defer listener.Close()
	return listener.Addr().String()
}

// Run runs a command to its end and returns its standard output. The test fails
// if the command does.
func Run(tb testing.TB, path string, args ...string) string {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), path, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		tb.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String()
}

// Process is a server that a test started. It can be stopped and started again.
type Process struct {
	path    string
	args    []string
	logFile string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start starts a program that runs until the test ends. If the test fails, the
// end of the program's output is logged.
func Start(tb testing.TB, path string, args ...string) *Process {
	tb.Helper()
	p := &Process{path: path, args: args, logFile: filepath.Join(tb.TempDir(), "log")}
	p.Start(tb)
	tb.Cleanup(func() {
		p.Kill()
		if tb.Failed() {
			lines := strings.Split(p.Log(), "\n")
			tb.Logf("last output of %s:\n%s", filepath.Base(path), strings.Join(lines[max(0, len(lines)-25):], "\n"))
		}
	})
	return p
}

// Start starts a stopped process again, with the same arguments.
func (p *Process) Start(tb testing.TB) {
	tb.Helper()
	log, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(tb, err)
	defer log.Close()

	// Not the context of tb: a subtest may restart a process that outlives it.
	cmd := exec.CommandContext(context.Background(), p.path, p.args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// To the kernel, the parent is the thread: keep it until the child ends.
		runtime.LockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // Stop reads the status from ProcessState.
	}()
	must(tb, <-started)
	p.cmd, p.exited = cmd, exited
}

// Stop sends SIGTERM, waits for the process to end and returns its exit status.
func (p *Process) Stop(tb testing.TB) int {
	tb.Helper()
	p.Signal(tb, syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(patience):
		tb.Fatalf("%s ignores SIGTERM", p.path)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// Signal sends the process a signal.
func (p *Process) Signal(tb testing.TB, signal os.Signal) {
	tb.Helper()
	must(tb, p.cmd.Process.Signal(signal))
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that the process has printed, across restarts.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Await is Eventually, but gives up as soon as the process ends.
func (p *Process) Await(tb testing.TB, check func() error) {
	tb.Helper()
	Eventually(tb, func() error {
		tb.Helper()
		select {
		case <-p.exited:
			tb.Fatalf("%s ended: %s", p.path, p.cmd.ProcessState)
		default:
		}
		return check()
	})
}

// AwaitURL waits until the process answers a URL with success.
func (p *Process) AwaitURL(tb testing.TB, url string) {
	tb.Helper()
	p.Await(tb, func() error {
		_, err := Get(url)
		return err
	})
}
