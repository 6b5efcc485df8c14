package dashboards

import (
	"strconv"
	"strings"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/health"
	"github.com/gputally/gputally/internal/ledger"
)

// The palette. Each colour reads on Grafana's dark theme and on its light one.
const (
	green       = "#37872D"
	teal        = "#2B7A68"
	blue        = "#3274D9"
	yellow      = "#B39200"
	orange      = "#D9690B"
	purple      = "#8F5BB8"
	magenta     = "#B5317F"
	red         = "#D1243A"
	brown       = "#8A5A44"
	grey        = "#666C75"
	plain       = "text"
	transparent = "transparent"
)

func stateColor(state ledger.State) string {
	return map[ledger.State]string{
		ledger.Active:      green,
		ledger.Idle:        orange,
		ledger.Unknown:     purple,
		ledger.Free:        grey,
		ledger.Unavailable: brown,
	}[state]
}

func unitStates() []word {
	var all []word
	for _, state := range ledger.States {
		all = append(all, word{string(state), capitalized(state), stateColor(state)})
	}
	return all
}

func workloadStates() []word {
	state := func(s fleet.WorkloadState, color string) word { return word{string(s), capitalized(s), color} }
	return []word{
		state(fleet.WorkloadWaiting, blue),
		state(fleet.WorkloadRunning, stateColor(ledger.Active)),
		state(fleet.WorkloadIdle, stateColor(ledger.Idle)),
		state(fleet.WorkloadSuspended, grey),
		state(fleet.WorkloadCompleted, teal),
		state(fleet.WorkloadFailed, red),
		state(fleet.WorkloadLeftover, brown),
	}
}

func levelWord(level health.Level) word {
	color := map[health.Level]string{
		health.Unknown:   stateColor(ledger.Unknown),
		health.Excellent: green,
		health.Good:      teal,
		health.Bad:       yellow,
		health.Poor:      orange,
		health.Warning:   magenta,
		health.Critical:  red,
	}[level]
	return word{strconv.Itoa(int(level)), capitalized(level.String()), color}
}

// healthLevels lists the levels, the worst first.
func healthLevels() []word {
	var all []word
	for level := health.Critical; level >= health.Unknown; level-- {
		all = append(all, levelWord(level))
	}
	return all
}

func modes() []word {
	return []word{
		{value: string(fleet.ModeFull), text: "Full"},
		{value: string(fleet.ModeMIG), text: "MIG"},
		{value: string(fleet.ModeTimeSlice), text: "Time-sliced"},
		{value: string(fleet.ModeMPS), text: "MPS"},
		{value: string(fleet.ModeVGPU), text: "vGPU"},
	}
}

// activityShades are the shades of a working card, from 0 to 100%.
func activityShades() []step {
	return []step{{0, "#1C3A22"}, {0.2, "#235026"}, {0.4, "#2A662A"}, {0.6, "#327C2C"}, {0.8, "#3C9330"}}
}

func temperatureSteps() []step {
	limits := health.DefaultThresholds()
	return []step{
		{limits.TemperatureCaution, yellow},
		{limits.TemperatureWarning, levelWord(health.Warning).color},
		{limits.TemperatureCritical, levelWord(health.Critical).color},
	}
}

// capitalized turns a label value such as too_large into the words "Too large".
func capitalized[Value ~string](value Value) string {
	spaced := strings.NewReplacer("_", " ", "ecc", "ECC", "xid", "XID", "hw", "hardware", "cpu", "CPU").Replace(string(value))
	return strings.ToUpper(spaced[:1]) + spaced[1:]
}
