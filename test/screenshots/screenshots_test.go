//go:build screenshots

// Package screenshots draws the generated dashboards with Grafana's UI libraries
// in Chromium, and checks what they show. Run `npm ci` in this folder first.
package screenshots

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gputally/gputally/dashboards"
	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/ledger"
	"github.com/gputally/gputally/test/dashboards/scene"
	"github.com/gputally/gputally/test/testenv"
)

var (
	out   = flag.String("out", "", "folder for the pictures of the demo")
	extra = flag.String("extra", "", "folder for all other pictures")
	nodes = flag.Int("nodes", 40, "size of the large fleet")
)

// drawnPanel is what page/inspect.js saw.
type drawnPanel struct {
	Title, Type, Text       string
	Milliseconds            float64
	Frames                  int
	Columns                 []drawnColumn
	Links, Elements, CutOff []string
	Empty, ScrollsSideways  bool
}

type drawnColumn struct {
	Title string
	Cells []string
	Sum   float64
}

func (p drawnPanel) column(title string) drawnColumn {
	for _, c := range p.Columns {
		if c.Title == title {
			return c
		}
	}
	return drawnColumn{}
}

type shot struct {
	Dashboard json.RawMessage   `json:"dashboard"`
	Variables map[string]string `json:"variables"`
	Picture   string            `json:"picture"`
}

func views() []string {
	return []string{"scheduling", "reclaim", "cost", "pool", "project", "workload", "health", "inventory", "capacity", "kueue"}
}

// showcase chooses, for the views that need a subject, one that has much to show.
func showcase(view string) map[string]string {
	return map[string]map[string]string{
		"project":  {"project": "language"},
		"workload": {"namespace": "language", "workload": "llm-70b-pretrain"},
		"health":   {"node": "h100-02"},
		"capacity": {"size": "4"},
	}[view]
}

// draw draws every view at the end of a scene, and returns the panels of each.
func draw(t *testing.T, s scene.Scene, pictures string, variables func(view string) map[string]string) map[string][]drawnPanel {
	t.Helper()
	files, err := dashboards.Files()
	if err != nil {
		t.Fatal(err)
	}
	var shots []shot
	for _, view := range views() {
		chosen := map[string]string{}
		maps.Copy(chosen, variables(view))
		shots = append(shots, shot{files["gputally-"+view+".json"], chosen, pictures + view + ".png"})
	}
	plan, err := json.Marshal(map[string]any{
		"chromium": testenv.Tool(t, "chromium"), "prometheus": scene.Serve(t, s).URL, "now": s.End.UnixMilli(), "shots": shots,
	})
	if err != nil {
		t.Fatal(err)
	}
	node := exec.CommandContext(t.Context(), testenv.Tool(t, "node"), "draw.js")
	node.Stdin, node.Stderr = bytes.NewReader(plan), os.Stderr
	text, err := node.Output()
	var seen [][]drawnPanel
	if err := cmp.Or(err, json.Unmarshal(text, &seen)); err != nil {
		t.Fatalf("draw.js: %v", err)
	}
	drawn := map[string][]drawnPanel{}
	for i, view := range views() {
		drawn[view] = seen[i]
		checkLooks(t, view, seen[i])
	}
	return drawn
}

// aside is where the pictures of a test go that are not for the docs.
func aside(t *testing.T) string {
	t.Helper()
	return filepath.Join(cmp.Or(*extra, t.TempDir()), strings.TrimPrefix(t.Name(), "Test")+"-")
}

// checkLooks finds what went through a panel untouched by its transformations and overrides.
func checkLooks(t *testing.T, view string, panels []drawnPanel) {
	t.Helper()
	raw := regexp.MustCompile(`Value #|Trend #|allValues|\bNaN\b|undefined|\$\{|<div|Infinity`)
	for _, p := range panels {
		if found := raw.FindString(p.Text); found != "" {
			t.Errorf("%s, %s shows %q", view, p.Title, found)
		}
		if strings.TrimSpace(p.Text) == p.Title {
			t.Errorf("%s, %s shows nothing", view, p.Title)
		}
		if p.Type == "table" && p.Frames > 1 {
			t.Errorf("%s, %s falls into %d tables", view, p.Title, p.Frames)
		}
		titles := map[string]bool{}
		for _, c := range p.Columns {
			if titles[c.Title] || c.Title == "Value" || c.Title == "Time" || regexp.MustCompile(`^[a-z]|_`).MatchString(c.Title) {
				t.Errorf("%s, %s has a raw or repeated column %q", view, p.Title, c.Title)
			}
			titles[c.Title] = true
		}
	}
}

func TestDemo(t *testing.T) {
	s := scene.Demo(t)
	drawn := draw(t, s, cmp.Or(*out, t.TempDir())+string(filepath.Separator), showcase)
	for view, panels := range drawn {
		for _, p := range panels {
			if len(p.CutOff) > 0 || p.ScrollsSideways {
				t.Errorf("%s, %s: cut off: %q; scrolls sideways: %v", view, p.Title, p.CutOff, p.ScrollsSideways)
			}
			if p.Empty && p.Title != "Why it waits" {
				t.Errorf("%s, %s is empty", view, p.Title)
			}
		}
	}
	checkIdleCost(t, s, drawn)
	checkRowsLineUp(t, s.Ledgers[0], panelOf(t, drawn["pool"], "Running"))
	if links := panelOf(t, drawn["scheduling"], "Full cards").Links; !slices.ContainsFunc(links, func(link string) bool {
		return strings.HasPrefix(link, "/d/gputally-health?") && strings.HasSuffix(link, "&var-cluster=&var-node=h100-02&var-gpu=5")
	}) {
		t.Errorf("no cell leads to card 5 of h100-02: %q", links)
	}
}

