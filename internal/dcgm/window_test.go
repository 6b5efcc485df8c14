package dcgm

import (
	"fmt"
	"testing"
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

const (
	window = 10 * time.Minute
	quiet  = "GPU_UTIL 0"
	busy   = "GPU_UTIL 80"
)

// idleRig has a card that has just become idle.
func idleRig(t *testing.T, short ...string) *rig {
	r := newRig(t, window)
	short = append(short, quiet)
	r.add(short...)
	r.serve(window-interval, short...)
	r.expect("unknown")
	r.serve(interval, short...)
	r.expect("idle")
	return r
}

func TestOneBusyReadingLastsAWindow(t *testing.T) {
	r := idleRig(t)
	r.serve(interval, "GPU_UTIL 1")
	r.serve(window-interval, quiet)
	r.expect("active")
	r.serve(interval, quiet)
	r.expect("idle")
}

func TestGaps(t *testing.T) {
	for name, during := range map[string][]string{
		"no page":     nil,
		"garbage":     {"GPU_UTIL 4294967295"},
		"no activity": {"GPU_TEMP 40", "ENC_UTIL 0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := idleRig(t)
			r.serve(fleet.StaleAfter-interval, during...)
			r.serve(interval, quiet) // as when an exporter restarts
			r.expect("idle")

			r.serve(fleet.StaleAfter+interval, during...)
			r.expect("unknown")
			equal(t, "stale", r.card().Stale, during == nil)
			r.serve(window, quiet)
			r.expect("unknown")
			r.serve(interval, quiet)
			r.expect("idle")
		})
	}
}

func TestSilenceDoesNotFillTheWindow(t *testing.T) {
	r := newRig(t, time.Minute)
	r.serve(30*time.Second, quiet)
	r.wait(90 * time.Second)
	r.expect("unknown")
}

func TestStaleCardKeepsItsHistoryThenGoes(t *testing.T) {
	r := newRig(t, window)
	r.add(`GPU_UTIL{namespace="ml",pod="a"} 80`, "GPU_TEMP 60", "XID_ERRORS 79")
	r.wait(3 * time.Minute)
	equal(t, "reading", r.card(), &fleet.Reading{
		UUID: "GPU-0", Model: "T4", Stale: true,
		Usage: fleet.Usage{
			History: fleet.History{LastBusy: start, LastActive: start, Mean: fleet.Known(0.8)},
			Holders: []fleet.Holder{{Namespace: "ml", Pod: "a", FirstSeen: start, LastSeen: start}},
		},
		XIDs: []fleet.XID{{Code: 79, FirstSeen: start}},
	})
	equal(t, "source up", r.status().Up, false)
	r.wait(window)
	equal(t, "nodes served", len(r.Telemetry(r.now).Nodes), 0)
	equal(t, "nodes kept", len(r.nodes), 0)
}

func TestMean(t *testing.T) {
	r := newRig(t, window)
	r.serve(2*time.Minute, "GPU_UTIL 100")
	r.serve(6*time.Minute, "GPU_UTIL 0")
	equal(t, "a quarter of the time", r.card().History.Mean, fleet.Known(0.25))
	r.serve(window, "SM_ACTIVE 0.1", quiet)
	equal(t, "exactly on a threshold", r.card().History.Mean, fleet.Known(0.1))

	r = newRig(t, 100*24*time.Hour)
	r.serve(2*fullestBucket*interval, "GPU_UTIL 100")
	equal(t, "in a bucket that is full", r.card().History.Mean, fleet.Known(1))

	r = newRig(t, 0)
	r.serve(time.Minute, busy)
	r.serve(interval, "GPU_UTIL 30")
	equal(t, "without a window", r.card().History.Mean, fleet.Known(0.3))
}

func TestLastActiveIsBelowTheThresholdToo(t *testing.T) {
	r := newRig(t, window)
	r.add("SM_ACTIVE 0.001")
	r.serve(window, "SM_ACTIVE 0")
	r.expect("idle")
	equal(t, "last active", r.card().History.LastActive, start)
}

func TestFrozenExporter(t *testing.T) {
	r := newRig(t, window)
	live := func(sampleEvery time.Duration) func() {
		return func() {
			r.add(quiet, "GPU_TEMP 40", fmt.Sprint("TOTAL_ENERGY_CONSUMPTION ", r.now.Truncate(sampleEvery).Unix()))
			equal(t, "stale", r.card().Stale, false)
		}
	}
	r.repeat(window+interval, live(2*time.Minute))
	r.expect("idle")

	frozen := []string{quiet, "GPU_TEMP 40", "TOTAL_ENERGY_CONSUMPTION 5000000000"}
	r.serve(fleet.StaleAfter+interval, frozen...)
	equal(t, "stale within 2 minutes", r.card().Stale, false)
	r.serve(interval, frozen...)
	r.expect("unknown")
	r.serve(time.Hour, frozen...)
	equal(t, "reading", r.card(), &fleet.Reading{UUID: "GPU-0", Model: "T4", Stale: true})

	r.repeat(window, live(30*time.Second))
	r.expect("unknown")
	r.repeat(interval, live(30*time.Second))
	r.expect("idle")
}

func TestFrozenAtWorkIsNotActiveForEver(t *testing.T) {
	r := newRig(t, window)
	r.serve(window+time.Minute, busy, "TOTAL_ENERGY_CONSUMPTION 5000")
	r.expect("unknown")
}

func TestCounterThatIsAlwaysZeroIsNotFrozen(t *testing.T) {
	idleRig(t, "TOTAL_ENERGY_CONSUMPTION 0")
}

