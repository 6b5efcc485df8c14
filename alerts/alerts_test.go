package alerts

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/gputally/gputally/internal/testenv"
)

func parseFlags(args ...string) (Options, error) {
	app := kingpin.New("test", "")
	o := AddFlags(app.Command("rules", ""))
	_, err := app.Parse(append([]string{"rules"}, args...))
	return *o, err
}

func TestBothFilesHoldTheSameValidRules(t *testing.T) {
	o := DefaultOptions()
	o.ObjectLabels["release"] = "stack"
	files, err := Files(o)
	if err != nil {
		t.Fatal(err)
	}
	var plain ruleFile
	var object struct {
		Metadata struct{ Labels map[string]string }
		Spec     ruleFile
	}
	if err := yaml.Unmarshal(files["gputally.rules.yaml"], &plain); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(files["prometheusrule.yaml"], &object); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(plain, object.Spec); diff != "" {
		t.Errorf("the PrometheusRule differs from the rule file:\n%s", diff)
	}
	if got := object.Metadata.Labels["release"]; got != "stack" {
		t.Errorf("release label = %q, want stack", got)
	}
	file := testenv.WriteFile(t, "rules.yaml", string(files["gputally.rules.yaml"]))
	testenv.Run(t, testenv.Tool(t, "promtool"), "check", "rules", "--lint-fatal", file)
}

func TestEveryAlertHasARunbook(t *testing.T) {
	text, err := os.ReadFile("../docs/runbooks.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for _, section := range strings.Split(string(text), "\n### ")[1:] {
		name, body, _ := strings.Cut(section, "\n")
		sections[name] = body
	}
	for _, r := range generatedRules(t, DefaultOptions()) {
		for _, part := range []string{"**Meaning.**", "**Confirm.**", "```", "**Act.**"} {
			if !strings.Contains(sections[r.Alert], part) {
				t.Errorf("the runbook of %s lacks %s", r.Alert, part)
			}
		}
		anchor := strings.ToLower(r.Alert)
		if !strings.HasSuffix(r.Annotations["runbook_url"], "/docs/runbooks.md#"+anchor) {
			t.Errorf("%s links to %s", r.Alert, r.Annotations["runbook_url"])
		}
		row := regexp.MustCompile(`\(#` + anchor + `\) \| ` + r.Labels["severity"] + ` \| ` + r.For + ` ?\|`)
		if !row.Match(text) {
			t.Errorf("the table of alerts has no row that matches %s", row)
		}
		delete(sections, r.Alert)
	}
	for name := range sections {
		t.Errorf("%s has a runbook, but is no alert", name)
	}
}

func TestFlagsDefaultToDefaultOptions(t *testing.T) {
	got, err := parseFlags()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(DefaultOptions(), got); diff != "" {
		t.Error(diff)
	}
}

func TestFlagsMoveThresholds(t *testing.T) {
	o, err := parseFlags("--wait-limit=30m", "--idle-cost-limit=49.5", "--many-free-gpus=7", "--memory-horizon=1d",
		"--for=GPUIdleCostHigh=2m", "--for=GPUFragmentation=2m", "--for=GPUMemoryGrowing=1m", "--for=GPUWorkloadWaitingLong=2m")
	if err != nil {
		t.Fatal(err)
	}
	for name, nearMiss := range map[string]string{
		"GPUWorkloadWaitingLong": "an hour",
		"GPUIdleCostHigh":        "at the limit",
		"GPUFragmentation":       "few are free",
		"GPUMemoryGrowing":       "too slow",
	} {
		e := examples()[name]
		runStories(t, o, name, e.labels, []story{{name: name, replicas: one(phase{5, e.nearMiss[nearMiss]}), want: []firing{{"", 2, 5}}}})
	}
}

func TestBadFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"--for=GPUHot=1m":            `there is no alert "GPUHot"; the alerts are GPUCritical,`,
		"--for=5m":                   `"5m" is not ALERT=DURATION`,
		"--wait-limit=0s":            "must each be at least 1s",
		"--idle-cost-limit=-1":       "must be finite and not negative",
		"--many-free-gpus=NaN":       "must be finite and not negative",
		"--workload-label=team":      "as in label_team",
		"--runbook-url=runbooks.md":  "is not the absolute address",
		"--runbook-url=http://a/{{x": "is not the absolute address",
	} {
		o, err := parseFlags(flag)
		if err == nil {
			_, err = Files(o)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", flag, err, want)
		}
	}
}

func TestExampleRoutingNamesRealAlerts(t *testing.T) {
	text, err := os.ReadFile("../deploy/alertmanager/alertmanager.yml")
	if err != nil {
		t.Fatal(err)
	}
	all := names(allGroups(DefaultOptions()))
	for _, match := range regexp.MustCompile(`(GPU\w+)["|]`).FindAllStringSubmatch(string(text), -1) {
		if !slices.Contains(all, match[1]) {
			t.Errorf("there is no alert %s", match[1])
		}
	}
}