// checkRowsLineUp sees that the join puts each query's value into the right row.
func checkRowsLineUp(t *testing.T, l *ledger.Ledger, running drawnPanel) {
	t.Helper()
	names, costs := running.column("Workload").Cells, running.column("$/h").Cells
	for _, w := range l.Workloads {
		if w.State != fleet.WorkloadRunning && w.State != fleet.WorkloadIdle {
			continue
		}
		row := slices.Index(names, w.Name)
		if row < 0 {
			t.Fatalf("%s has no row", w.Name)
		}
		if got, err := strconv.ParseFloat(strings.TrimPrefix(costs[row], "$"), 64); err != nil || math.Abs(got-w.Held.Cost) > 0.0051 {
			t.Errorf("%s costs %s, want %v", w.Name, costs[row], w.Held.Cost)
		}
	}
}

// checkIdleCost sees that no row is lost or doubled between the queries and the tables.
func checkIdleCost(t *testing.T, s scene.Scene, drawn map[string][]drawnPanel) {
	t.Helper()
	want := 0.0
	for _, l := range s.Ledgers {
		want += l.Total(func(a ledger.Account) bool { return a.State == ledger.Idle }).Cost
	}
	for _, place := range [][3]string{
		{"scheduling", "Needs attention: idle", "$/h"}, {"reclaim", "Idle-occupied units", "$/h"},
		{"cost", "Idle loss by node", "$/h"}, {"cost", "Totals by project", "Idle $/h"}, {"inventory", "Clusters", "Idle $/h"},
	} {
		if got := panelOf(t, drawn[place[0]], place[1]).column(place[2]).Sum; math.Abs(got-want) > 0.005 {
			t.Errorf("%v adds up to %v, want %v", place, got, want)
		}
	}
	if text := panelOf(t, drawn["scheduling"], "Idle cost per hour").Text; !strings.Contains(text, fmt.Sprintf("%.2f", want)) {
		t.Errorf("the idle KPI reads %q, want $%.2f", text, want)
	}
}

func panelOf(t *testing.T, panels []drawnPanel, title string) drawnPanel {
	t.Helper()
	i := slices.IndexFunc(panels, func(p drawnPanel) bool { return p.Title == title })
	if i < 0 {
		t.Fatalf("there is no panel %s", title)
	}
	return panels[i]
}

func TestTwoClusters(t *testing.T) {
	s := scene.TwoClusters(t)
	checkIdleCost(t, s, draw(t, s, aside(t), showcase))
}

func TestLarge(t *testing.T) {
	s := scene.Large(t, *nodes)
	drawn := draw(t, s, aside(t), showcase)
	checkIdleCost(t, s, drawn)
	for _, view := range views() {
		slowest := slices.MaxFunc(drawn[view], func(a, b drawnPanel) int { return cmp.Compare(a.Milliseconds, b.Milliseconds) })
		t.Logf("%s: the slowest panel is %s, in %.0f ms", view, slowest.Title, slowest.Milliseconds)
	}
}

func TestNothingToShow(t *testing.T) {
	drawn := draw(t, scene.Broken(), aside(t), showcase)
	if text := panelOf(t, drawn["scheduling"], "Needs attention: waiting").Text; !strings.Contains(text, "No workload is waiting") {
		t.Errorf("the empty waiting list reads %q", text)
	}
}

func TestNoData(t *testing.T) {
	for _, p := range draw(t, scene.Silent(), aside(t), showcase)["scheduling"] {
		if !strings.Contains(p.Text, "No data from gputally") || len(p.CutOff) > 0 {
			t.Errorf("%s reads %q, and cuts off %q", p.Title, p.Text, p.CutOff)
		}
	}
}

func TestHostileNames(t *testing.T) {
	drawn := draw(t, scene.Hostile(t), aside(t), func(view string) map[string]string {
		return map[string]map[string]string{
			"project":  {"project": scene.HostileProject},
			"pool":     {"pool": scene.HostilePool},
			"workload": {"namespace": "vision", "workload": scene.HostileWorkload},
		}[view]
	})
	linked := map[string]bool{}
	for view, panels := range drawn {
		for _, p := range panels {
			if slices.ContainsFunc(p.Elements, func(name string) bool { return name == "img" || name == "i" || name == "u" }) {
				t.Errorf("%s, %s: a name became markup: %v", view, p.Title, p.Elements)
			}
			for _, link := range p.Links {
				u, err := url.Parse(link)
				if err != nil || u.Fragment != "" || u.Query().Has("x") {
					t.Fatalf("%s, %s: a name broke out of the link %s", view, p.Title, link)
				}
				for _, values := range u.Query() {
					linked[values[0]] = true
				}
			}
		}
	}
	for name, place := range map[string][2]string{
		scene.HostileWorkload: {"workload", "Workload"}, scene.HostilePool: {"pool", "Running"}, scene.HostileProject: {"cost", "Totals by project"},
	} {
		if text := panelOf(t, drawn[place[0]], place[1]).Text; !strings.Contains(text, name) || !linked[name] {
			t.Errorf("%s is linked: %v; %v reads %q", name, linked[name], place, text)
		}
	}
}