func TestClockJumps(t *testing.T) {
	for _, jump := range []time.Duration{-24 * time.Hour, -window, -time.Minute, 3 * time.Minute, window, 24 * time.Hour} {
		t.Run(jump.String(), func(t *testing.T) {
			r := newRig(t, window)
			r.serve(time.Hour, quiet)
			r.serve(interval, busy)
			r.wait(jump)
			r.repeat(window, func() {
				if r.add(quiet); r.nodeState("n") == "idle" {
					t.Fatal("idle within a window of its work")
				}
			})
			r.serve(interval, quiet)
			r.expect("idle")
			r.serve(interval, busy)
			r.expect("active")
		})
	}
}

func TestClockComesBackToADeadExporter(t *testing.T) {
	r := idleRig(t)
	r.wait(-time.Hour)
	r.repeat(2*time.Hour, func() { r.expect("unknown") })
}

func TestMissingFieldNeverMakesWorkQuiet(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []string
		want          string
	}{
		"stuck profiling":  {[]string{"SM_ACTIVE 0", busy}, []string{"SM_ACTIVE 0"}, "unknown"},
		"garbage":          {[]string{"SM_ACTIVE 0", busy}, []string{"SM_ACTIVE 0", "GPU_UTIL 1980"}, "unknown"},
		"video":            {[]string{quiet, "DEC_UTIL 50"}, []string{quiet}, "unknown"},
		"profiling is off": {[]string{"SM_ACTIVE 0.5", busy}, []string{quiet}, "idle"},
		"it was quiet":     {[]string{busy, "DEC_UTIL 0"}, []string{quiet}, "idle"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, window)
			r.add(c.before...)
			r.serve(time.Hour, c.after...)
			r.expect(c.want)
		})
	}
}

func TestPageCutAnywhereNeverMakesWorkQuiet(t *testing.T) {
	working := lines("SM_ACTIVE 0", quiet, "ENC_UTIL 0", "DEC_UTIL 07")
	for end := range working {
		r := newRig(t, 0)
		r.AddPage("n", []byte(working), r.now, nil)
		r.wait(interval)
		r.AddPage("n", []byte(working[:end]), r.now, nil)
		if r.card().Quiet() {
			t.Fatalf("quiet after %q", working[:end])
		}
	}
}

func TestCutPageOwesWhatItUsuallyHas(t *testing.T) {
	r := idleRig(t, "ENC_UTIL 0")
	r.repeat(3*time.Minute, func() { r.AddPage("n", []byte(lines(quiet)+"# HELP DCGM_FI"), r.now, nil) })
	r.expect("unknown")
}

func TestTwoExportersMakeOneReading(t *testing.T) {
	r := newRig(t, window)
	r.repeat(time.Minute, func() {
		r.add(quiet, "POWER_USAGE 70", "XID_ERRORS 0")
		r.add(busy, "POWER_USAGE 70", "GPU_TEMP 50", "XID_ERRORS 63")
	})
	card := r.card()
	equal(t, "activity, mean, power and temperature",
		[]float64{card.Activity.Number, card.History.Mean.Number, card.Power.Number, card.Temperature.Number},
		[]float64{0.8, 0.8, 70, 50})
	equal(t, "XIDs", card.XIDs, []fleet.XID{{Code: 63, FirstSeen: start.Add(interval), Current: true}})
}

func TestXIDs(t *testing.T) {
	r := newRig(t, window)
	r.add("XID_ERRORS 79")
	r.serve(time.Hour, "XID_ERRORS 45")
	equal(t, "after a lesser code", r.card().XIDs,
		[]fleet.XID{{Code: 79, FirstSeen: start}, {Code: 45, FirstSeen: start.Add(interval), Current: true}})
	r.serve(interval, quiet)
	equal(t, "codes while the series is briefly missing", len(r.card().XIDs), 2)
	r.serve(interval, "XID_ERRORS 0")
	equal(t, "after a 0", r.card().XIDs, nil)
	r.serve(interval, "XID_ERRORS 13")
	equal(t, "after a new error", r.card().XIDs, []fleet.XID{{Code: 13, FirstSeen: r.now, Current: true}})
	r.serve(3*time.Minute, quiet)
	equal(t, "once the series is gone", r.card().XIDs, nil)
}

func TestReplacedCardStartsAfresh(t *testing.T) {
	r := idleRig(t, "XID_ERRORS 79")
	r.serve(interval, `GPU_UTIL{UUID="GPU-new"} 0`)
	r.expect("unknown")
	equal(t, "UUID", r.card().UUID, "GPU-new")
	equal(t, "XIDs", r.card().XIDs, nil)
}

func TestCardsThatClaimOneIndexBothStay(t *testing.T) {
	r := newRig(t, window)
	r.repeat(time.Minute, func() {
		r.AddPage("n", []byte(lines(busy)), r.now.Add(-time.Second), nil)
		r.add(`GPU_UTIL{UUID="GPU-other"} 0`)
	})
	cards := r.cards("n")
	equal(t, "cards", len(cards), 2)
	r.expect("active")
}

func TestObservedSinceIsTheFirstReading(t *testing.T) {
	r := idleRig(t)
	equal(t, "observed since", r.Telemetry(r.now).ObservedSince, start)
}

func TestServed(t *testing.T) {
	r := newRig(t, window)
	r.add(`GPU_UTIL_RATIO{pod="nvidia-dcgm-exporter-x"} 0`, "GPU_TEMP 0", "XID_ERROR 0", "BOARD_POWER_WATTS 20")
	want := Served{Fields: []string{"DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_XID_ERRORS"}}
	equal(t, "without holders", r.Served(), map[string]Served{"n": want})
	r.serve(interval, `GPU_UTIL{pod="train"} 0`)
	equal(t, "pod labels", r.Served()["n"].PodLabels, true)
}
