package scene

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gputally/gputally/internal/testenv"
)

// Recorded is one moment of every case in test/cases, each as a cluster of its own.
// They have the odd shapes that the demo lacks, such as holders whose card is not known.
func Recorded(tb testing.TB) Scene {
	tb.Helper()
	cases, err := filepath.Glob(filepath.Join(testenv.Root(tb), "test", "cases", "testdata", "*", "args"))
	if err != nil || len(cases) == 0 {
		tb.Fatalf("there are no cases: %v", err)
	}
	end := day(10)
	var series strings.Builder
	for _, file := range cases {
		target := fmt.Sprintf(`instance="a",cluster=%q`, filepath.Base(filepath.Dir(file)))
		for line := range strings.Lines(pageOf(tb, file)) {
			if name, rest, labelled := strings.Cut(strings.TrimSpace(line), "{"); labelled && line[0] != '#' {
				fmt.Fprintf(&series, "%s{%s,%s %d\n", name, target, rest, end.Unix())
			} else if name, value, _ := strings.Cut(name, " "); line[0] != '#' {
				fmt.Fprintf(&series, "%s{%s} %s %d\n", name, target, value, end.Unix())
			}
		}
	}
	return Scene{End: end, Series: series.String()}
}

func pageOf(tb testing.TB, argsFile string) string {
	tb.Helper()
	args, err := os.ReadFile(argsFile)
	if err != nil {
		tb.Fatal(err)
	}
	report := exec.CommandContext(tb.Context(), testenv.Binary(tb), append([]string{"report", "--output=metrics"}, strings.Fields(string(args))...)...)
	report.Dir = filepath.Dir(argsFile)
	page, err := report.Output()
	if err != nil {
		tb.Fatalf("%s: %v", report.Dir, err)
	}
	return string(page)
}
