package main

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gputally/gputally/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata/script")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){name: main}) }

// TestScripts runs the commands as a user would. Every script starts with the
// files of testdata/fleet, and with these variables:
//
//	CASES   the saved clusters of test/cases
//	SERVER  a URL that serves the script's own files
//	DEAD    a URL at which nothing listens
func TestScripts(t *testing.T) {
	cases := filepath.Join(testenv.Root(t), "test", "cases", "testdata")
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(http.FileServer(http.Dir(env.WorkDir)))
			env.Defer(server.Close)
			env.Setenv("SERVER", server.URL)
			env.Setenv("DEAD", "http://"+testenv.FreeAddr(t))
			env.Setenv("CASES", cases)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "fleet")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"refused": refused, "expand": expand},
	})
}

// refused STATUS PATTERN ARGS... runs gputally, and wants that exit status, no
// output, and one line on standard error that matches.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(name, args[2:]...)
	stdout, stderr := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	if err == nil || err.Error() != "exit status "+args[0] || stdout != "" {
		ts.Fatalf("got %v with output %q; want exit status %s and none", err, stdout, args[0])
	}
	if !regexp.MustCompile(`\Agputally: .*` + args[1] + `.*\n\z`).MatchString(stderr) {
		ts.Fatalf("standard error is not one line that matches %q", args[1])
	}
}

// expand FILE puts the values of variables into a file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}
