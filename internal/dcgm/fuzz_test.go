package dcgm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gputally/gputally/internal/fleet"
)

// describe lists a batch's points, for comparison.
func describe(b *batch) []string {
	var all []string
	for _, card := range b.cards {
		for _, p := range card.points {
			from := *p.from
			from.card = nil
			all = append(all, fmt.Sprintf("%+v %d %v %d %+v", card.cardKey, p.field, p.value, p.at, from))
		}
	}
	slices.Sort(all)
	return all
}

// agreeWithExpfmt reports whether expfmt takes the page, and if so compares what both read.
func agreeWithExpfmt(t *testing.T, text string) bool {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return false
	}
	want := newBatch(&locator{}, start)
	for name, family := range families {
		meaning, wanted := spellings[name]
		if first := family.GetMetric()[0]; first.GetSummary() != nil || first.GetHistogram() != nil {
			return false
		}
		for _, metric := range family.GetMetric() {
			var read labels
			for _, pair := range metric.GetLabel() {
				read.set(pair.GetName(), pair.GetValue(), false)
			}
			at := never
			if metric.TimestampMs != nil {
				at = instantOfMillis(metric.GetTimestampMs())
			}
			if from := want.newSeries(&read, "n"); from != nil && wanted {
				value := metric.GetUntyped().GetValue() + metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
				want.add(from, meaning, value, at)
			}
		}
	}
	got := newBatch(&locator{}, start)
	must(t, (&page{node: "n", limits: fleetLimits}).read(got, strings.NewReader(text)))
	equal(t, text, describe(got), describe(want))
	return true
}

func TestValidPagesReadAsWithExpfmt(t *testing.T) {
	equal(t, "expfmt takes an exporter's page", agreeWithExpfmt(t, string(defaultPage("n"))), true)

	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	blank := func() string { return pick("", "", "", " ", "\t ") }
	names := append(seriesNames(func(field) bool { return true }), "go_goroutines")
	for range 200 {
		var text strings.Builder
		for range 20 {
			fmt.Fprint(&text, blank(), pick(names...), blank(), `{UUID="GPU-`, random.IntN(3), `"`)
			for _, name := range []string{"err_msg", "modelName", "pod", "exported_pod", "vgpu"} {
				value := pick("", "a", `\"`, `\\`, `\n`, ",", "}", "é") + pick("", "b", `\",`, `\\`, `=\"`, " # ")
				fmt.Fprint(&text, blank(), ",", blank(), name, blank(), "=", blank(), `"`, value, `"`)
			}
			fmt.Fprint(&text, pick("", ","), "} ", blank(), pick("0", "1", "0.25", "4e1", "+77", "-0", "NaN", "-Inf"),
				pick("", fmt.Sprint(" ", start.UnixMilli()-random.Int64N(9999))), pick("\n", "\n\n", "\n# a remark\n"))
		}
		if !agreeWithExpfmt(t, text.String()) {
			t.Fatalf("expfmt refuses %s", &text)
		}
	}
}

// quotedName matches the syntax for metric names with odd characters, which no DCGM field has.
var quotedName = regexp.MustCompile(`(?m)^[ \t]*(\{|[\w:]*")`)

func FuzzAgreesWithExpfmt(f *testing.F) {
	f.Add(lines(`GPU_UTIL{pod="a\"b\\",err_msg="x, y"} 5 1772442000000`, "GPU_TEMP 4e1"))
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) < longestLine && !quotedName.MatchString(text) {
			agreeWithExpfmt(t, text)
		}
	})
}

func FuzzPages(f *testing.F) {
	f.Add(lines(busy, "XID_ERRORS 79"), lines(mig("SM_ACTIVE", 1, "1g.10gb", 1.3), `GPU_UTIL{gpu="1",UUID="b"} 0 1772442000000`))
	f.Add(lines(quiet, `GPU_UTIL{pod="a",pod_uid="a",vgpu="0"} 140`), lines("TOTAL_ENERGY_CONSUMPTION 5")+"DCGM_FI_DEV_GPU_UTIL{")
	f.Fuzz(func(t *testing.T, first, second string) {
		r := newRig(t, window)
		for _, text := range []string{first, second, first} {
			r.wait(interval)
			r.AddPage("n", []byte(text), r.now, nil)
			previous := -1
			for _, card := range r.cards("n") {
				if card.Index <= previous {
					t.Errorf("card %d follows card %d", card.Index, previous)
				}
				previous = card.Index
				checkUsage(t, &card.Usage)
				for _, i := range card.Instances {
					checkUsage(t, &i.Usage)
				}
			}
		}
	})
}

func checkUsage(t *testing.T, u *fleet.Usage) {
	for _, ratio := range []fleet.Value{u.Activity, u.MemoryBandwidth, u.History.Mean} {
		if math.IsNaN(ratio.Number) || ratio.Number < 0 || ratio.Number > 1 {
			t.Errorf("a ratio is %v in %+v", ratio.Number, u)
		}
	}
	if u.Quiet() && u.Activity.Number >= 0.01 || u.Busy && u.History.LastBusy.IsZero() {
		t.Errorf("inconsistent: %+v", u)
	}
	for _, h := range u.Holders {
		if h.Own != nil {
			checkUsage(t, h.Own)
		}
	}
}
