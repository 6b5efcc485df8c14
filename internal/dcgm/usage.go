package dcgm

import (
	"cmp"
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

// owedFor is how long a field that vanished while it showed work keeps a card
// from being quiet. After that it is taken to have been switched off.
const owedFor = instant(24 * time.Hour)

// sample is the latest value of a field.
type sample struct {
	value float64
	at    instant
}

// put keeps the newest value, and of two for one time the higher, so that work
// wins. It reports whether the field has moved since its previous reading.
func (s *sample) put(value float64, at instant) (moved bool) {
	switch {
	case at == s.at:
		s.value = max(s.value, value)
	case at > s.at:
		moved = s.at != never && s.value != value
		*s = sample{value, at}
	}
	return moved
}

// view says how to read a card's samples at one moment.
type view struct {
	Options
	now       instant
	from      instant // older samples are not part of the reading
	cut       bool
	cutFields uint32
}

func (v *view) includes(at instant) bool { return at != never && at >= v.from }

func (v *view) value(s sample) fleet.Value {
	if !v.includes(s.at) {
		return fleet.Value{}
	}
	return fleet.Known(s.value)
}

// usage follows the work of a card, of a MIG instance, or of one pod on either.
type usage struct {
	samples [usageFields]sample
	seen    instant // when a series last spoke of it
	history history
	holders []holder
}

func (u *usage) put(f field, value float64, at instant, options Options) (moved bool) {
	if f.showsWork() {
		u.history.noteWork(value, at, options)
	}
	return u.samples[f].put(value, at)
}

// settle extends the coverage, if the view's moment brought a usable reading.
func (u *usage) settle(v *view) {
	var newest instant
	for _, s := range u.samples[:workFields] {
		newest = max(newest, s.at)
	}
	if newest != v.now {
		return
	}
	if work := u.work(v); work.Activity.Known {
		u.history.cover(work.Activity.Number, v.now, v.Options)
	}
}

var activitySources = [...]fleet.ActivitySource{
	smActive:       fleet.ActivitySM,
	graphicsActive: fleet.ActivityGraphics,
	utilization:    fleet.ActivityUtilization,
}

// work returns the activity, and whether anything is busy.
func (u *usage) work(v *view) fleet.Usage {
	var work fleet.Usage
	for f := utilization; ; f-- { // worst first, so that a better field overrules
		value := v.value(u.samples[f])
		if stuck := value.Number == 0 && work.Busy; value.Known && !stuck {
			work.Activity, work.ActivitySource = value, activitySources[f]
		}
		work.Busy = work.Busy || v.isBusy(value.Number)
		if f == smActive {
			break
		}
	}
	work.VideoBusy = v.isBusy(v.value(u.samples[encoder]).Number) || v.isBusy(v.value(u.samples[decoder]).Number)
	work.Busy = work.Busy || work.VideoBusy
	if !work.Busy && u.lacksEvidence(v) {
		return fleet.Usage{}
	}
	return work
}

// lacksEvidence reports whether a reading lacks a field that could have shown
// work: one that was busy when last seen, or one lost where a page broke off.
func (u *usage) lacksEvidence(v *view) bool {
	owed := func(f field) bool {
		s := u.samples[f]
		lost := v.cut && s.at != never || v.cutFields&(1<<f) != 0
		return !v.includes(s.at) && (lost || v.isBusy(s.value) && v.now-s.at < owedFor)
	}
	if owed(encoder) || owed(decoder) {
		return true
	}
	// Each activity field sees all the work that the better ones see.
	for _, f := range []field{utilization, graphicsActive} {
		if v.includes(u.samples[f].at) || owed(f) {
			return owed(f)
		}
	}
	return owed(smActive)
}

func (u *usage) read(v *view) fleet.Usage {
	usage := u.work(v)
	usage.MemoryBandwidth = cmp.Or(v.value(u.samples[dramActive]), v.value(u.samples[memoryCopy]))
	usage.MemoryUsed, usage.MemoryTotal = v.value(u.samples[memoryUsed]), v.value(u.samples[memoryTotal])
	if sum := add(usage.MemoryUsed, v.value(u.samples[memoryFree])); !usage.MemoryTotal.Known && sum.Number > 0 {
		usage.MemoryTotal = fleet.Known(sum.Number + v.value(u.samples[memoryReserved]).Number)
	}
	usage.History = u.history.summary(v.now, v.Options)
	if v.Window == 0 {
		usage.History.Mean = usage.Activity
	}
	usage.Holders = u.readHolders(v)
	return usage
}

// each visits u and the usage of each pod that has its own.
func (u *usage) each(visit func(*usage)) {
	visit(u)
	for i := range u.holders {
		if own := u.holders[i].own; own != nil {
			visit(own)
		}
	}
}

// add returns a sum, which is unknown if either part is.
func add(a, b fleet.Value) fleet.Value {
	if !a.Known || !b.Known {
		return fleet.Value{}
	}
	return fleet.Known(a.Number + b.Number)
}
